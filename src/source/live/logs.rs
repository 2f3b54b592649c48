//! Reads the tails of the logs that are wanted, each again after its interval.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{task::JoinSet, time::Instant};

use super::{Demand, Shared, client::Error, request::Read};
use crate::model::{
    Observation, Time,
    log::{LogId, MAX_LINE_BYTES, PodLog, PodLogReader},
    sync_state::{SourceId, SyncState},
    view::Pod,
    wants::LINGER,
};

/// After a read has failed.
const RETRY_INTERVAL: Duration = Duration::from_secs(45);
/// Searched for telltale lines.
const READ_LINES: usize = 1500;
/// Kept for reading on screen.
const KEPT_LINES: usize = 300;
/// More than that many lines hold, unless some are too long to keep.
const READ_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Logs {
    times: BTreeMap<LogId, Times>,
    tasks: JoinSet<()>,
}

struct Times {
    last_read: Instant,
    last_wanted: Instant,
    /// When the container had last ended. Its next end leaves new last words, which are read at once.
    exited_at: Option<Time>,
}

impl Logs {
    pub async fn update(&mut self, shared: &Arc<Shared>, Demand { state, wants }: &Demand) {
        let now = Instant::now();
        for (id, want) in wants.logs_to_read() {
            let mut interval = want.interval();
            let source = SourceId::Log(id.clone());
            let known = state.sources().get(&source);
            if known.is_some_and(|own| own.problem.is_some() && own.state != SyncState::Forbidden) {
                interval = interval.min(RETRY_INTERVAL);
            }
            let pod = state.get(&id.pod_id());
            let exited_at = pod.and_then(|pod| Pod(pod).container(&id.container)?.exited_at());
            match self.times.get_mut(id) {
                Some(times) if now - times.last_read < interval && times.exited_at == exited_at => {
                    times.last_wanted = now;
                    continue;
                }
                Some(_) => {}
                None => shared.mark(source, SyncState::Loading).await,
            }
            let times = Times {
                last_read: now,
                last_wanted: now,
                exited_at,
            };
            self.times.insert(id.clone(), times);
            let has_the_right = state.logs().keys().any(|log| log.namespace == id.namespace);
            self.tasks
                .spawn(observe(shared.clone(), id.clone(), has_the_right));
        }

        let is_over = |id: &LogId, times: &mut Times| {
            let pod_is_gone = times.last_wanted != now && state.get(&id.pod_id()).is_none();
            pod_is_gone || now - times.last_wanted > LINGER
        };
        let over: Vec<_> = self.times.extract_if(.., is_over).collect();
        for (id, _) in over {
            shared.emit(Observation::Dropped(SourceId::Log(id))).await;
        }
        while self.tasks.try_join_next().is_some() {}
    }
}

async fn observe(shared: Arc<Shared>, id: LogId, has_the_right: bool) {
    let _permit = shared.limits.logs.acquire().await;
    let observation = match read(&shared, &id).await {
        Ok(digest) => Observation::Log(Arc::new(digest)),
        // A server that is starting refuses everyone until it has read its roles, and so does a kubelet.
        Err(error) if has_the_right && error.code() == Some(403) => {
            Observation::source(SourceId::Log(id), SyncState::Stale, Some(error.problem()))
        }
        Err(error) => error.observation(SourceId::Log(id), "get pods/log"),
    };
    shared.emit(observation).await;
}

async fn read(shared: &Shared, id: &LogId) -> Result<PodLog, Error> {
    let read = Read::log(id, READ_LINES).with("limitBytes", READ_BYTES);
    let mut response = shared.get(&read).await?;
    let mut reader = PodLogReader::new(id.clone(), KEPT_LINES);
    let read_line = |line: &[u8]| reader.read_line(&String::from_utf8_lossy(line));
    // One byte more shows that a line was too long.
    let received = response.each_line(MAX_LINE_BYTES + 1, READ_BYTES, read_line);
    if received.await? >= READ_BYTES {
        let notice = format!(
            "The {id} has very long lines; what came after {} MiB was dropped.",
            READ_BYTES >> 20
        );
        shared.emit(Observation::Notice(notice)).await;
    }
    Ok(reader.finish())
}
