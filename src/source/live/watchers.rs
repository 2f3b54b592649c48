//! Keeps one watcher running for each wanted scope, spread over as many links as they need.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chrono::{TimeDelta, Utc};
use tokio::{
    sync::watch,
    task::{AbortHandle, JoinSet},
    time::Instant,
};

use super::{
    Demand, Shared,
    limits::Limits,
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
    wants::{LINGER, Priority, Refresh, Want},
};

/// The server allows 100 streams on a connection. The rest are for logs and other single reads.
const WATCHES_PER_LINK: usize = 80;

pub struct Watchers {
    shared: Arc<Shared>,
    limits: Arc<Limits>,
    /// The kinds known by name whose CRD is established.
    defined_kinds: watch::Sender<BTreeSet<Kind>>,
    links: Vec<PooledLink>,
    running: BTreeMap<Scope, Running>,
    tasks: JoinSet<()>,
}

struct PooledLink {
    link: Arc<Link>,
    /// Custom resources have links of their own, so that their lists do not hold up the control plane's.
    is_bulk: bool,
}

struct Running {
    collection: Collection,
    refresh: Refresh,
    task: AbortHandle,
    /// An index into `links`.
    link: usize,
    last_wanted: Instant,
}

impl Watchers {
    pub fn start(shared: Arc<Shared>) -> Self {
        let mut watchers = Self {
            shared,
            limits: Arc::new(Limits::new()),
            defined_kinds: watch::Sender::default(),
            links: Vec::new(),
            running: BTreeMap::new(),
            tasks: JoinSet::new(),
        };
        watchers.add_link(false);
        watchers
    }

    /// The control plane's link, which single reads use too.
    pub fn first_link(&self) -> Arc<Link> {
        self.links[0].link.clone()
    }

    /// Scopes of a later priority than `admitted` are not started yet.
    pub async fn update(&mut self, demand: &Demand, admitted: Priority) {
        if admitted == Priority::Bulk {
            self.limits.allow_watches();
        }
        let established = demand
            .state
            .all(&Kind::Crd)
            .map(Crd)
            .filter(|crd| crd.is_established());
        let crds: BTreeMap<_, _> = established.map(|crd| (crd.kind(), crd)).collect();
        let defined = crds.keys().filter(|kind| !kind.is_custom());
        send_if_new(&self.defined_kinds, defined.cloned().collect());

        let now = Instant::now();
        for (scope, &want) in &demand.wants.scopes {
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
                self.start_watcher(collection, want, crd, now);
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

    fn start_watcher(
        &mut self,
        collection: Collection,
        want: Want,
        crd: Option<Crd<'_>>,
        now: Instant,
    ) {
        let link = self.link_with_room(want.priority == Priority::Bulk);
        let mut watcher = Watcher::new(
            self.shared.clone(),
            self.limits.clone(),
            self.links[link].link.clone(),
            self.defined_kinds.subscribe(),
            collection.clone(),
            want,
        );
        let scope = collection.scope.clone();
        // A watcher is replaced when its CRD gains a version, which is then as new.
        if !self.running.contains_key(&scope) && crd.is_some_and(is_old) {
            watcher.set_crd_is_old();
        }
        let running = Running {
            collection,
            refresh: want.refresh,
            task: self.tasks.spawn(watcher.run()),
            link,
            last_wanted: now,
        };
        if let Some(replaced) = self.running.insert(scope, running) {
            replaced.task.abort();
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
            self.shared
                .emit(Observation::Dropped(SourceId::Objects(scope)))
                .await;
        }
    }

    fn link_with_room(&mut self, is_bulk: bool) -> usize {
        for (index, pooled) in self.links.iter().enumerate() {
            let watches = self
                .running
                .values()
                .filter(|running| running.link == index);
            // A single check opens no watches.
            if pooled.is_bulk == is_bulk
                && (!self.shared.options.follow || watches.count() < WATCHES_PER_LINK)
            {
                return index;
            }
        }
        self.add_link(is_bulk)
    }

    fn add_link(&mut self, is_bulk: bool) -> usize {
        let index = self.links.len();
        let link = Link::new();
        self.tasks.spawn(link::maintain(
            self.shared.clone(),
            link.clone(),
            index == 0,
        ));
        self.links.push(PooledLink { link, is_bulk });
        index
    }
}

/// Whether every API server has had the time to learn of it.
fn is_old(crd: Crd<'_>) -> bool {
    let created = crd.0.created();
    created.is_some_and(|created| Utc::now() - created > TimeDelta::minutes(5))
}
