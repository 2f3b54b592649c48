//! Samples the API servers' /metrics: each one directly, or else the one that a lasting connection to the endpoint
//! has reached. New connections through a balancer would mix several servers' counters.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    ServerStates, Shared,
    backoff::jitter,
    client::{Connection, Error},
    dial::Trail,
    link::Link,
    request::{QUEUE_DUMP, Read},
};
use crate::model::{
    Address, Observation,
    metrics::MetricsSample,
    probe::ServerState,
    sync_state::SourceId,
    wants::{LOOK_AGAIN, METRICS_INTERVAL},
};

/// The first seconds belong to the verdict.
const FIRST_DELAY: Duration = Duration::from_secs(3);
/// Rates need two samples, so the second comes soon.
const SECOND_DELAY: Duration = Duration::from_secs(8);
const MAX_LINE_BYTES: usize = 4096;

enum Server {
    Backend(Address),
    BehindEndpoint(Arc<Link>),
}

pub async fn sample_backend(shared: Arc<Shared>, address: Address) {
    run(&shared, Server::Backend(address)).await;
}

/// Does nothing while any server can be sampled directly.
pub async fn sample_endpoint(shared: Arc<Shared>, link: Arc<Link>) {
    run(&shared, Server::BehindEndpoint(link)).await;
}

async fn run(shared: &Shared, server: Server) {
    let mut states = shared.servers.subscribe();
    let verifies = shared.credentials.current().peer.verifies();
    let mut rejected_before = None;
    if shared.options.follow {
        sleep(jitter(FIRST_DELAY)).await;
    }
    while states
        .wait_for(|states| server.may_be_sampled(states, verifies))
        .await
        .is_ok()
    {
        let pause = match sample(shared, &server, rejected_before).await {
            Ok(sample) => {
                let is_first = rejected_before.replace(sample.rejected).is_none();
                shared.emit(Observation::Metrics(Box::new(sample))).await;
                if is_first {
                    SECOND_DELAY
                } else {
                    METRICS_INTERVAL
                }
            }
            Err(error) => {
                shared
                    .emit(error.observation(SourceId::Metrics, "get /metrics"))
                    .await;
                match error.code() {
                    Some(403 | 404) => LOOK_AGAIN,
                    _ => METRICS_INTERVAL,
                }
            }
        };
        sleep(jitter(pause)).await;
    }
}

impl Server {
    /// Only a ready server is asked: without etcd, it takes twenty seconds to answer. Credentials go directly only to
    /// a server that is verified.
    fn may_be_sampled(&self, states: &ServerStates, verifies: bool) -> bool {
        let is_ready = |state: &ServerState| *state == ServerState::Ready;
        match self {
            Self::Backend(address) => {
                verifies && states.backends.get(address).is_some_and(is_ready)
            }
            Self::BehindEndpoint(_) => {
                let has_direct_way = verifies && states.backends.values().any(is_ready);
                !has_direct_way && states.endpoint == Some(ServerState::Ready)
            }
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Backend(address) => address,
            Self::BehindEndpoint(_) => MetricsSample::ENDPOINT,
        }
    }

    async fn connect(&self, shared: &Shared) -> Result<Arc<Connection>, Error> {
        match self {
            Self::BehindEndpoint(link) => link.connection().await,
            Self::Backend(address) => {
                let trail = &mut Trail::default();
                Ok(shared.connect(Some(address), true, trail).await?)
            }
        }
    }
}

async fn sample(
    shared: &Shared,
    server: &Server,
    rejected_before: Option<f64>,
) -> Result<MetricsSample, Error> {
    let limit = shared.options.request_timeout;
    let connection = server.connect(shared).await?;
    let mut sample = MetricsSample {
        backend: server.name().to_owned(),
        ..MetricsSample::default()
    };
    // With many CRDs it is megabytes, and compresses thirtyfold.
    let read = Read::path("/metrics").into_text().gzip_if(true);
    let mut response = connection.get(&read, limit).await?;
    let read_line = |line: &[u8]| {
        if let Ok(line) = str::from_utf8(line) {
            sample.read_line(line);
        }
    };
    response
        .each_line(MAX_LINE_BYTES, usize::MAX, read_line)
        .await?;
    if rejected_before.is_some_and(|before| sample.rejected > before)
        && let Ok(mut dump) = connection.get(&Read::path(QUEUE_DUMP), limit).await
    {
        sample.read_queue_dump(&dump.text().await?);
    }
    Ok(sample)
}
