//! What the files held.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use serde_json::Value;

use super::{layout, piece::ObjectType, problem::Problem};
use crate::model::{
    Json, Kind, MAX_EVENTS, Object, ObjectId, Time,
    alert::Alert,
    keep_newest_events,
    log::{LogId, PodLog},
    machine::Machine,
    metrics::MetricsSample,
    parse_time,
    view::{Event, Workload, settings::related_namespaces},
    vitals::Reading,
};
use crate::source::node;

#[derive(Default)]
pub struct Contents {
    /// Objects that no rule reads still show that the input is the right sort of thing.
    pub has_objects: bool,
    pub objects: BTreeMap<ObjectId, (Arc<Object>, Provenance)>,
    pub events: Vec<Arc<Object>>,
    pub dropped_events: usize,
    /// The kinds of which there was a list, even an empty one.
    pub listed_kinds: BTreeSet<Kind>,
    /// The namespaces in which a deferred pod is marked as the platform's.
    pub marked_namespaces: BTreeSet<String>,
    pub logs: BTreeMap<LogId, Arc<PodLog>>,
    /// The logs whose tail was all one line.
    pub endless_logs: BTreeSet<LogId>,
    pub timestamps: Vec<Time>,
    pub alerts: Option<Vec<Alert>>,
    pub etcd_info: BTreeMap<String, Value>,
    pub vitals: Vec<Reading>,
    pub metrics: Vec<MetricsSample>,
    pub machines: Vec<Arc<Machine>>,
    pub is_insights: bool,
    pub problems: BTreeMap<Arc<str>, FileProblem>,
    /// The first file of kubectl's tables or descriptions, whose name does not promise objects.
    pub first_table: Option<(Arc<str>, Problem)>,
    /// Two files that are of different clusters.
    pub two_clusters: Option<[Arc<str>; 2]>,
    /// The captures that hold different versions of the same object.
    pub merged_captures: BTreeSet<String>,
}

/// Where a copy of an object came from. It is noted before the object is pruned.
#[derive(Clone)]
pub struct Provenance {
    pub file: Arc<str>,
    version: Option<i64>,
    has_status: bool,
    /// A manifest that was never applied has no time of creation.
    is_from_a_server: bool,
}

pub struct FileProblem {
    pub first: Problem,
    pub count: usize,
    /// The kinds of the objects that were lost. `None` stands for any kind.
    pub lost_kinds: BTreeSet<Option<Kind>>,
}

impl Provenance {
    pub fn new(file: &Arc<str>, json: &Value) -> Self {
        Self {
            file: file.clone(),
            version: json.int("metadata.resourceVersion"),
            has_status: !json.at("status").is_null(),
            is_from_a_server: json.time("metadata.creationTimestamp").is_some(),
        }
    }

    /// Files are parsed in any order, so their names break a tie.
    fn rank(&self) -> impl Ord {
        (self.version, self.has_status, &self.file)
    }

    fn capture(&self) -> &str {
        layout::capture_root(&self.file).unwrap_or(&self.file)
    }

    /// A tool may also list objects outside its usual folders.
    fn is_of_one_capture_with(&self, other: &Self) -> bool {
        let lies_in = |one: &Self, other: &Self| Path::new(&*one.file).starts_with(other.capture());
        let is_loose = |own: &Self| own.capture() == &*own.file;
        (lies_in(self, other) || lies_in(other, self))
            && (self.capture() == other.capture() || is_loose(self) || is_loose(other))
    }
}

impl Contents {
    /// Of two copies, the newer wins.
    pub fn add(&mut self, object: Arc<Object>, origin: Provenance) {
        if object.id.kind == Kind::Event {
            self.events.push(object);
            if self.events.len() >= 2 * MAX_EVENTS {
                self.cap_events();
            }
            return;
        }
        if let Some((old, old_origin)) = self.objects.get(&object.id) {
            if let (Some(old_id), Some(new_id)) = (cluster_id(old), cluster_id(&object))
                && old_id != new_id
            {
                let mut files = [old_origin.file.clone(), origin.file.clone()];
                files.sort();
                self.two_clusters = Some(files);
            }
            if old_origin.version != origin.version && !origin.is_of_one_capture_with(old_origin) {
                let captures = [old_origin.capture(), origin.capture()];
                self.merged_captures.extend(captures.map(str::to_owned));
            }
            if origin.rank() < old_origin.rank() {
                return;
            }
        }
        self.objects.insert(object.id.clone(), (object, origin));
    }

    /// Whether the capture that `file` is part of has already given this version of an object.
    pub fn has_copy(&self, id: &ObjectId, version: &str, file: &str) -> bool {
        self.objects.get(id).is_some_and(|(_, origin)| {
            origin.has_status
                && origin.version.is_some()
                && origin.version == version.parse().ok()
                && Some(origin.capture()) == layout::capture_root(file)
        })
    }

    /// Keeps the latest copy of each event, and the newest events.
    pub fn cap_events(&mut self) {
        self.events.sort_by_cached_key(|event| {
            (event.id.clone(), std::cmp::Reverse(Event::last_seen(event)))
        });
        self.events.dedup_by(|later, first| later.id == first.id);
        self.dropped_events += keep_newest_events(&mut self.events, MAX_EVENTS).len();
    }

    pub fn add_list(&mut self, items_type: Option<&ObjectType>) {
        if let Some(items_type) = items_type {
            self.has_objects = true;
            self.listed_kinds.insert(items_type.to_kind());
        }
    }

    /// Of two copies, the one that ends later wins. must-gather leaves an empty one where its first try failed.
    pub fn add_log(&mut self, digest: PodLog, is_shortened: bool) {
        if digest.tail.is_empty() {
            if is_shortened {
                self.endless_logs.insert(digest.id);
            }
            return;
        }
        let rank = |log: &PodLog| (last_line_time(log), log.tail.len());
        let known = self.logs.get(&digest.id);
        if known.is_none_or(|known| rank(known) < rank(&digest)) {
            self.logs.insert(digest.id.clone(), Arc::new(digest));
        }
    }

    /// A machine has manifests and other YAML all over its disk, which are not the cluster's objects.
    pub fn add_machines(&mut self, mut files: node::Files) {
        let mut origins = self.objects.values().map(|(_, origin)| &origin.file);
        if origins.all(|file| layout::capture_root(file).is_none()) {
            let is_a_node = |name: &str| self.objects.contains_key(&ObjectId::node(name));
            let has_nodes = self.all(&Kind::Node).next().is_some();
            for path in files.adopt_saved_logs(|name| !has_nodes || name.is_some_and(is_a_node)) {
                self.report(&path.into(), Problem::OfNoNode, None);
            }
        }
        self.objects
            .retain(|_, (_, origin)| origin.is_from_a_server || !files.holds(&origin.file));
        self.problems
            .retain(|path, _| !files.holds(path) || node::portion(path).is_some());
        let mut problems = self.problems.values().map(|problem| &problem.first);
        if problems.any(|problem| problem.is_damage() && problem.line().is_none()) {
            files.mark_as_partial();
        }
        let machines = files.into_machines(self.timestamps.iter().max().copied());
        self.machines = machines.into_iter().map(Arc::new).collect();
    }

    /// `kind` is that of the objects that the problem costs, if it is known.
    pub fn report(&mut self, file: &Arc<str>, problem: Problem, kind: Option<Kind>) {
        let known = self.problems.entry(file.clone()).or_insert(FileProblem {
            first: problem.clone(),
            count: 0,
            lost_kinds: BTreeSet::new(),
        });
        if problem.is_damage() {
            known.lost_kinds.insert(kind);
            known.count += usize::from(problem.line().is_some());
        }
        if problem.rank() < known.first.rank() {
            known.first = problem;
        }
    }

    pub fn all(&self, kind: &Kind) -> impl Iterator<Item = &Object> {
        self.objects
            .range(ObjectId::new(kind.clone(), "", "")..)
            .map(|(_, (object, _))| object.as_ref())
            .take_while(move |object| object.id.kind == *kind)
    }

    /// The namespaces that the cluster's own objects mark as part of the platform, besides the system's.
    pub fn platform_namespaces(&self) -> BTreeSet<String> {
        const CONVERTER_NAMESPACE: &str = "spec.conversion.webhook.clientConfig.service.namespace";
        let mut namespaces = BTreeSet::new();
        for (object, _) in self.objects.values() {
            match object.id.kind {
                // Whatever holds a Lease is a controller.
                Kind::DaemonSet | Kind::Lease => namespaces.extend([object.namespace()]),
                Kind::Deployment | Kind::StatefulSet
                    if Workload(object).template().is_system_critical() =>
                {
                    namespaces.insert(object.namespace());
                }
                Kind::ApiService => namespaces.extend([object.text("spec.service.namespace")]),
                Kind::Crd => namespaces.extend([object.text(CONVERTER_NAMESPACE)]),
                Kind::ValidatingWebhooks | Kind::MutatingWebhooks => {
                    for webhook in object.items("webhooks") {
                        namespaces.insert(webhook.text("clientConfig.service.namespace"));
                    }
                }
                Kind::ClusterOperator => namespaces.extend(related_namespaces(object)),
                _ => {}
            }
        }
        namespaces.remove("");
        let named = namespaces.into_iter().map(str::to_owned);
        named.chain(self.marked_namespaces.clone()).collect()
    }
}

/// What an object says of its cluster's identity, if it is one that lives as long as the cluster does.
fn cluster_id(object: &Object) -> Option<&str> {
    let id = match (&object.id.kind, object.namespace(), object.name()) {
        (Kind::ClusterVersion, _, _) => object.text("spec.clusterID"),
        (Kind::Namespace, _, "kube-system") | (Kind::Service, "default", "kubernetes") => {
            object.text("metadata.uid")
        }
        _ => return None,
    };
    // A redacted id says nothing.
    let is_an_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_an_id.then_some(id)
}

pub fn last_line_time(log: &PodLog) -> Option<Time> {
    parse_time(log.tail.last()?.split(' ').next()?)
}
