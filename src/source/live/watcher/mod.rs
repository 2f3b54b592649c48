//! Lists one scope, then watches it, and keeps its sync state true through whatever fails.
//!
//! `machine` decides what to do next. This file sends the requests, and waits.

mod churn;
mod machine;
mod pulse;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use chrono::Utc;
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use self::{
    churn::Churn,
    machine::{Pause, Reply, Report, Request, Signal, StateMachine},
    pulse::Pulse,
};
use super::{
    Shared,
    client::{Connection, Error},
    items::{JsonLines, MAX_ITEM_BYTES},
    limits::Limits,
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
    limits: Arc<Limits>,
    link: Arc<Link>,
    /// The kinds known by name whose CRD is established.
    defined_kinds: watch::Receiver<BTreeSet<Kind>>,
    collection: Collection,
    want: Want,
    machine: StateMachine,
    reported: Option<(SyncState, Option<SourceProblem>)>,
    churn: Churn,
    has_told_of_storm: bool,
    pulse: Pulse,
    /// What the last list left out. While it stands, the source is never fresh.
    damage: Option<SourceProblem>,
}

impl Watcher {
    pub fn new(
        shared: Arc<Shared>,
        limits: Arc<Limits>,
        link: Arc<Link>,
        defined_kinds: watch::Receiver<BTreeSet<Kind>>,
        collection: Collection,
        want: Want,
    ) -> Self {
        Self {
            pulse: Pulse::default(),
            damage: None,
            shared,
            limits,
            link,
            defined_kinds,
            machine: StateMachine::new(collection.scope.kind.clone(), want),
            collection,
            want,
            reported: None,
            churn: Churn::new(0, Instant::now()),
            has_told_of_storm: false,
        }
    }

    pub fn set_crd_is_old(&mut self) {
        self.machine.set_crd_is_old();
    }

    pub async fn run(mut self) {
        self.set_state(SyncState::Loading, None).await;
        let mut states = self.link.states();
        let mut doubts = self.limits.doubts();
        loop {
            let state = states.borrow_and_update().clone();
            // Custom resources are too many to list again on a doubt, and Leases look after themselves.
            let heeds_doubts = self.want.priority != Priority::Bulk && !self.pulse.is_expected();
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
                    _ = timeout(
                        time,
                        self.defined_kinds.wait_for(|kinds| kinds.contains(kind)),
                    )
                    .await;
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
            LinkState::Up(_) | LinkState::Connecting => {}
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
        self.damage.is_some() || matches!(self.reported, Some((SyncState::Fresh, _)))
    }

    async fn send(&mut self, connection: &Connection) -> Result<Reply, Error> {
        if self.machine.is_watching() {
            self.limits.turn_to_watch().await;
        }
        if self.pulse.is_overdue() {
            self.machine.list_again();
        }
        match self.machine.send() {
            Request::List(freshness) => self.list(connection, &freshness).await,
            Request::Watch { resource_version } => self.watch(connection, &resource_version).await,
            Request::CheckGroup => {
                let read = Read::group(&self.collection.api);
                connection
                    .get(&read, self.shared.options.request_timeout)
                    .await?;
                Ok(Reply::GroupExists)
            }
        }
    }

    /// Tells the machine how a request ended, and carries out what it decides.
    async fn advance(&mut self, outcome: Reply) -> Pause {
        let kind = &self.collection.scope.kind;
        let has_crd = kind.is_custom() || self.defined_kinds.borrow().contains(kind);
        self.machine.set_has_crd(has_crd);
        let step = self.machine.next(outcome);
        match step.signal {
            Some(Signal::CheckLink) => self.link.check_now(),
            Some(Signal::Throttle(time)) => self.limits.throttle(time),
            None => {}
        }
        match step.report {
            Some(Report::Stale(problem)) => self.set_state(SyncState::Stale, Some(problem)).await,
            Some(Report::NotServed) => self.set_state(SyncState::NotServed, None).await,
            Some(Report::Forbidden) => {
                let right = format!("list {}", self.collection.resource());
                self.set_state(
                    SyncState::Forbidden,
                    Some(SourceProblem::MissingRight(right)),
                )
                .await;
            }
            None => {}
        }
        step.pause
    }

    async fn list(
        &mut self,
        connection: &Connection,
        freshness: &Freshness,
    ) -> Result<Reply, Error> {
        let limits = self.limits.clone();
        let _permit = limits.turn_to_list(self.want).await;
        let list = Box::pin(list::read(
            &self.shared,
            connection,
            &self.collection,
            freshness,
        ))
        .await?;
        let scope = self.collection.scope.clone();
        tracing::info!(source = %scope, objects = list.objects.len(), "fresh");
        self.churn = Churn::new(list.objects.len(), Instant::now());
        if self.pulse.listed(&list.objects) && self.is_read() && self.machine.watches() {
            self.limits.doubt_watches();
        }
        let is_watched = self.machine.watches() && list.resource_version.is_some();
        let as_of = if is_watched { None } else { Some(Utc::now()) };
        self.damage = (list.undecodable > 0)
            .then(|| SourceProblem::Other(format!("{} could not be decoded", list.undecodable)));
        self.shared
            .emit(Observation::Listed {
                scope,
                objects: list.objects,
                as_of,
                problem: self.damage.clone(),
            })
            .await;
        let state = if self.damage.is_some() {
            SyncState::Stale
        } else {
            SyncState::Fresh
        };
        self.reported = Some((state, self.damage.clone()));
        Ok(Reply::Listed {
            resource_version: list.resource_version,
        })
    }

    async fn watch(
        &mut self,
        connection: &Connection,
        resource_version: &str,
    ) -> Result<Reply, Error> {
        // Without pings, only the end of a watch shows that its connection still works.
        let seconds = if connection.is_pinged() {
            fastrand::u64(1800..3600)
        } else {
            fastrand::u64(240..360)
        };
        let read = Read::watch(&self.collection, resource_version, seconds);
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
            self.mark_current().await;
            chunk = self
                .pulse
                .unless_overdue(response.chunk())
                .await
                .unwrap_or(Ok(None))?;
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
        let resource_version = json
            .at("metadata.resourceVersion")
            .as_str()
            .map(str::to_owned);
        let kind = self.collection.scope.kind.clone();
        let api_version = self.collection.api.api_version.as_str().into();
        let object = self
            .shared
            .options
            .decoder
            .admit_as(kind, api_version, json);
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

    async fn mark_current(&mut self) {
        match self.damage.clone() {
            None => self.set_state(SyncState::Fresh, None).await,
            damage => self.set_state(SyncState::Stale, damage).await,
        }
    }

    /// What is forbidden or not served stays so while the server is away.
    async fn mark_unreachable(&mut self, problem: SourceProblem) {
        if !matches!(
            self.reported,
            Some((SyncState::Forbidden | SyncState::NotServed, _))
        ) {
            self.set_state(SyncState::Stale, Some(problem)).await;
        }
    }

    async fn set_state(&mut self, state: SyncState, problem: Option<SourceProblem>) {
        let report = Some((state, problem.clone()));
        if report == self.reported {
            return;
        }
        let scope = self.collection.scope.clone();
        tracing::info!(source = %scope, problem = problem.as_ref().map(ToString::to_string), "{}", state.word());
        self.shared
            .emit(Observation::source(
                SourceId::Objects(scope),
                state,
                problem,
            ))
            .await;
        self.reported = report;
    }
}
