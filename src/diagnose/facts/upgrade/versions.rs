//! The versions of the control plane's components and of the kubelets, on plain Kubernetes.

use crate::{
    diagnose::facts::inventory::Inventory,
    model::view::{Operand, Version},
};

const KUBELET: &str = "kubelet";

pub const COMPONENTS: [&Operand; 3] = [
    Operand::API_SERVER,
    Operand::CONTROLLER_MANAGER,
    Operand::SCHEDULER,
];

pub struct NodeVersions<'a> {
    pub node: &'a str,
    is_master: bool,
    /// In the order of `COMPONENTS`.
    pub components: [Option<Version>; 3],
    pub kubelet: Option<Version>,
}

impl NodeVersions<'_> {
    pub fn oldest(&self) -> Option<Version> {
        self.named().filter_map(|(_, version)| version).min()
    }

    /// Each of `COMPONENTS`, and then the kubelet.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, Option<Version>)> + use<> {
        let names = COMPONENTS.map(|operand| operand.name);
        names
            .into_iter()
            .zip(self.components)
            .chain([(KUBELET, self.kubelet)])
    }
}

/// Masters first.
pub fn by_node<'a>(cluster: &Inventory<'a>) -> Vec<NodeVersions<'a>> {
    let running = COMPONENTS.map(|operand| cluster.component_versions(operand).collect::<Vec<_>>());
    let nodes = cluster.masters.iter().copied().chain(
        cluster
            .nodes()
            .filter(|node| !cluster.is_master(node.name())),
    );
    let versions = nodes.map(|node| NodeVersions {
        node: node.name(),
        is_master: cluster.is_master(node.name()),
        components: running.each_ref().map(|pods| {
            pods.iter()
                .find(|(pod, _)| pod.node() == node.name())
                .map(|(_, version)| *version)
        }),
        kubelet: Version::parse(node.kubelet_version()),
    });
    versions.collect()
}

/// A component or a kubelet that is outside the supported skew.
pub struct Skew<'a> {
    pub node: &'a str,
    pub component: &'static str,
    pub version: Version,
    /// The API server's version that it is too new or too old for.
    pub server: Version,
}

/// By how many minor versions a kubelet or kube-proxy may be older than an API server of this one.
pub fn kubelet_may_lag(minor: u32) -> u32 {
    if minor >= 28 { 3 } else { 2 }
}

pub fn skews<'a>(nodes: &[NodeVersions<'a>]) -> Vec<Skew<'a>> {
    let servers = || nodes.iter().filter_map(|node| node.components[0]);
    let (Some(oldest), Some(newest)) = (servers().min(), servers().max()) else {
        return Vec::new();
    };

    let mut skews = Vec::new();
    for node in nodes {
        // kubeadm upgrades one master at a time, and each one's components use the API server beside them.
        // A master's pods are gone for a moment when its kubelet restarts, and its server's version is then unknown.
        let ceiling = node.components[0].or((!node.is_master).then_some(oldest));
        for (component, version) in node.named() {
            let Some(version) = version else { continue };
            let may_lag = if component == KUBELET {
                kubelet_may_lag(newest.minor)
            } else {
                1
            };
            let server = if let Some(ceiling) = ceiling.filter(|own| version.minor > own.minor) {
                ceiling
            } else if version.minor + may_lag < newest.minor {
                newest
            } else {
                continue;
            };
            skews.push(Skew {
                node: node.node,
                component,
                version,
                server,
            });
        }
    }
    skews
}

/// The newest version that anything runs within the supported skew, how many components and kubelets run it, and
/// how many there are.
pub fn progress(nodes: &[NodeVersions<'_>]) -> Option<(Version, usize, usize)> {
    let skews = skews(nodes);
    let all = || {
        nodes
            .iter()
            .flat_map(NodeVersions::named)
            .filter_map(|(_, version)| version)
    };
    let is_too_new = |version: &Version| {
        skews
            .iter()
            .any(|skew| skew.version == *version && skew.version > skew.server)
    };
    let newest = all().filter(|version| !is_too_new(version)).max()?;
    Some((
        newest,
        all().filter(|version| *version == newest).count(),
        all().count(),
    ))
}

/// As their pods' images say, or else as `/version` does.
pub fn of_api_servers(cluster: &Inventory<'_>, nodes: &[NodeVersions<'_>]) -> Vec<Version> {
    let from_pods: Vec<_> = nodes.iter().filter_map(|node| node.components[0]).collect();
    if from_pods.is_empty() {
        return cluster
            .state
            .server_version()
            .and_then(Version::parse)
            .into_iter()
            .collect();
    }
    from_pods
}
