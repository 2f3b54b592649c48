//! Lists one scope, then watches it, and keeps its sync state true through whatever fails.
//!
//! `machine` decides what to do next. This file sends the requests, and waits.

mod churn;
mod machine;
mod pulse;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use self::{
    churn::Churn,
    machine::{Pause, Reply, Report, Request, Signal, StateMachine},
    pulse::Pulse,
};
use super::{
    Shared,
    client::{Connection, Error},
    items::{JsonLines, MAX_ITEM_BYTES},
    known_crds,
    link::{Link, LinkState},
    list::{self, Freshness},
    request::{Collection, Read},
};
use crate::model::{
    Json, Kind, Observation,
    sync_state::{SourceId, SourceProblem, SyncState},
    wants::{Priority, Want},
};

/// For a list from a server that has lost etcd.
const CACHE_TIMEOUT: Duration = Duration::from_secs(2);
/// The server refuses a version that is too old in the first event, after a 200. A resumed watch counts as fresh only
/// once that has had this long to come.
const REFUSAL_TIME: Duration = Duration::from_millis(200);

pub struct Watcher {
    shared: Arc<Shared>,
    link: Arc<Link>,
    collection: Collection,
    pub machine: StateMachine,
    reported: Option<Report>,
    churn: Churn,
    has_told_of_storm: bool,
    pulse: Pulse,
    /// What the last list left out. While it stands, the source is never fresh.
    damage: Option<SourceProblem>,
}

impl Watcher {
    pub fn new(shared: Arc<Shared>, link: Arc<Link>, collection: Collection, want: Want) -> Self {
        Self {
            shared,
            link,
            machine: StateMachine::new(collection.scope.kind.clone(), want),
            collection,
            reported: None,
            churn: Churn::new(0, Instant::now()),
            has_told_of_storm: false,
            pulse: Pulse::default(),
            damage: None,
        }
    }

    /// Boxed, or its task would have room for it twice.
    pub async fn run(mut self: Box<Self>) {
        self.report(Report::Loading).await;
        let mut defined_kinds = self.shared.defined_kinds.subscribe();
        let is_bulk = self.machine.want.priority == Priority::Bulk;
        let mut states = self.link.states();
        let mut doubts = self.shared.limits.doubts();
        loop {
            let state = states.borrow_and_update().clone();
            // Custom resources are too many to list again on a doubt, and Leases look after themselves.
            let heeds_doubts = !is_bulk && !self.pulse.is_expected();
            let pause = tokio::select! {
                pause = self.work(state) => pause,
                _ = states.changed() => continue,
                _ = doubts.changed(), if heeds_doubts => {
                    self.machine.list_again();
                    continue;
                }
            };
            let kind = &self.collection.scope.kind;
            match pause {
                Pause::None => {}
                Pause::Fixed(time) => sleep(time).await,
                Pause::Retry(time) => _ = timeout(time, states.changed()).await,
                Pause::UntilDefined(time) => {
                    _ = timeout(time, defined_kinds.wait_for(|kinds| kinds.contains(kind))).await;
                }
            }
        }
    }

    /// Sends one request. Where there is none to send, it does not return, and ends when the link changes.
    async fn work(&mut self, state: LinkState) -> Pause {
        match state {
            LinkState::Up(connection) if self.shared.options.follow || !self.is_read() => {
                if !self.shared.options.follow {
                    self.machine.list_again();
                }
                let outcome = self.send(&connection).await.unwrap_or_else(Reply::Failed);
                return self.advance(outcome).await;
            }
            LinkState::Up(_) | LinkState::Unready(_) | LinkState::Connecting => {}
            LinkState::Doubtful(connection, problem) => {
                // Old facts are better than none.
                if !self.machine.has_listed()
                    && self.machine.may_be_in_cache()
                    && let Ok(Ok(outcome)) =
                        timeout(CACHE_TIMEOUT, self.list(&connection, &Freshness::AnyCache)).await
                {
                    self.machine.next(outcome);
                }
                self.mark_unreachable(problem).await;
            }
            LinkState::Down(problem) => self.mark_unreachable(problem).await,
        }
        std::future::pending().await
    }

    fn is_read(&self) -> bool {
        self.damage.is_some() || self.reported == Some(Report::Fresh)
    }

    async fn send(&mut self, connection: &Connection) -> Result<Reply, Error> {
        if self.machine.is_watching() {
            self.shared.limits.turn_to_watch().await;
        }
        if self.pulse.is_overdue() {
            self.machine.list_again();
        }
        match self.machine.send() {
            Request::List(freshness) => self.list(connection, &freshness).await,
            Request::Watch(version) => self.watch(connection, &version).await,
            Request::CheckGroup => {
                let read = Read::group(&self.collection.api);
                let limit = self.shared.options.request_timeout;
                connection.get(&read, limit).await?;
                Ok(Reply::GroupExists)
            }
        }
    }

    /// Tells the machine how a request ended, and carries out what it decides.
    async fn advance(&mut self, outcome: Reply) -> Pause {
        let kind = &self.collection.scope.kind;
        let has_crd = kind.is_custom() || self.shared.defined_kinds.borrow().contains(kind);
        self.machine.set_has_crd(has_crd);
        let step = self.machine.next(outcome);
        match step.signal {
            Some(Signal::CheckLink) => self.link.check_now(),
            Some(Signal::Throttle(time)) => self.shared.limits.throttle(time),
            None => {}
        }
        if let Some(report) = step.report {
            self.report(report).await;
        }
        step.pause
    }

    async fn list(
        &mut self,
        connection: &Connection,
        freshness: &Freshness,
    ) -> Result<Reply, Error> {
        let shared = self.shared.clone();
        let collection = &self.collection;
        let kind = &collection.scope.kind;
        let _permit = shared.limits.turn_to_list(kind, self.machine.want).await;
        let list = match kind {
            Kind::Crd => {
                Box::pin(known_crds::read(&shared, connection, collection, freshness)).await?
            }
            _ => Box::pin(list::read(&shared, connection, collection, freshness)).await?,
        };

        let scope = self.collection.scope.clone();
        tracing::info!(source = %scope, objects = list.objects.len(), "fresh");
        self.churn = Churn::new(list.objects.len(), Instant::now());
        if self.pulse.listed(&list.objects) && self.is_read() && self.machine.watches() {
            self.shared.limits.doubt_watches();
        }
        let is_watched = self.machine.watches() && list.resource_version.is_some();
        let as_of = if is_watched { None } else { Some(Utc::now()) };
        self.damage = (list.undecodable > 0)
            .then(|| SourceProblem::Other(format!("{} could not be decoded", list.undecodable)));
        let listed = Observation::Listed {
            scope,
            objects: list.objects,
            as_of,
            problem: self.damage.clone(),
        };
        shared.emit(listed).await;
        self.reported = Some(self.current());
        Ok(Reply::Listed(list.resource_version))
    }

    async fn watch(&mut self, connection: &Connection, version: &str) -> Result<Reply, Error> {
        // Without pings, only the end of a watch shows that its connection still works.
        let seconds = if connection.is_pinged() {
            fastrand::u64(1800..3600)
        } else {
            fastrand::u64(240..360)
        };
        let read = Read::watch(&self.collection, version, seconds);
        let response = connection.get(&read, self.shared.options.request_timeout);
        let Some(response) = self.pulse.unless_overdue(response).await else {
            return Ok(Reply::WatchEnded);
        };
        let mut response = response?.lasting(Duration::from_secs(seconds + 30));
        let mut lines = JsonLines::new(MAX_ITEM_BYTES);
        let mut chunk = match timeout(REFUSAL_TIME, response.chunk()).await {
            Ok(first) => first?,
            Err(_) => Some(bytes::Bytes::new()),
        };
        while let Some(bytes) = chunk {
            let mut events = Vec::new();
            lines.push(&bytes, |line| events.push(serde_json::from_slice(line)));
            // It is a part of the connection's buffer, which must not be held while the watch is silent.
            drop(bytes);
            for event in events {
                let event = event.map_err(|_| Error::malformed("an event could not be decoded"))?;
                if let Some(added) = self.apply(event).await?
                    && self.is_storm(added).await
                {
                    return Ok(Reply::Storm);
                }
            }
            self.report(self.current()).await;
            let next = self.pulse.unless_overdue(response.chunk()).await;
            chunk = next.unwrap_or(Ok(None))?;
        }
        Ok(Reply::WatchEnded)
    }

    /// Returns by how many objects the scope has grown, or `None` for a bookmark.
    async fn apply(&mut self, event: WatchEvent<Value>) -> Result<Option<isize>, Error> {
        let (json, added) = match event {
            WatchEvent::Added(json) => (json, 1),
            WatchEvent::Modified(json) => (json, 0),
            WatchEvent::Deleted(json) => (json, -1),
            WatchEvent::Bookmark(bookmark) => {
                self.machine.watched_to(bookmark.metadata.resource_version);
                return Ok(None);
            }
            WatchEvent::Error(status) => return Err(Error::Status(status)),
        };
        let resource_version = json.at("metadata.resourceVersion").as_str();
        let resource_version = resource_version.map(str::to_owned);
        let kind = self.collection.scope.kind.clone();
        let api_version = self.collection.api.api_version.as_str().into();
        let decoder = &self.shared.options.decoder;
        let object = decoder.admit_as(kind, api_version, json);
        self.pulse.seen(&object);
        let observation = if added < 0 {
            Observation::Gone(object.id)
        } else {
            Observation::Seen(Arc::new(object))
        };
        self.shared.emit(observation).await;
        if let Some(resource_version) = resource_version {
            self.machine.watched_to(resource_version);
        }
        Ok(Some(added))
    }

    /// Counts a change, and tells the user if it makes a storm.
    async fn is_storm(&mut self, added: isize) -> bool {
        if self.machine.may_poll_in_storm()
            && let Some(rate) = self.churn.count(added, Instant::now())
        {
            if !std::mem::replace(&mut self.has_told_of_storm, true) {
                let scope = &self.collection.scope;
                let notice = format!(
                    "The {scope} changed {rate} times a second, and are polled for a while."
                );
                self.shared.emit(Observation::Notice(notice)).await;
            }
            return true;
        }
        false
    }

    fn current(&self) -> Report {
        self.damage.clone().map_or(Report::Fresh, Report::Stale)
    }

    /// What is forbidden or not served stays so while the server is away.
    async fn mark_unreachable(&mut self, problem: SourceProblem) {
        if !matches!(self.reported, Some(Report::Forbidden | Report::NotServed)) {
            self.report(Report::Stale(problem)).await;
        }
    }

    async fn report(&mut self, report: Report) {
        if self.reported.as_ref() == Some(&report) {
            return;
        }
        let lack = || SourceProblem::MissingRight(format!("list {}", self.collection.resource()));
        let (state, problem) = match &report {
            Report::Loading => (SyncState::Loading, None),
            Report::Fresh => (SyncState::Fresh, None),
            Report::Stale(problem) => (SyncState::Stale, Some(problem.clone())),
            Report::Forbidden => (SyncState::Forbidden, Some(lack())),
            Report::NotServed => (SyncState::NotServed, None),
        };
        let id = SourceId::Objects(self.collection.scope.clone());
        tracing::info!(source = %id, problem = problem.as_ref().map(ToString::to_string), "{}", state.word());
        let observation = Observation::source(id, state, problem);
        self.shared.emit(observation).await;
        self.reported = Some(report);
    }
}
