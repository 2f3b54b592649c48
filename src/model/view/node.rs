use std::net::IpAddr;

use ipnet::IpNet;

use super::Condition;
use crate::model::{Json, Object, Time, cache::NodeFacts, parse_quantity};

#[derive(Clone, Copy, Debug)]
pub struct Node<'a>(pub &'a Object);

impl<'a> Node<'a> {
    fn facts(self) -> NodeFacts {
        let has_role = |label| self.0.label(label).is_some();
        *self.0.cache.node.get_or_init(|| NodeFacts {
            is_master: has_role("node-role.kubernetes.io/control-plane")
                || has_role("node-role.kubernetes.io/master"),
            is_quiet: self
                .0
                .conditions()
                .all(|condition| condition.is_good() != Some(false))
                && !self.is_updating()
                && !self.update_failed(),
            last_transition: self.0.conditions().filter_map(Condition::since).max(),
        })
    }

    /// Whether no condition is bad, and no update is under way or has failed.
    pub fn is_quiet(self) -> bool {
        self.facts().is_quiet
    }

    pub fn is_quiet_since(self, time: Time) -> bool {
        self.is_quiet() && self.facts().last_transition.is_none_or(|last| last <= time)
    }

    pub fn name(self) -> &'a str {
        self.0.name()
    }

    pub fn is_master(self) -> bool {
        self.facts().is_master
    }

    /// A node that runs an etcd member, but no API server.
    pub fn is_arbiter(self) -> bool {
        self.0.label("node-role.kubernetes.io/arbiter").is_some() && !self.is_master()
    }

    pub fn not_ready(self) -> Option<Condition<'a>> {
        self.0.condition("Ready").filter(|ready| !ready.is_true())
    }

    /// Whether it has not been Ready since it was registered.
    pub fn is_joining(self) -> bool {
        let since = self.not_ready().and_then(Condition::since);
        since
            .zip(self.0.created())
            .is_some_and(|(since, created)| (since - created).num_seconds() < 10)
    }

    /// When its kubelet last wrote its status.
    pub fn last_heartbeat(self) -> Option<Time> {
        let conditions = self.0.items("status.conditions").iter();
        conditions
            .filter_map(|condition| condition.time("lastHeartbeatTime"))
            .max()
    }

    pub fn ready_since(self) -> Option<Time> {
        self.0.condition_if_true("Ready")?.since()
    }

    pub fn pressures(self) -> impl Iterator<Item = Condition<'a>> {
        self.0
            .conditions()
            .filter(|condition| condition.name().ends_with("Pressure") && condition.is_true())
    }

    pub fn is_cordoned(self) -> bool {
        self.0.flag("spec.unschedulable")
    }

    pub fn cordoned_at(self) -> Option<Time> {
        let mut taints = self.0.items("spec.taints").iter();
        taints
            .find(|taint| taint.text("key").ends_with("/unschedulable"))?
            .time("timeAdded")
    }

    pub fn addresses(self) -> impl Iterator<Item = &'a str> {
        let internal = self
            .0
            .items("status.addresses")
            .iter()
            .filter(|entry| entry.text("type") == "InternalIP");
        internal.map(|entry| entry.text("address"))
    }

    pub fn has_address(self, host: &str) -> bool {
        self.name() == host
            || self
                .0
                .items("status.addresses")
                .iter()
                .any(|entry| entry.text("address") == host)
    }

    /// Whether `ip` is in the range that this node's pods get their addresses from.
    pub fn has_pod_address(self, ip: IpAddr) -> bool {
        // OVN-Kubernetes leaves podCIDR empty, and states the ranges inside the JSON of an annotation.
        let annotated = self
            .0
            .annotation("k8s.ovn.org/node-subnets")
            .unwrap_or_default()
            .split('"');
        let ranges = self
            .0
            .texts("spec.podCIDRs")
            .chain([self.0.text("spec.podCIDR")])
            .chain(annotated);
        ranges
            .filter_map(|range| range.parse::<IpNet>().ok())
            .any(|range| range.contains(&ip))
    }

    /// `label` is `key=value`.
    pub fn has_label(self, label: &str) -> bool {
        label
            .split_once('=')
            .is_some_and(|(key, value)| self.0.label(key) == Some(value))
    }

    pub fn has_taint_under(self, prefix: &str) -> bool {
        self.0
            .items("spec.taints")
            .iter()
            .any(|taint| taint.text("key").starts_with(prefix))
    }

    pub fn memory(self) -> Option<f64> {
        parse_quantity(self.0.text("status.capacity.memory"))
    }

    /// A field of `status.nodeInfo`.
    pub fn info(self, field: &str) -> Option<&'a str> {
        self.0.at("status.nodeInfo").at(field).as_str()
    }

    pub fn os_image(self) -> &'a str {
        self.0.text("status.nodeInfo.osImage")
    }

    /// Whether the key of any label or annotation starts with `prefix`.
    pub fn has_key_under(self, prefix: &str) -> bool {
        let mut keys = self
            .0
            .entries("metadata.labels")
            .chain(self.0.entries("metadata.annotations"));
        keys.any(|(key, _)| key.starts_with(prefix))
    }

    pub fn kubelet_version(self) -> &'a str {
        self.0.text("status.nodeInfo.kubeletVersion")
    }

    /// The group of nodes that a cloud upgrades together.
    pub fn pool(self) -> Option<&'a str> {
        let labels = [
            "eks.amazonaws.com/nodegroup",
            "cloud.google.com/gke-nodepool",
            "kubernetes.azure.com/agentpool",
            "karpenter.sh/nodepool",
            "kops.k8s.io/instancegroup",
        ];
        labels.into_iter().find_map(|label| self.0.label(label))
    }

    /// Whether a pod that tolerates nothing may be scheduled on it.
    pub fn takes_any_pod(self) -> bool {
        let mut taints = self.0.items("spec.taints").iter();
        self.not_ready().is_none()
            && !self.is_cordoned()
            && taints.all(|taint| !taint.text("effect").starts_with("No"))
    }

    /// One of the machine-config daemon's annotations, such as `state` or `currentConfig`.
    pub fn machine_config(self, key: &str) -> &'a str {
        self.0
            .annotation(&format!("machineconfiguration.openshift.io/{key}"))
            .unwrap_or_default()
    }

    /// Whether the machine-config operator is draining, updating or rebooting this node.
    pub fn is_updating(self) -> bool {
        let draining = self.machine_config("desiredDrain").starts_with("drain");
        (self.machine_config("currentConfig") != self.machine_config("desiredConfig") || draining)
            && !self.update_failed()
    }

    pub fn update_failed(self) -> bool {
        matches!(self.machine_config("state"), "Degraded" | "Unreconcilable")
    }
}
