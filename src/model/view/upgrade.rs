//! ClusterVersion, MachineConfigPool and what else describes an upgrade.

use std::collections::BTreeSet;

use super::{Condition, Node, Operand, Pod, usage::allocatable};
use crate::model::{ClusterState, Json, Kind, Object, Time, parse_quantity};

#[derive(Clone, Copy, Debug)]
pub struct ClusterVersion<'a> {
    pub object: &'a Object,
}

/// One entry of a ClusterVersion's history.
#[derive(Clone, Copy, Debug)]
pub struct HistoryEntry<'a> {
    pub version: &'a str,
    pub is_completed: bool,
    pub started: Option<Time>,
    /// Also set on an entry that was abandoned.
    pub ended: Option<Time>,
}

/// An update that the update service offers, but advises against for this cluster.
pub struct RiskyUpdate<'a> {
    pub version: &'a str,
    pub risks: Vec<&'a str>,
}

impl<'a> ClusterVersion<'a> {
    pub fn of(state: &'a ClusterState) -> Option<Self> {
        let object = state.all(&Kind::ClusterVersion).next()?;
        Some(Self { object })
    }

    /// Newest first. The last entry is the installation.
    pub fn history(self) -> Vec<HistoryEntry<'a>> {
        let entries = self.object.items("status.history").iter();
        entries
            .map(|entry| HistoryEntry {
                version: entry.text("version"),
                is_completed: entry.text("state") == "Completed",
                started: entry.time("startedTime"),
                ended: entry.time("completionTime"),
            })
            .collect()
    }

    pub fn desired_version(self) -> &'a str {
        self.object.text("status.desired.version")
    }

    /// The objects that the cluster version operator has been told to leave alone.
    pub fn unmanaged(self) -> Vec<&'a str> {
        let overrides = self.object.items("spec.overrides").iter();
        let unmanaged = overrides.filter(|entry| entry.flag("unmanaged"));
        unmanaged.map(|entry| entry.text("name")).collect()
    }

    pub fn desires_multi_architecture(self) -> bool {
        self.object.text("status.desired.architecture") == "Multi"
    }

    pub fn is_progressing(self) -> bool {
        self.object.condition_if_true("Progressing").is_some()
    }

    pub fn failing(self) -> Option<Condition<'a>> {
        self.object.condition_if_true("Failing")
    }

    /// The version or image that was asked for, until the cluster version operator takes it up.
    pub fn requested_update(self) -> Option<&'a str> {
        ["version", "image"].into_iter().find_map(|field| {
            let requested = self.object.at("spec.desiredUpdate").text(field);
            let desired = self.object.at("status.desired").text(field);
            (!requested.is_empty() && requested != desired).then_some(requested)
        })
    }

    pub fn recommended_updates(self) -> impl Iterator<Item = &'a str> {
        self.object.texts_in("status.availableUpdates", "version")
    }

    pub fn risky_updates(self) -> Vec<RiskyUpdate<'a>> {
        let mut risky = Vec::new();
        for update in self.object.items("status.conditionalUpdates") {
            let recommended = update.item_with("conditions", "type", "Recommended");
            if !recommended.map(Condition).is_some_and(Condition::is_true) {
                let version = update.text("release.version");
                let risks = update.texts_in("risks", "name").collect();
                risky.push(RiskyUpdate { version, risks });
            }
        }
        risky
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MachineConfigPool<'a> {
    pub object: &'a Object,
}

impl<'a> MachineConfigPool<'a> {
    pub fn all(state: &'a ClusterState) -> impl Iterator<Item = Self> {
        let pools = state.all(&Kind::MachineConfigPool);
        pools.map(|object| Self { object })
    }

    pub fn name(self) -> &'a str {
        self.object.name()
    }

    pub fn is_paused(self) -> bool {
        self.object.flag("spec.paused")
    }

    pub fn selects(self, node: Node<'_>) -> bool {
        node.0.matches(self.object.at("spec.nodeSelector"))
    }

    /// The rendered MachineConfig that its nodes should run.
    pub fn configuration(self) -> &'a str {
        self.object.text("spec.configuration.name")
    }

    /// Its `Updated` condition, while that is false.
    pub fn outdated(self) -> Option<Condition<'a>> {
        self.object.condition_if_false("Updated")
    }

    pub fn degraded(self) -> Option<Condition<'a>> {
        let nodes = self.object.condition_if_true("NodeDegraded");
        nodes.or_else(|| self.object.condition_if_true("RenderDegraded"))
    }

    /// How many of its `nodes` are updated at a time.
    pub fn max_unavailable(self, nodes: usize) -> usize {
        let stated = self.object.at("spec.maxUnavailable");
        let share = |percent: usize| nodes * percent.min(100) / 100;
        let count = match stated.text("").strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(share),
            None => stated.as_u64().and_then(|count| count.try_into().ok()),
        };
        count.unwrap_or(1).max(1)
    }
}

/// The OpenShift release that a rendered MachineConfig was made for.
pub fn release_of<'a>(state: &'a ClusterState, machine_config: &str) -> Option<&'a str> {
    let rendered = state.find(&Kind::MachineConfig, "", machine_config)?;
    rendered.annotation("machineconfiguration.openshift.io/release-image-version")
}

/// Whether the machine-config daemon has asked for a drain that has not finished.
pub fn is_draining(node: Node<'_>) -> bool {
    let desired = node.machine_config("desiredDrain");
    desired.starts_with("drain") && desired != node.machine_config("lastAppliedDrain")
}

/// When the node was last tainted, which a cordon does.
pub fn tainted_at(node: Node<'_>) -> Option<Time> {
    let taints = node.0.items("spec.taints");
    taints.iter().find_map(|taint| taint.time("timeAdded"))
}

/// How much of a node's allocatable `resource` its NodeMetrics show in use, from 0 to 1.
pub fn share_in_use(node: Node<'_>, metrics: &Object, resource: &str) -> Option<f64> {
    let used = parse_quantity(metrics.at("usage").text(resource))?;
    Some(used / allocatable(node, resource)?)
}

/// Whether a ClusterOperator is part of the release, rather than one that an add-on made.
pub fn is_of_the_release(operator: &Object) -> bool {
    operator.keys("metadata.annotations").any(|key| {
        key.starts_with("include.release.openshift.io/")
            || key.starts_with("exclude.release.openshift.io/")
    })
}

#[derive(Clone, Copy, Debug)]
pub struct DisruptionBudget<'a> {
    pub object: &'a Object,
}

impl<'a> DisruptionBudget<'a> {
    pub fn all(state: &'a ClusterState) -> impl Iterator<Item = Self> {
        let budgets = state.all(&Kind::DisruptionBudget);
        budgets.map(|object| Self { object })
    }

    pub fn healthy_pods(self) -> i64 {
        self.object.int("status.currentHealthy").unwrap_or(0)
    }

    pub fn expected_pods(self) -> i64 {
        self.object.int("status.expectedPods").unwrap_or(0)
    }

    pub fn allowed_disruptions(self) -> i64 {
        self.object.int("status.disruptionsAllowed").unwrap_or(0)
    }

    pub fn allows_no_disruption(self) -> bool {
        self.allowed_disruptions() == 0 && self.expected_pods() > 0
    }

    /// Whether it allows none although every pod is healthy, so that waiting cannot help.
    pub fn is_too_strict(self) -> bool {
        self.allows_no_disruption() && self.healthy_pods() >= self.expected_pods()
    }

    /// Whether it would refuse to let `pod` be evicted now.
    pub fn holds(self, pod: Pod<'_>) -> bool {
        let policy = self.object.text("spec.unhealthyPodEvictionPolicy");
        let lets_it_go = !pod.is_ready() && policy == "AlwaysAllow";
        let runs = !pod.has_ended() && !pod.is_pending() && pod.0.deleted().is_none();
        self.allows_no_disruption() && self.covers(pod) && runs && !lets_it_go
    }

    /// OpenShift's guard budgets refuse to let a second master go while one is down.
    pub fn guards_the_control_plane(self) -> bool {
        let namespace = self.object.namespace();
        Operand::ALL
            .iter()
            .any(|operand| operand.namespace == namespace)
    }

    /// Whether a drain would have to evict `pod` past this budget. It leaves DaemonSet and static pods alone.
    pub fn covers(self, pod: Pod<'_>) -> bool {
        let stays = pod.is_owned_by("DaemonSet") || pod.is_owned_by("Node");
        !stays && self.selects(pod)
    }

    pub fn selects(self, pod: Pod<'_>) -> bool {
        pod.is_selected_by(self.object)
    }
}

/// An API that the next Kubernetes versions remove, and that was called in the last day.
pub struct RemovedApi<'a> {
    pub object: &'a Object,
    pub removed_in: &'a str,
    pub users: BTreeSet<&'a str>,
}

impl<'a> RemovedApi<'a> {
    pub fn in_use(state: &'a ClusterState) -> impl Iterator<Item = Self> {
        state.all(&Kind::ApiRequestCount).filter_map(|object| {
            let removed_in = object.text("status.removedInRelease");
            if removed_in.is_empty() || object.int("status.requestCount").unwrap_or(0) == 0 {
                return None;
            }
            let earlier = object.items_in("status.last24h", "byNode");
            let nodes = earlier.chain(object.items("status.currentHour.byNode"));
            let users = nodes.flat_map(|node| node.texts_in("byUser", "username"));
            Some(Self {
                object,
                removed_in,
                users: users.collect(),
            })
        })
    }
}

/// A question that an administrator must acknowledge before the next minor upgrade.
pub struct AdminGate<'a> {
    pub object: &'a Object,
    pub name: &'a str,
    pub description: &'a str,
}

impl<'a> AdminGate<'a> {
    /// Those that apply to `minor`, such as `4.18`, and have no answer.
    pub fn unacknowledged(state: &'a ClusterState, minor: &str) -> Vec<Self> {
        let Some(object) = state.find(&Kind::ConfigMap, "openshift-config-managed", "admin-gates")
        else {
            return Vec::new();
        };
        let acks = state.find(&Kind::ConfigMap, "openshift-config", "admin-acks");
        let is_acknowledged = |gate: &str| acks.is_some_and(|acks| acks.at("data")[gate] == "true");
        let prefix = format!("ack-{minor}-");
        object
            .entries("data")
            .filter(|(name, _)| name.starts_with(&prefix) && !is_acknowledged(name))
            .map(|(name, description)| Self {
                object,
                name,
                description: description.text(""),
            })
            .collect()
    }
}

/// When it backed etcd up, if it is a record of that: OpenShift's or k3s's own, or the pod of a job that says so.
pub fn etcd_backup_time(object: &Object) -> Option<Time> {
    let has_worked = match object.id.kind.name() {
        "EtcdBackup" => object.condition_if_true("BackupCompleted").is_some(),
        "ETCDSnapshotFile" => object.flag("status.readyToUse"),
        "Pod" if object.text("status.phase") == "Succeeded" => {
            let path = object.id.path();
            path.contains("etcd") && (path.contains("backup") || path.contains("snapshot"))
        }
        _ => false,
    };
    has_worked.then(|| object.time("status.creationTime").or(object.created()))?
}
