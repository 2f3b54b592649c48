//! The steps that matter where no cluster operator answers for them.

use itertools::Itertools;

use super::Survey;
use crate::{
    diagnose::{Cluster, Evidence, upgrade::versions},
    model::{
        Kind, ObjectId, Scope,
        view::{Operand, Version, Workload},
    },
};

const SYSTEM: &str = "kube-system";

pub fn leader(cluster: &Cluster<'_>, operand: &'static Operand) -> Survey {
    let pods = || cluster.static_pods(operand);
    let (ready, all) = (pods().filter(|pod| pod.is_ready()).count(), pods().count());
    let ready = format!("{ready} of {all} pods are ready");
    let survey = match (cluster.state.find(&Kind::Lease, SYSTEM, operand.name), all) {
        (Some(lease), _) if cluster.is_live() && !cluster.overdue(lease).is_zero() => {
            Survey::unknown("its Lease has run out, and no other copy has taken it yet")
        }
        (Some(_), 0) => Survey::ok("a leader renews its Lease"),
        (Some(_), _) => Survey::ok(format!("a leader renews its Lease; {ready}")),
        (None, 0) => Survey::not_applicable(
            "it has no pod and no leader election, as on a single k3s server",
        ),
        (None, _) => Survey::ok(format!("{ready}, without leader election")),
    };
    survey
        .conditions("Ready", pods().map(|pod| pod.0))
        .rests_on(cluster, &Scope::within(Kind::Lease, SYSTEM))
}

/// Every distribution labels it so, whichever server it runs.
fn dns_workloads<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = Workload<'a>> {
    Workload::within(cluster.state, SYSTEM).filter(|workload| {
        workload.0.label("k8s-app") == Some("kube-dns") || workload.0.name() == "coredns"
    })
}

pub fn is_cluster_dns(cluster: &Cluster<'_>, id: &ObjectId) -> bool {
    &*id.namespace == SYSTEM
        && dns_workloads(cluster).any(|workload| {
            workload.0.id == *id || workload.pods(cluster.state).any(|pod| pod.0.id == *id)
        })
}

pub fn dns(cluster: &Cluster<'_>) -> Survey {
    let survey = match dns_workloads(cluster).max_by_key(|workload| workload.available()) {
        None => Survey::unknown("kube-system has no Deployment labelled k8s-app=kube-dns"),
        Some(workload) if workload.is_down() => {
            Survey::unknown(format!("{} has no available pod", workload.0.name()))
        }
        Some(workload) => Survey::ok(format!("{} has {}", workload.0.name(), workload.replicas())),
    };
    survey
        .evidence(
            dns_workloads(cluster).map(|workload| Evidence::fact(workload.0, workload.replicas())),
        )
        .rests_on(cluster, &Scope::within(Kind::Deployment, SYSTEM))
}

pub fn pod_network(cluster: &Cluster<'_>) -> Survey {
    let masters = cluster.masters.iter().map(|node| node.0);
    Survey::ok("no node or event reports a lasting network fault")
        .conditions("NetworkUnavailable", masters)
        .rests_on_events(cluster)
        .rests_on(cluster, &Scope::all(Kind::Node))
}

pub fn versions(cluster: &Cluster<'_>) -> Survey {
    let nodes = versions::by_node(cluster);
    let servers = range(versions::of_api_servers(cluster, &nodes));
    let kubelets = range(nodes.iter().filter_map(|node| node.kubelet).collect());
    let survey = match (servers, kubelets) {
        (Some(servers), Some(kubelets)) => {
            Survey::ok(format!("API servers {servers}, kubelets {kubelets}"))
        }
        (None, Some(kubelets)) => Survey::unknown(format!(
            "kubelets {kubelets}; the API server's version is not known"
        )),
        (_, None) => Survey::unknown("no kubelet's version is known"),
    };
    survey.rests_on(cluster, &Scope::all(Kind::Node))
}

/// `1.31.4`, or `1.30.2 to 1.31.4`.
fn range(versions: Vec<Version>) -> Option<String> {
    let ends = [versions.iter().min()?, versions.iter().max()?];
    Some(ends.iter().dedup().join(" to "))
}
