//! The table of what is always read from a live cluster, and in which order.

use super::{
    Cluster, Flavor, Topology, servers,
    wants::{MACHINE_CONFIG_NAMESPACE, VERSION_NAMESPACE},
};
use crate::model::{Kind, Kind as K, Scope, knowledge::Knowledge, view::Operand, wants::Tier};

/// Fewer may have an arbiter among the other nodes, and a cluster that small is listed in no time.
const MASTERS_THAT_STAND_ALONE: usize = 3;

/// Every kind that is ever read, besides custom resources. The shipped roles and the docs are tested against it.
#[cfg(test)]
pub fn kinds_read() -> impl Iterator<Item = &'static Kind> {
    Kind::KNOWN.iter().filter(|kind| !matches!(kind, Kind::MachineConfig | Kind::Endpoints | Kind::DaemonSet))
}

pub fn scopes(cluster: &Cluster<'_>) -> Vec<(Scope, Tier)> {
    let mut table = Table::default();
    table.nodes(cluster);
    table.add(Tier::First, [Scope::all(K::ClusterOperator), servers::KUBERNETES.slices()]);
    table.within(Tier::Second, "kube-system", &[K::Lease]);
    table.within(Tier::Next, "", &[K::Csr, K::DisruptionBudget, K::ValidatingWebhooks, K::MutatingWebhooks]);
    table.within(Tier::Next, "", &[K::ApiService, K::Crd, K::Namespace, K::ClusterRole, K::ClusterRoleBinding]);
    let events = |path, value| Scope::all(K::Event).with_field(path, value);
    table.add(Tier::Next, [events("type", "Warning"), events("involvedObject.kind", "Node")]);
    let leases = cluster.masters.iter().map(|node| Scope::within(K::Lease, "kube-node-lease").named(node.name()));
    table.add(Tier::Next, leases);
    match cluster.flavor {
        _ if cluster.is_flavor_open() => {}
        Flavor::Kubernetes => {
            table.add(Tier::First, [Operand::kubeadm_pods()]);
            table.within(tier_of_events(cluster, [Operand::kubeadm_pods()]), "kube-system", &[K::Event]);
        }
        Flavor::OpenShift => table.openshift(cluster),
    }
    table.0
}

#[derive(Default)]
struct Table(Vec<(Scope, Tier)>);

impl Table {
    fn add(&mut self, tier: Tier, scopes: impl IntoIterator<Item = Scope>) {
        self.0.extend(scopes.into_iter().map(|scope| (scope, tier)));
    }

    fn within(&mut self, tier: Tier, namespace: &str, kinds: &[Kind]) {
        self.add(tier, kinds.iter().map(|kind| Scope::within(kind.clone(), namespace)));
    }

    /// Hundreds of nodes are megabytes, so the masters are asked for on their own until all have come.
    fn nodes(&mut self, cluster: &Cluster<'_>) {
        let all = Scope::all(K::Node);
        if cluster.state.source(&all).is_some_and(|source| source.knowledge != Knowledge::Unsynced) {
            return self.add(Tier::First, [all]);
        }
        let masters = ["control-plane", "master"]
            .map(|role| all.clone().with_label(&format!("node-role.kubernetes.io/{role}"), ""));
        let are_too_few = masters.iter().all(|scope| cluster.state.has_answered(scope))
            && cluster.masters.len() < MASTERS_THAT_STAND_ALONE;
        self.add(Tier::First, masters);
        self.add(if are_too_few { Tier::First } else { Tier::Second }, [all]);
    }

    fn openshift(&mut self, cluster: &Cluster<'_>) {
        self.within(Tier::First, "", &[K::ClusterVersion, K::Infrastructure, K::MachineConfigPool]);
        self.within(Tier::Next, "", Kind::CONFIGURATION);
        let map = |namespace, name| Scope::within(K::ConfigMap, namespace).named(name);
        self.add(Tier::Next, [map("openshift-config-managed", "admin-gates"), map("openshift-config", "admin-acks")]);
        if cluster.topology() == Topology::Managed {
            return;
        }
        let events = tier_of_events(cluster, Operand::ALL.map(|operand| Scope::within(K::Pod, operand.namespace)));
        for operand in Operand::ALL {
            self.add(Tier::First, [Scope::all(operand.kind.clone()), Scope::within(K::Pod, operand.namespace)]);
            self.add(events, [operand.namespace, operand.operator_namespace].map(|own| Scope::within(K::Event, own)));
            self.within(Tier::Second, operand.operator_namespace, &[K::Pod, K::Deployment, K::Lease]);
            self.within(Tier::Next, operand.namespace, &[K::ConfigMap, K::Secret]);
            self.within(Tier::Next, operand.operator_namespace, &[K::Secret]);
        }
        self.within(Tier::Next, VERSION_NAMESPACE, &[K::Deployment, K::Pod]);
        self.within(Tier::Next, MACHINE_CONFIG_NAMESPACE, &[K::Deployment]);
        self.within(Tier::Next, "openshift-config-managed", &[K::Secret]);
        self.within(Tier::Next, Operand::SCHEDULER.namespace, &[K::Lease]);
    }
}

/// Events come from etcd itself, so they are slow. All that they can excuse is a restart on a node that is up.
fn tier_of_events<const N: usize>(cluster: &Cluster<'_>, pods: [Scope; N]) -> Tier {
    let is_up = |node: &&str| !cluster.is_node_down(node);
    let lacks_a_pod = |node: &str| {
        Operand::ALL.into_iter().any(|operand| match cluster.static_pod(operand, node) {
            Some(pod) => !pod.is_ready(),
            None => cluster.static_pods(operand).next().is_some(),
        })
    };
    let may_be_restarting = || {
        cluster.masters.iter().map(|node| node.name()).filter(is_up).any(lacks_a_pod)
            || cluster.servers().all.iter().any(|server| server.is_away() && is_up(&server.name))
            || cluster.rollouts().iter().any(|rollout| !rollout.is_done())
    };
    let pods_are_in = pods.iter().all(|scope| cluster.state.has_answered(scope));
    if pods_are_in && may_be_restarting() { Tier::First } else { Tier::Second }
}
