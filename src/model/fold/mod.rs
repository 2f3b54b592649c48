//! How each observation changes a `ClusterState`.

mod changes;

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{
    Address, ClusterState, Kind, MAX_EVENTS, Object, ObjectId, Observation, Observed, Scope, Span,
    Time, keep_newest_events,
    machine::Machine,
    probe::{Backend, Probe, ProbeTarget},
    sync_state::{Source, SourceId, SourceProblem, SyncState},
    transition::{Transition, Trend},
    view::{KUBERNETES, Node},
    vitals,
};

const MAX_TRANSITIONS: usize = 2000;
const MAX_NOTICES: usize = 50;

impl ClusterState {
    pub fn apply(&mut self, observed: Observed) {
        let Observed { at, what } = observed;
        let other_facts = &mut self.other_facts;
        other_facts.started.get_or_insert(at);
        match what {
            Observation::Identity(identity) => other_facts.identity = identity,
            Observation::Listed {
                scope,
                objects,
                as_of,
                problem,
            } => {
                self.replace(scope.clone(), objects, as_of, at);
                if problem.is_some() {
                    self.mark(SourceId::Objects(scope), SyncState::Stale, problem, at);
                }
            }
            Observation::Seen(object) => self.record_object(object, at),
            Observation::Gone(id) => self.record_deletion(&id, at),
            Observation::Source { id, state, problem } => self.mark(id, state, problem, at),
            Observation::Dropped(id) => self.forget(&id),
            Observation::Probe(probe) => self.record_probe(*probe, at),
            Observation::Backends(backends) => self.set_backends(backends),
            Observation::KnownAddresses(addresses) => other_facts.known_addresses = addresses,
            Observation::FailedOver(address) => {
                let server = address.as_deref().unwrap_or("the endpoint");
                let text = format!("now reading through {server}");
                other_facts.failed_over_to = address;
                self.note([Transition::new(at, "kubevitals", Trend::Neutral, text)]);
            }
            Observation::Credentials(problem) => other_facts.credentials_problem = problem,
            Observation::ServerVersion(version) => other_facts.server_version = Some(version),
            Observation::Log(digest) => {
                let id = digest.id.clone();
                other_facts.logs.insert(id.clone(), digest);
                self.mark_read(SourceId::Log(id), Some(at), at);
            }
            Observation::Metrics(sample) => {
                let history = other_facts.metrics.entry(sample.backend.clone());
                let history = Arc::make_mut(history.or_default());
                let readings = vitals::of_api_server(&sample, at, history.before(&sample, at));
                other_facts.vitals.record(readings, at);
                history.record(*sample, at);
                self.mark_read(SourceId::Metrics, Some(at), at);
            }
            Observation::Vitals(readings) => other_facts.vitals.record(readings, at),
            Observation::EtcdMembers(members) => other_facts.etcd_members = members,
            Observation::Alerts(alerts) => {
                other_facts.alerts = Arc::new(alerts);
                self.mark_read(SourceId::Alerts, Some(at), at);
            }
            Observation::Machine(machine) => self.record_machine(machine, at),
            Observation::Episodes(episodes) => other_facts.episodes = Arc::new(episodes),
            Observation::Checklists(all) => other_facts.checklists = Arc::new(all),
            Observation::Copied(command) => other_facts.copied = Some((at, command)),
            Observation::Note(text) => self.note([Transition::note(text, at)]),
            Observation::Notice(text) => self.notice(text),
        }
    }

    fn record_object(&mut self, object: Arc<Object>, at: Time) {
        if self.get(&object.id).is_none()
            && let Some(created) = changes::created(&object, at)
        {
            self.note_latest(created);
        }
        let is_of_the_api =
            object.id.kind == Kind::EndpointSlice && object.namespace() == KUBERNETES.namespace;
        let before = is_of_the_api.then(|| self.advertised_servers());
        self.insert(object, at);
        self.cap_events();
        if let Some(before) = before {
            for target in before.difference(&self.advertised_servers()) {
                if let Some(history) = self.other_facts.probes.get_mut(target) {
                    Arc::make_mut(history).note_withdrawal(at);
                }
            }
        }
    }

    /// Those of the probed API servers that the `kubernetes` Service lists.
    fn advertised_servers(&self) -> BTreeSet<ProbeTarget> {
        let listed = KUBERNETES.ready_endpoints(self).unwrap_or_default();
        let addresses = listed
            .into_iter()
            .filter_map(|(host, port)| Some(Address::new(host, port?)));
        addresses.map(ProbeTarget::Backend).collect()
    }

    fn record_deletion(&mut self, id: &ObjectId, at: Time) {
        if let Some(table) = self.tables.get_mut(&id.kind)
            && let Some(old) = table.remove(&id.namespace, &id.name)
            && let Some(deleted) = changes::deleted(&old, at)
        {
            self.note_latest(deleted);
        }
    }

    /// Forgets the probes of servers that are no longer among them.
    fn set_backends(&mut self, backends: Vec<Backend>) {
        let facts = &mut self.other_facts;
        let is_probed = |address: &str| backends.iter().any(|backend| *backend.address == *address);
        let probes = std::mem::take(&mut facts.probes).into_iter();
        let kept = probes.filter(|(target, _)| target.address().is_none_or(is_probed));
        facts.probes = kept.collect();
        facts.backends = backends;
    }

    fn replace(&mut self, scope: Scope, objects: Vec<Arc<Object>>, as_of: Option<Time>, at: Time) {
        let listed: HashSet<&ObjectId> = objects.iter().map(|object| &object.id).collect();
        self.remove_where(&scope, |_, object| !listed.contains(&object.id));
        if scope.kind == Kind::NodeMetrics {
            self.record_usage(&objects, at);
        }
        for object in objects {
            self.insert(object, at);
        }
        self.cap_events();
        self.mark_read(SourceId::Objects(scope), as_of, at);
    }

    /// A capture may hold the usage of every node, and then only the masters' is charted.
    fn record_usage(&mut self, usages: &[Arc<Object>], at: Time) {
        for usage in usages {
            let node = self.find(&Kind::Node, "", usage.name()).map(Node);
            if usages.len() <= vitals::MAX_SUBJECTS || node.is_some_and(Node::is_master) {
                self.other_facts.vitals.record(vitals::of_node(usage), at);
            }
        }
    }

    fn remove_where(&mut self, scope: &Scope, is_gone: impl Fn(&Self, &Object) -> bool) {
        let gone = self.in_scope(scope).filter(|object| is_gone(self, object));
        let gone: Vec<_> = gone.map(|object| object.id.clone()).collect();
        if let Some(table) = self.tables.get_mut(&scope.kind) {
            for id in gone {
                table.remove(&id.namespace, &id.name);
            }
        }
    }

    fn insert(&mut self, object: Arc<Object>, at: Time) {
        let table = self.tables.entry(object.id.kind.clone()).or_default();
        if let Some(old) = table.insert(object.clone(), at) {
            self.note(changes::changed(&old, &object, at));
        }
    }

    /// Trims in batches, so that a storm of events does not sort them all for each one.
    fn cap_events(&mut self) {
        let events = self.tables.get(&Kind::Event);
        if events.is_none_or(|table| table.len() <= MAX_EVENTS) {
            return;
        }
        let table = self.tables.entry(Kind::Event).or_default();
        for old in keep_newest_events(&mut table.iter().cloned().collect(), MAX_EVENTS * 9 / 10) {
            table.remove(old.namespace(), old.name());
        }
        self.notice(format!(
            "Only the newest {MAX_EVENTS} events are kept; older ones were dropped."
        ));
    }

    fn mark_read(&mut self, id: SourceId, as_of: Option<Time>, at: Time) {
        let source = Source {
            state: SyncState::Fresh,
            since: at,
            as_of,
            problem: None,
        };
        self.other_facts.sources.insert(id, source);
    }

    fn mark(&mut self, id: SourceId, state: SyncState, problem: Option<SourceProblem>, at: Time) {
        let old = self.other_facts.sources.get(&id);
        let had_facts = old.is_some_and(Source::has_facts);
        let state = match state {
            SyncState::Stale if !had_facts => SyncState::Failed,
            SyncState::Loading | SyncState::Failed if had_facts => SyncState::Stale,
            other => other,
        };
        let unchanged = old.filter(|old| old.state == state);
        let last_fresh = old.and_then(|old| old.as_of).unwrap_or(at);
        let source = Source {
            state,
            since: unchanged.map_or(at, |old| old.since),
            as_of: (state == SyncState::Stale).then_some(last_fresh),
            problem,
        };
        if had_facts && matches!(state, SyncState::NotServed | SyncState::Forbidden) {
            self.forget(&id);
        }
        self.other_facts.sources.insert(id, source);
    }

    fn forget(&mut self, id: &SourceId) {
        self.other_facts.sources.remove(id);
        match id {
            SourceId::Objects(scope) => {
                self.remove_where(scope, |state, object| state.source_of(object).is_none());
            }
            SourceId::Log(log) => {
                self.other_facts.logs.remove(log);
            }
            _ => {}
        }
    }

    fn record_machine(&mut self, machine: Arc<Machine>, at: Time) {
        let asked_as = machine.origin.address().unwrap_or(&machine.name);
        let as_of = machine.received.or(machine.taken).unwrap_or(at);
        self.mark_read(SourceId::Machine(asked_as.to_owned()), Some(as_of), at);
        let prefix = format!("Not collected on {}: ", machine.name);
        let notices = std::mem::take(&mut self.other_facts.notices).into_iter();
        self.other_facts.notices = notices.filter(|old| !old.starts_with(&prefix)).collect();
        for gap in &machine.gaps {
            self.notice(format!("{prefix}{gap}"));
        }
        let machines = &mut self.other_facts.machines;
        // It may have had another host name when it was last read.
        let is_the_same = |known: &&Arc<Machine>| {
            known.origin.address().is_some() && known.origin == machine.origin
        };
        if let Some(earlier) = machines.values().find(is_the_same).cloned() {
            machines.remove(&earlier.name);
        }
        machines.insert(machine.name.clone(), machine);
    }

    fn record_probe(&mut self, probe: Probe, at: Time) {
        let subject = self.target_name(&probe.target);
        let history = self.other_facts.probes.entry(probe.target.clone());
        let history = Arc::make_mut(history.or_default());
        let before = history.state();
        history.record(probe);
        let change = changes::probed(&subject, before, history, at);
        self.note(change);
    }

    fn note(&mut self, transitions: impl IntoIterator<Item = Transition>) {
        self.other_facts.transitions.extend(transitions);
        while self.other_facts.transitions.len() > MAX_TRANSITIONS {
            self.other_facts.transitions.pop_front();
        }
    }

    /// An object that is created and deleted without pause would push all else out of the timeline.
    fn note_latest(&mut self, new: Transition) {
        let known = &mut self.other_facts.transitions;
        let is_recent = |old: &&Transition| new.at - old.at < Span::minutes(1);
        let is_alike = |old: &Transition| old.trend == new.trend && old.object == new.object;
        if let Some(from_the_end) = known.iter().rev().take_while(is_recent).position(is_alike) {
            known.remove(known.len() - 1 - from_the_end);
        }
        self.note([new]);
    }

    fn notice(&mut self, text: String) {
        if self.other_facts.notices.len() < MAX_NOTICES {
            self.other_facts.notices.insert(text);
        }
    }
}

#[cfg(test)]
mod tests;
