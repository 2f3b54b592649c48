//! The table of what is always read from a live cluster, and in which order.

use crate::diagnose::{Cluster, Flavor, Topology, facts::machine::Host};
use crate::model::view::ServiceRef;
use crate::model::{
    Kind, Scope,
    sync_state::SyncState,
    view::{KUBERNETES, Operand, Webhook},
    wants::Want,
};
use itertools::Itertools;

pub const MACHINE_CONFIG_NAMESPACE: &str = "openshift-machine-config-operator";
pub const VERSION_NAMESPACE: &str = "openshift-cluster-version";
/// With fewer masters, an arbiter may be among the other nodes. A cluster that small is listed at once.
const MASTERS_THAT_STAND_ALONE: usize = 3;

/// Every kind that is ever read, besides custom resources. The shipped roles and the docs are tested against it.
#[cfg(test)]
pub fn kinds_read() -> impl Iterator<Item = &'static Kind> {
    Kind::KNOWN.iter().filter(|kind| {
        !matches!(
            kind,
            Kind::MachineConfig
                | Kind::Endpoints
                | Kind::ReplicaSet
                | Kind::ResourceQuota
                | Kind::VolumeClaim
                | Kind::AdmissionPolicy
        )
    })
}

/// Beyond this many, two watches of all Services are less work for the server than two for each.
const MAX_SERVICES: usize = 100;

const WEBHOOK_KINDS: [Kind; 2] = [Kind::ValidatingWebhooks, Kind::MutatingWebhooks];

pub fn scopes(cluster: &Cluster<'_>) -> Vec<(Scope, Want)> {
    let mut table = Table::default();
    table.add_nodes(cluster);
    table.add(
        Want::MASTERS,
        [Scope::all(Kind::ClusterOperator), KUBERNETES.slices()],
    );

    table.add_within(Want::CONTROL_PLANE, "kube-system", &[Kind::Lease]);
    table.add(Want::CONTROL_PLANE, admission(cluster));

    table.add_all(
        Want::PLATFORM,
        &[
            Kind::Csr,
            Kind::DisruptionBudget,
            Kind::ApiService,
            Kind::Crd,
            Kind::Namespace,
            Kind::ClusterRole,
            Kind::ClusterRoleBinding,
        ],
    );
    let events = |path, value| Scope::all(Kind::Event).with_field(path, value);
    table.add(
        Want::PLATFORM,
        [
            events("type", "Warning"),
            events("involvedObject.kind", "Node"),
        ],
    );
    for node in nodes_with_leases(cluster) {
        let lease = Scope::within(Kind::Lease, "kube-node-lease").named(node);
        table.add(Want::PLATFORM, [lease]);
    }

    if !cluster.is_flavor_open() {
        match cluster.flavor {
            Flavor::Kubernetes => table.add_kubernetes(cluster),
            Flavor::OpenShift => table.add_openshift(cluster),
        }
    }
    table.0
}

/// Every node's Lease would be too many to follow. These are the masters, and the machines that we read.
pub(super) fn nodes_with_leases<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = &'a str> {
    let masters = cluster.masters.iter().map(|node| node.name());
    masters
        .chain(cluster.hosts().iter().map(Host::name))
        .unique()
}

/// The list that holds an operand's static pods.
pub fn static_pods(cluster: &Cluster<'_>, operand: &Operand) -> Scope {
    match cluster.flavor {
        Flavor::OpenShift => Scope::within(Kind::Pod, operand.namespace),
        Flavor::Kubernetes => Operand::kubeadm_pods(),
    }
}

/// The webhooks, and the Services of those that block writes when they fail.
fn admission(cluster: &Cluster<'_>) -> Vec<Scope> {
    let blocking = Webhook::all(cluster.state).filter(|webhook| webhook.fails_closed());
    let mut scopes = Vec::from(WEBHOOK_KINDS.map(Scope::all));
    scopes.extend(services(blocking.filter_map(Webhook::service)));
    scopes
}

/// The lists that hold these Services and their endpoints.
pub(super) fn services<'a>(services: impl Iterator<Item = ServiceRef<'a>>) -> Vec<Scope> {
    let services: Vec<_> = services.sorted().dedup().collect();
    if services.len() > MAX_SERVICES {
        return [Kind::Service, Kind::EndpointSlice].map(Scope::all).into();
    }
    let lists = |service: ServiceRef<'_>| [service.itself(), service.slices()];
    services.into_iter().flat_map(lists).collect()
}

#[derive(Default)]
struct Table(Vec<(Scope, Want)>);

impl Table {
    fn add(&mut self, want: Want, scopes: impl IntoIterator<Item = Scope>) {
        self.0.extend(scopes.into_iter().map(|scope| (scope, want)));
    }

    fn add_all(&mut self, want: Want, kinds: &[Kind]) {
        self.add(want, kinds.iter().cloned().map(Scope::all));
    }

    fn add_within(&mut self, want: Want, namespace: &str, kinds: &[Kind]) {
        self.add(
            want,
            kinds
                .iter()
                .map(|kind| Scope::within(kind.clone(), namespace)),
        );
    }

    /// Hundreds of nodes are megabytes. Until all have come, the masters are asked for on their own.
    fn add_nodes(&mut self, cluster: &Cluster<'_>) {
        let all = Scope::all(Kind::Node);
        let state = cluster.state.source(&all).map(|source| source.state);
        if !matches!(state, None | Some(SyncState::Loading | SyncState::Failed)) {
            self.add(Want::MASTERS, [all]);
            return;
        }
        let masters = ["control-plane", "master"].map(|role| {
            all.clone()
                .with_label(&format!("node-role.kubernetes.io/{role}"), "")
        });
        let are_too_few = masters
            .iter()
            .all(|scope| cluster.state.has_answered(scope))
            && cluster.masters.len() < MASTERS_THAT_STAND_ALONE;
        self.add(Want::MASTERS, masters);
        let want = if are_too_few {
            Want::MASTERS
        } else {
            Want::CONTROL_PLANE
        };
        self.add(want, [all]);
    }

    fn add_kubernetes(&mut self, cluster: &Cluster<'_>) {
        self.add(Want::MASTERS, [Operand::kubeadm_pods()]);
        let events = want_for_events(cluster, &[Operand::kubeadm_pods()]);
        self.add_within(events, "kube-system", &[Kind::Event]);
    }

    fn add_openshift(&mut self, cluster: &Cluster<'_>) {
        self.add_all(
            Want::MASTERS,
            &[
                Kind::ClusterVersion,
                Kind::Infrastructure,
                Kind::MachineConfigPool,
            ],
        );
        self.add_all(Want::PLATFORM, Kind::CONFIGURATION);
        let config_map = |namespace, name| Scope::within(Kind::ConfigMap, namespace).named(name);
        self.add(
            Want::PLATFORM,
            [
                config_map("openshift-config-managed", "admin-gates"),
                config_map("openshift-config", "admin-acks"),
            ],
        );
        // Each check is rewritten every minute, and there is one for every node.
        self.add_within(
            Want::POLLED,
            "openshift-network-diagnostics",
            &[Kind::ConnectivityCheck],
        );
        if cluster.topology() == Topology::Managed {
            return;
        }

        let pods = Operand::ALL.map(|operand| Scope::within(Kind::Pod, operand.namespace));
        let events = want_for_events(cluster, &pods);
        self.add(Want::MASTERS, pods);
        for operand in Operand::ALL {
            let operator = operand.operator_namespace;
            self.add(Want::MASTERS, [Scope::all(operand.kind.clone())]);
            self.add_within(events, operand.namespace, &[Kind::Event]);
            self.add_within(events, operator, &[Kind::Event]);
            self.add_within(
                Want::CONTROL_PLANE,
                operator,
                &[Kind::Pod, Kind::Deployment, Kind::Lease],
            );
            self.add_within(
                Want::PLATFORM,
                operand.namespace,
                &[Kind::ConfigMap, Kind::Secret],
            );
            self.add_within(Want::PLATFORM, operator, &[Kind::Secret]);
        }
        self.add_within(
            Want::CONTROL_PLANE,
            Operand::SCHEDULER.namespace,
            &[Kind::Lease],
        );
        self.add_within(
            Want::PLATFORM,
            VERSION_NAMESPACE,
            &[Kind::Deployment, Kind::Pod],
        );
        self.add_within(
            Want::PLATFORM,
            MACHINE_CONFIG_NAMESPACE,
            &[Kind::Deployment],
        );
        self.add_within(Want::PLATFORM, "openshift-config-managed", &[Kind::Secret]);
    }
}

/// Events come from etcd itself, so they are slow. A critical verdict waits for them only if they could excuse a fault.
fn want_for_events(cluster: &Cluster<'_>, pods: &[Scope]) -> Want {
    let pods_are_in = pods.iter().all(|scope| cluster.state.has_answered(scope));
    if pods_are_in && may_be_restarting(cluster) {
        Want::MASTERS
    } else {
        Want::CONTROL_PLANE
    }
}

/// Whether a part of the control plane is away on a master that is up.
fn may_be_restarting(cluster: &Cluster<'_>) -> bool {
    let lacks_a_pod = |node: &str| {
        Operand::ALL
            .into_iter()
            .any(|operand| match cluster.static_pod(operand, node) {
                Some(pod) => !pod.is_ready(),
                None => cluster.static_pods(operand).next().is_some(),
            })
    };
    let mut masters = cluster.masters.iter().map(|node| node.name());
    let mut servers = cluster.servers().all.iter();
    masters.any(|node| !cluster.is_node_down(node) && lacks_a_pod(node))
        || servers.any(|server| server.is_away() && !cluster.is_node_down(server.name))
        || cluster.rollouts().iter().any(|rollout| !rollout.is_done())
}
