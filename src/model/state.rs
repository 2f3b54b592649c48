//! What is known of a cluster, and what may be asked of it. It is cheap to clone, so readers work on their own copy.

use super::{scope::Filter, table::SERVICE_NAME};
use std::sync::Arc;

use imbl::{OrdMap, OrdSet, Vector};
use serde::{Deserialize, Serialize};

use super::{
    Address, ClusterIdentity, Kind, Object, ObjectId, Scope, Time,
    alert::Alert,
    episode::Episode,
    health::Tally,
    log::{LogId, PodLog},
    machine::Machine,
    metrics::{EtcdMember, MetricsHistory},
    probe::{Backend, ProbeHistory, ProbeTarget},
    stored,
    sync_state::{Source, SourceId, SyncState},
    table::KindTable,
    transition::Transition,
    vitals::Vitals,
};

#[derive(Clone, Debug, Default)]
pub struct ClusterState {
    pub(super) tables: OrdMap<Kind, KindTable>,
    pub(super) other_facts: OtherFacts,
}

/// All that is known besides the objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OtherFacts {
    pub identity: ClusterIdentity,
    pub started: Option<Time>,
    #[serde(with = "stored::empty_if_none")]
    pub server_version: Option<String>,
    #[serde(with = "stored::pairs")]
    pub sources: OrdMap<SourceId, Source>,
    #[serde(with = "stored::pairs")]
    pub probes: OrdMap<ProbeTarget, Arc<ProbeHistory>>,
    pub backends: Vec<Backend>,
    pub known_addresses: Vec<String>,
    pub failed_over_to: Option<Address>,
    pub credentials_problem: Option<String>,
    #[serde(with = "stored::pairs")]
    pub logs: OrdMap<LogId, Arc<PodLog>>,
    pub metrics: OrdMap<String, Arc<MetricsHistory>>,
    pub etcd_members: Vec<EtcdMember>,
    pub alerts: Arc<Vec<Alert>>,
    pub transitions: Vector<Transition>,
    pub notices: OrdSet<String>,
    pub machines: OrdMap<String, Arc<Machine>>,
    pub episodes: Arc<Vec<Episode>>,
    pub checklists: Arc<Vec<serde_json::Value>>,
    pub copied: Option<(Time, String)>,
    pub vitals: Vitals,
}

/// A whole state in the form that files store.
#[derive(Debug, Serialize, Deserialize)]
pub struct Keyframe {
    pub at: Time,
    pub objects: Vec<Arc<Object>>,
    pub unwell_since: Vec<(ObjectId, Time)>,
    #[serde(rename = "memory")]
    pub other_facts: OtherFacts,
}

/// The answer to "does this object exist?".
#[derive(Clone, Copy, Debug)]
pub enum Presence<'a> {
    Found(&'a Object),
    Absent,
    /// No fresh list covers it.
    Unknown,
}

impl ClusterState {
    pub fn keyframe(&self, at: Time) -> Keyframe {
        let objects = self.tables.values().flat_map(KindTable::iter);
        let unwell = self.tables.values().flat_map(KindTable::unwell);
        let unwell = unwell.map(|(object, since)| (object.id.clone(), since));
        Keyframe {
            at,
            objects: objects.cloned().collect(),
            unwell_since: unwell.collect(),
            other_facts: self.other_facts.clone(),
        }
    }

    pub fn identity(&self) -> &ClusterIdentity {
        &self.other_facts.identity
    }

    pub fn started(&self) -> Option<Time> {
        self.other_facts.started
    }

    pub fn server_version(&self) -> Option<&str> {
        self.other_facts.server_version.as_deref()
    }

    pub fn sources(&self) -> &OrdMap<SourceId, Source> {
        &self.other_facts.sources
    }

    pub fn backends(&self) -> &[Backend] {
        &self.other_facts.backends
    }

    pub fn known_addresses(&self) -> &[String] {
        &self.other_facts.known_addresses
    }

    pub fn logs(&self) -> &OrdMap<LogId, Arc<PodLog>> {
        &self.other_facts.logs
    }

    pub fn metrics(&self) -> &OrdMap<String, Arc<MetricsHistory>> {
        &self.other_facts.metrics
    }

    pub fn vitals(&self) -> &Vitals {
        &self.other_facts.vitals
    }

    pub fn etcd_members(&self) -> &[EtcdMember] {
        &self.other_facts.etcd_members
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.other_facts.machines.values().map(Arc::as_ref)
    }

    /// As of the last diagnosis, oldest first.
    pub fn episodes(&self) -> &[Episode] {
        &self.other_facts.episodes
    }

    pub fn checklists(&self) -> &[serde_json::Value] {
        &self.other_facts.checklists
    }

    /// The last command of a fix that the engineer copied, and when.
    pub fn copied(&self) -> Option<&(Time, String)> {
        self.other_facts.copied.as_ref()
    }

    pub fn alerts(&self) -> &[Alert] {
        &self.other_facts.alerts
    }

    pub fn transitions(&self) -> &Vector<Transition> {
        &self.other_facts.transitions
    }

    pub fn notices(&self) -> &OrdSet<String> {
        &self.other_facts.notices
    }

    pub fn all_probes(&self) -> &OrdMap<ProbeTarget, Arc<ProbeHistory>> {
        &self.other_facts.probes
    }

    pub fn failed_over_to(&self) -> Option<&str> {
        self.other_facts.failed_over_to.as_deref()
    }

    pub fn credentials_problem(&self) -> Option<&str> {
        self.other_facts.credentials_problem.as_deref()
    }

    /// The parts of the input that are known to be cut off or unreadable.
    pub fn damaged_files(&self) -> impl Iterator<Item = (&str, &Source)> {
        self.sources().iter().filter_map(|(id, source)| match id {
            SourceId::File(path) => Some((path.as_str(), source)),
            _ => None,
        })
    }

    pub fn all<'a>(&'a self, kind: &Kind) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.tables
            .get(kind)
            .into_iter()
            .flat_map(KindTable::iter)
            .map(Arc::as_ref)
    }

    pub fn within<'a>(
        &'a self,
        kind: &Kind,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.tables
            .get(kind)
            .map(|table| table.within(namespace))
            .into_iter()
            .flatten()
    }

    pub fn in_scope<'a>(&'a self, scope: &Scope) -> impl Iterator<Item = &'a Object> + use<'a> {
        let objects: Box<dyn Iterator<Item = &Object>> = match (&scope.filter, &scope.namespace) {
            (Some(Filter::Label(key, service)), _) if key == SERVICE_NAME => {
                let table = self.tables.get(&scope.kind);
                Box::new(
                    table
                        .map(|table| table.of_service(service))
                        .into_iter()
                        .flatten(),
                )
            }
            (_, Some(namespace)) => Box::new(self.within(&scope.kind, namespace)),
            (_, None) => Box::new(self.all(&scope.kind)),
        };
        let scope = scope.clone();
        objects.filter(move |object| scope.contains(object))
    }

    pub fn find(&self, kind: &Kind, namespace: &str, name: &str) -> Option<&Object> {
        self.tables.get(kind)?.get(namespace, name)
    }

    pub fn get(&self, id: &ObjectId) -> Option<&Object> {
        self.find(&id.kind, &id.namespace, &id.name)
    }

    pub fn presence(&self, kind: &Kind, namespace: &str, name: &str) -> Presence<'_> {
        match self.find(kind, namespace, name) {
            Some(object) => Presence::Found(object),
            None if self.is_fresh(&Scope::within(kind.clone(), namespace).named(name)) => {
                Presence::Absent
            }
            None => Presence::Unknown,
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.tables.keys()
    }

    pub fn tally(&self, kind: &Kind) -> Tally {
        let table = self.tables.get(kind);
        table.map(KindTable::tally).unwrap_or_default()
    }

    /// The degraded and progressing resources of a kind, each with the time since which it has been seen so.
    pub fn unwell<'a>(&'a self, kind: &Kind) -> impl Iterator<Item = (&'a Object, Time)> + use<'a> {
        let table = self.tables.get(kind);
        table.into_iter().flat_map(KindTable::unwell)
    }

    /// The best source that covers all of `scope`.
    pub fn source(&self, scope: &Scope) -> Option<&Source> {
        let ids = scope.enclosing().map(SourceId::Objects);
        let covering = ids.filter_map(|id| self.sources().get(&id));
        covering.min_by_key(|source| (source.state != SyncState::Fresh, !source.has_facts()))
    }

    /// The source that last vouched for `object`.
    pub fn source_of(&self, object: &Object) -> Option<&Source> {
        let first = SourceId::Objects(Scope::all(object.id.kind.clone()));
        self.sources()
            .range(first..)
            .map_while(|(id, source)| match id {
                SourceId::Objects(scope) if scope.kind == object.id.kind => Some((scope, source)),
                _ => None,
            })
            .filter(|(scope, source)| source.has_facts() && scope.contains(object))
            .map(|(_, source)| source)
            .max_by_key(|source| source.as_of.unwrap_or(Time::MAX_UTC))
    }

    /// Whether a rule may conclude that what is not in `scope` does not exist.
    pub fn is_fresh(&self, scope: &Scope) -> bool {
        self.source(scope)
            .is_some_and(|source| source.state == SyncState::Fresh)
    }

    /// Whether `scope` has had its first answer, good or bad.
    pub fn has_answered(&self, scope: &Scope) -> bool {
        self.source(scope).is_some_and(Source::is_settled)
    }

    pub fn has_facts(&self, scope: &Scope) -> bool {
        self.source(scope).is_some_and(Source::has_facts)
    }

    pub fn probes(&self, target: &ProbeTarget) -> Option<&ProbeHistory> {
        self.other_facts.probes.get(target).map(Arc::as_ref)
    }

    /// What a person calls a probe's target: the endpoint, a node, or failing that an address.
    pub fn target_name(&self, target: &ProbeTarget) -> String {
        let Some(address) = target.address() else {
            return "endpoint".to_owned();
        };
        let backend = self
            .backends()
            .iter()
            .find(|backend| *backend.address == *address);
        let node = backend.and_then(|backend| backend.node.as_deref());
        node.unwrap_or(address).to_owned()
    }
}

impl From<Keyframe> for ClusterState {
    fn from(keyframe: Keyframe) -> Self {
        let unwell_since: OrdMap<ObjectId, Time> = keyframe.unwell_since.into_iter().collect();
        let mut state = Self {
            tables: OrdMap::new(),
            other_facts: keyframe.other_facts,
        };
        for object in keyframe.objects {
            let since = unwell_since.get(&object.id).copied().unwrap_or(keyframe.at);
            let table = state.tables.entry(object.id.kind.clone()).or_default();
            table.insert(object, since);
        }
        state
    }
}
