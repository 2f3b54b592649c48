use std::net::IpAddr;

use super::Condition;
use crate::model::{
    Json, Object, Time, address::is_in_range, body::NodeFacts, parse_quantity, parse_time,
};

#[derive(Clone, Copy, Debug)]
pub struct Node<'a>(pub &'a Object);

impl<'a> Node<'a> {
    fn facts(self) -> NodeFacts {
        let has_role = |label| self.0.label(label).is_some();
        let is_bad = |condition: Condition<'_>| condition.is_good() == Some(false);
        *self.0.body().node.get_or_init(|| NodeFacts {
            is_master: has_role("node-role.kubernetes.io/control-plane")
                || has_role("node-role.kubernetes.io/master"),
            is_quiet: !(self.0.conditions().any(is_bad)
                || self.is_updating()
                || self.update_failed()),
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
        self.0.condition_unless_true("Ready")
    }

    /// Whether it has not been Ready since it was registered.
    pub fn is_joining(self) -> bool {
        let since = self.not_ready().and_then(Condition::since);
        let times = since.zip(self.0.created());
        times.is_some_and(|(since, created)| (since - created).num_seconds() < 10)
    }

    /// When its kubelet last wrote its status.
    pub fn last_heartbeat(self) -> Option<Time> {
        let heartbeats = self.0.texts_in("status.conditions", "lastHeartbeatTime");
        heartbeats.filter_map(parse_time).max()
    }

    pub fn ready_since(self) -> Option<Time> {
        self.0.condition_if_true("Ready")?.since()
    }

    pub fn pressures(self) -> impl Iterator<Item = Condition<'a>> {
        let holding = self.0.conditions().filter(|condition| condition.is_true());
        holding.filter(|condition| condition.name().ends_with("Pressure"))
    }

    pub fn is_cordoned(self) -> bool {
        self.0.flag("spec.unschedulable")
    }

    pub fn cordoned_at(self) -> Option<Time> {
        let mut taints = self.0.items("spec.taints").iter();
        let cordon = taints.find(|taint| taint.text("key").ends_with("/unschedulable"))?;
        cordon.time("timeAdded")
    }

    pub fn addresses(self) -> impl Iterator<Item = &'a str> {
        let entries = self.0.items("status.addresses").iter();
        let internal = entries.filter(|entry| entry.text("type") == "InternalIP");
        internal.map(|entry| entry.text("address"))
    }

    pub fn has_address(self, host: &str) -> bool {
        let mut addresses = self.0.texts_in("status.addresses", "address");
        self.name() == host || addresses.any(|address| address == host)
    }

    /// Whether `ip` is in the range that this node's pods get their addresses from.
    pub fn has_pod_address(self, ip: IpAddr) -> bool {
        // OVN-Kubernetes leaves podCIDR empty, and states the ranges inside the JSON of an annotation.
        let annotation = self.0.annotation("k8s.ovn.org/node-subnets");
        let mut annotated = annotation.unwrap_or_default().split('"');
        let is_in = |range| is_in_range(ip, range);
        self.0.texts("spec.podCIDRs").any(is_in)
            || is_in(self.0.text("spec.podCIDR"))
            || annotated.any(is_in)
    }

    /// `label` is `key=value`.
    pub fn has_label(self, label: &str) -> bool {
        label
            .split_once('=')
            .is_some_and(|(key, value)| self.0.label(key) == Some(value))
    }

    pub fn has_taint_under(self, prefix: &str) -> bool {
        let mut keys = self.0.texts_in("spec.taints", "key");
        keys.any(|key| key.starts_with(prefix))
    }

    pub fn memory(self) -> Option<f64> {
        parse_quantity(self.0.text("status.capacity.memory"))
    }

    /// A field of `status.nodeInfo`. One that is not set is empty in JSON, and missing in protobuf.
    pub fn info(self, field: &str) -> Option<&'a str> {
        Some(self.0.at("status.nodeInfo").text(field)).filter(|value| !value.is_empty())
    }

    pub fn os_image(self) -> &'a str {
        self.0.text("status.nodeInfo.osImage")
    }

    /// Whether the key of any label or annotation starts with `prefix`.
    pub fn has_key_under(self, prefix: &str) -> bool {
        let has_one = |map| self.0.keys(map).any(|key| key.starts_with(prefix));
        has_one("metadata.labels") || has_one("metadata.annotations")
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
        let mut effects = self.0.texts_in("spec.taints", "effect");
        let repels = effects.any(|effect| effect.starts_with("No"));
        self.not_ready().is_none() && !self.is_cordoned() && !repels
    }

    /// One of the machine-config daemon's annotations, such as `state` or `currentConfig`.
    pub fn machine_config(self, key: &str) -> &'a str {
        let key = format!("machineconfiguration.openshift.io/{key}");
        self.0.annotation(&key).unwrap_or_default()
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
