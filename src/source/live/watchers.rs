//! Keeps one watcher running for each wanted scope, spread over as many links as they need.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{TimeDelta, Utc};
use tokio::{
    task::{AbortHandle, JoinSet},
    time::Instant,
};

use super::{
    Demand, Shared,
    link::{self, Link},
    request::Collection,
    send_if_new,
    watcher::Watcher,
};
use crate::model::{
    Kind, Observation, Scope,
    decoder::Detail,
    sync_state::SourceId,
    view::Crd,
    wants::{LINGER, Priority, Refresh},
};

/// The server allows 100 streams on a connection. The rest are for logs and other single reads.
const WATCHES_PER_LINK: usize = 80;

pub struct Watchers {
    shared: Arc<Shared>,
    links: Vec<Arc<Link>>,
    /// Custom resources have links of their own, so that their lists do not hold up the control plane's.
    bulk_links: Vec<Arc<Link>>,
    running: BTreeMap<Scope, Running>,
    tasks: JoinSet<()>,
}

struct Running {
    collection: Collection,
    refresh: Refresh,
    task: AbortHandle,
    link: Arc<Link>,
    last_wanted: Instant,
}

impl Watchers {
    pub fn start(shared: Arc<Shared>) -> Self {
        let link = shared.link.clone();
        let mut tasks = JoinSet::new();
        tasks.spawn(link::maintain(shared.clone(), link.clone()));
        Self {
            shared,
            links: vec![link],
            bulk_links: Vec::new(),
            running: BTreeMap::new(),
            tasks,
        }
    }

    /// Scopes of a later priority than `admitted` are not started yet.
    pub async fn update(&mut self, demand: &Demand, admitted: Priority) {
        if admitted == Priority::Bulk {
            self.shared.limits.allow_watches();
        }
        let crds = demand.state.all(&Kind::Crd).map(Crd);
        let established = crds.filter(|crd| crd.is_established());
        let crds: BTreeMap<_, _> = established.map(|crd| (crd.kind(), crd)).collect();
        let defined = crds.keys().filter(|kind| !kind.is_custom());
        send_if_new(&self.shared.defined_kinds, defined.cloned().collect());

        let now = Instant::now();
        // The CRDs are the longest list, and custom resources wait for them.
        let (first, rest): (Vec<_>, Vec<_>) = demand
            .wants
            .scopes
            .iter()
            .partition(|(scope, _)| scope.kind == Kind::Crd);
        for (scope, &want) in first.into_iter().chain(rest) {
            let crd = crds.get(&scope.kind).copied();
            let Some(api) = scope.kind.api().or_else(|| crd?.api()) else {
                continue;
            };
            if let Some(running) = self.running.get_mut(scope)
                && running.collection.api == *api
                && running.refresh <= want.refresh
            {
                running.last_wanted = now;
            } else if want.priority <= admitted {
                let collection = Collection {
                    scope: scope.clone(),
                    api: api.clone(),
                    metadata_only: self.needs_only_metadata(&scope.kind, crd),
                };
                let link = self.link_with_room(want.priority);
                let mut watcher =
                    Watcher::new(self.shared.clone(), link.clone(), collection.clone(), want);
                // A watcher is replaced when its CRD gains a version, which is then as new.
                match self.running.get(scope) {
                    Some(replaced) => replaced.task.abort(),
                    None if crd.is_some_and(is_old) => watcher.machine.set_crd_is_old(),
                    None => {}
                }
                let running = Running {
                    collection,
                    refresh: want.refresh,
                    task: self.tasks.spawn(Box::new(watcher).run()),
                    link,
                    last_wanted: now,
                };
                self.running.insert(scope.clone(), running);
            }
        }
        self.stop_unwanted(now).await;
        while self.tasks.try_join_next().is_some() {}
    }

    /// A custom resource without a status has no health to judge.
    fn needs_only_metadata(&self, kind: &Kind, crd: Option<Crd<'_>>) -> bool {
        if kind.is_custom() {
            self.shared.options.decoder.detail == Detail::Lean
                && crd.is_some_and(|crd| !crd.has_status())
        } else {
            kind.is_metadata_only()
        }
    }

    async fn stop_unwanted(&mut self, now: Instant) {
        let is_over = |scope: &Scope, running: &mut Running| {
            let may_return = !scope.kind.is_custom() && !scope.is_of_masters();
            if may_return {
                now - running.last_wanted > LINGER
            } else {
                running.last_wanted != now
            }
        };
        let over: Vec<_> = self.running.extract_if(.., is_over).collect();
        for (scope, running) in over {
            running.task.abort();
            let dropped = Observation::Dropped(SourceId::Objects(scope));
            self.shared.emit(dropped).await;
        }
    }

    fn link_with_room(&mut self, priority: Priority) -> Arc<Link> {
        let links = match priority {
            Priority::Bulk => &mut self.bulk_links,
            _ => &mut self.links,
        };
        for link in &*links {
            let watches = self
                .running
                .values()
                .filter(|own| Arc::ptr_eq(&own.link, link));
            // A single check opens no watches.
            if !self.shared.options.follow || watches.count() < WATCHES_PER_LINK {
                return link.clone();
            }
        }
        let link = Arc::new(Link::default());
        self.tasks
            .spawn(link::maintain(self.shared.clone(), link.clone()));
        links.push(link.clone());
        link
    }
}

/// Whether every API server has had the time to learn of it.
fn is_old(crd: Crd<'_>) -> bool {
    crd.created()
        .is_some_and(|created| Utc::now() - created > TimeDelta::minutes(5))
}
