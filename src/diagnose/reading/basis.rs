//! The lists that a healthy verdict rests on.

use crate::{
    diagnose::{Cluster, Flavor, Topology, facts::flavor::holds_operators, reading::standing},
    model::{
        Kind, Scope,
        sync_state::SyncState,
        view::{NodeRow, Operand},
    },
};

/// Without these there is no verdict, whatever the reason.
pub fn essential(cluster: &Cluster<'_>) -> Vec<Scope> {
    let mut scopes = Vec::new();
    // A capture of an upgrade's own objects has no nodes, yet its operators vouch for the masters.
    if cluster.is_live() || cluster.cluster_version().is_none() {
        scopes.push(nodes(cluster));
    }
    // Some kinds of capture, such as a cluster-info dump, never hold operators.
    if cluster.is_live() || holds_operators(cluster.state) {
        scopes.push(Scope::all(Kind::ClusterOperator));
    }
    scopes
}

/// The verdict rests on these too, unless they are forbidden or were not captured.
pub fn supporting(cluster: &Cluster<'_>) -> Vec<Scope> {
    let mut scopes = vec![Scope::within(Kind::Lease, "kube-system")];
    if cluster.topology() != Topology::Managed {
        scopes.extend(Operand::ALL.map(|operand| static_pods(cluster, operand)));
        if cluster.flavor == Flavor::OpenShift {
            scopes.push(Scope::within(Kind::Lease, Operand::SCHEDULER.namespace));
        }
    }
    scopes.extend(standing::admission(cluster));
    scopes
}

/// The list that holds an operand's static pods.
pub fn static_pods(cluster: &Cluster<'_>, operand: &Operand) -> Scope {
    match cluster.flavor {
        Flavor::OpenShift => Scope::within(Kind::Pod, operand.namespace),
        Flavor::Kubernetes => Operand::kubeadm_pods(),
    }
}

/// While the Nodes are still on their way, their table vouches for them, if it shows every one in service.
fn nodes(cluster: &Cluster<'_>) -> Scope {
    let (whole, table) = (Scope::all(Kind::Node), Scope::all(Kind::NodeRow));
    let is_loading = cluster
        .state
        .source(&whole)
        .is_none_or(|source| source.state == SyncState::Loading);
    let rows = || cluster.state.all(&Kind::NodeRow);
    if is_loading && rows().next().is_some() && rows().all(|row| NodeRow(&row.json).is_in_service())
    {
        table
    } else {
        whole
    }
}
