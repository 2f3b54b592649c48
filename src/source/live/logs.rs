//! Reads the tails of the logs that are wanted, each again after its interval.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{sync::Semaphore, task::JoinSet, time::Instant};

use super::{Demand, Shared, client::Error, link::Link, request::Read};
use crate::model::{
    ClusterState, Observation, Time,
    log::{LogId, MAX_LINE_BYTES, PodLog, PodLogReader},
    sync_state::{SourceId, SyncState},
    view::{Container, Pod},
    wants::LINGER,
};

const READS_AT_ONCE: usize = 4;
/// After a read has failed.
const RETRY_INTERVAL: Duration = Duration::from_secs(45);
/// Searched for telltale lines.
const READ_LINES: usize = 1500;
/// Kept for reading on screen.
const KEPT_LINES: usize = 300;
/// More than that many lines hold, unless some are too long to keep.
const READ_BYTES: usize = 16 << 20;

pub struct Logs {
    shared: Arc<Shared>,
    link: Arc<Link>,
    times: BTreeMap<LogId, Times>,
    permits: Arc<Semaphore>,
    tasks: JoinSet<()>,
}

struct Times {
    last_read: Instant,
    last_wanted: Instant,
    /// When the container had last ended. Its next end leaves new last words, which are read at once.
    exited_at: Option<Time>,
}

impl Logs {
    pub fn new(shared: Arc<Shared>, link: Arc<Link>) -> Self {
        Self {
            shared,
            link,
            times: BTreeMap::new(),
            permits: Arc::new(Semaphore::new(READS_AT_ONCE)),
            tasks: JoinSet::new(),
        }
    }

    pub async fn update(&mut self, Demand { state, wants }: &Demand) {
        let now = Instant::now();
        for (id, want) in wants.logs_to_read() {
            let interval = match state.sources().get(&SourceId::Log(id.clone())) {
                Some(source)
                    if source.problem.is_some() && source.state != SyncState::Forbidden =>
                {
                    RETRY_INTERVAL.min(want.interval())
                }
                _ => want.interval(),
            };
            let container = state
                .get(&id.pod_id())
                .and_then(|pod| Pod(pod).container(&id.container));
            let exited_at = container.and_then(Container::exited_at);
            match self.times.get_mut(id) {
                Some(times) if now - times.last_read < interval && times.exited_at == exited_at => {
                    times.last_wanted = now
                }
                Some(_) => self.start_read(state, id.clone(), now, exited_at),
                None => {
                    let source = SourceId::Log(id.clone());
                    let loading = Observation::source(source, SyncState::Loading, None);
                    self.shared.emit(loading).await;
                    self.start_read(state, id.clone(), now, exited_at);
                }
            }
        }

        let is_over = |id: &LogId, times: &mut Times| {
            let pod_is_gone = times.last_wanted != now && state.get(&id.pod_id()).is_none();
            pod_is_gone || now - times.last_wanted > LINGER
        };
        let over: Vec<_> = self.times.extract_if(.., is_over).collect();
        for (id, _) in over {
            self.shared
                .emit(Observation::Dropped(SourceId::Log(id)))
                .await;
        }
        while self.tasks.try_join_next().is_some() {}
    }

    fn start_read(
        &mut self,
        state: &ClusterState,
        id: LogId,
        now: Instant,
        exited_at: Option<Time>,
    ) {
        self.times.insert(
            id.clone(),
            Times {
                last_read: now,
                last_wanted: now,
                exited_at,
            },
        );
        // A server that is starting refuses everyone until it has read its roles, and so does a kubelet.
        let has_the_right = state
            .logs()
            .keys()
            .any(|read| read.namespace == id.namespace);
        let shared = self.shared.clone();
        let link = self.link.clone();
        let permits = self.permits.clone();
        self.tasks.spawn(async move {
            let _permit = permits.acquire().await;
            let observation = match read(&shared, &link, &id).await {
                Ok(digest) => Observation::Log(Arc::new(digest)),
                Err(error) if has_the_right && error.code() == Some(403) => {
                    Observation::source(SourceId::Log(id), SyncState::Stale, Some(error.problem()))
                }
                Err(error) => error.observation(SourceId::Log(id), "get pods/log"),
            };
            shared.emit(observation).await;
        });
    }
}

async fn read(shared: &Shared, link: &Link, id: &LogId) -> Result<PodLog, Error> {
    let connection = link.connection().await?;
    let read = Read::log(id, READ_LINES).with("limitBytes", READ_BYTES);
    let mut response = connection
        .get(&read, shared.options.request_timeout)
        .await?;
    let mut reader = PodLogReader::new(id.clone(), KEPT_LINES);
    let read_line = |line: &[u8]| reader.read_line(&String::from_utf8_lossy(line));
    // One byte more shows that a line was too long.
    if response
        .each_line(MAX_LINE_BYTES + 1, READ_BYTES, read_line)
        .await?
        >= READ_BYTES
    {
        let notice = format!(
            "The {id} has very long lines; what came after {} MiB was dropped.",
            READ_BYTES >> 20
        );
        shared.emit(Observation::Notice(notice)).await;
    }
    Ok(reader.finish())
}
