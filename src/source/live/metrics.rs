//! Samples the API servers' /metrics: each one directly, or else the one that a lasting connection to the endpoint
//! has reached. New connections through a balancer would mix several servers' counters.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    ServerStates, Shared,
    backoff::jitter,
    client::Error,
    request::{QUEUE_DUMP, Read},
};
use crate::model::{
    Observation,
    metrics::MetricsSample,
    probe::{ProbeTarget, ServerState},
    sync_state::SourceId,
    wants::METRICS_INTERVAL,
};

/// The first seconds belong to the verdict.
const FIRST_DELAY: Duration = Duration::from_secs(3);
/// Rates need two samples, so the second comes soon.
const SECOND_DELAY: Duration = Duration::from_secs(8);
const MAX_LINE_BYTES: usize = 4096;

/// For the endpoint, it does nothing while any server can be sampled directly.
pub async fn run(shared: Arc<Shared>, target: ProbeTarget) {
    let mut states = shared.servers.subscribe();
    let verifies = shared.access().peer.verifies();
    let is_allowed = |states: &ServerStates| may_be_sampled(&target, states, verifies);
    let mut rejected_before = None;
    if shared.options.follow {
        sleep(jitter(FIRST_DELAY)).await;
    }
    while states.wait_for(is_allowed).await.is_ok() {
        let pause = match sample(&shared, &target, rejected_before).await {
            Ok(sample) => {
                let before = rejected_before.replace(sample.rejected);
                shared.emit(Observation::Metrics(Box::new(sample))).await;
                before.map_or(SECOND_DELAY, |_| METRICS_INTERVAL)
            }
            Err(error) => {
                shared
                    .fail(SourceId::Metrics, &error, "get /metrics", METRICS_INTERVAL)
                    .await
            }
        };
        sleep(jitter(pause)).await;
    }
}

/// Only a ready server is asked: without etcd, it takes twenty seconds to answer. Credentials go directly only to a
/// server that is verified.
fn may_be_sampled(target: &ProbeTarget, states: &ServerStates, verifies: bool) -> bool {
    let is_direct_way = |state: &ServerState| verifies && *state == ServerState::Ready;
    match target {
        ProbeTarget::Backend(address) => states.backends.get(address).is_some_and(is_direct_way),
        ProbeTarget::Endpoint => {
            !states.backends.values().any(is_direct_way)
                && states.endpoint == Some(ServerState::Ready)
        }
    }
}

async fn sample(
    shared: &Shared,
    target: &ProbeTarget,
    rejected_before: Option<f64>,
) -> Result<MetricsSample, Error> {
    let limit = shared.options.request_timeout;
    let (connection, name) = match target.address() {
        Some(address) => (shared.connect(target).await?, address),
        None => (shared.link.connection().await?, MetricsSample::ENDPOINT),
    };
    let mut sample = MetricsSample {
        backend: name.to_owned(),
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
