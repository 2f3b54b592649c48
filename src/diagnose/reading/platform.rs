//! What the map needs to know of the platform beyond the control plane. Only kube-system's workloads are always read.
//! The rest follows symptoms, and never the chosen root, or roots would flap.

use std::collections::BTreeSet;

use crate::diagnose::{
    Cluster, Finding, Flavor,
    cluster::RECENT,
    facts::duty::{Duty, is_system_namespace},
};
use crate::model::{
    Kind, Scope,
    complaint::{Mode, Target},
    view::{Event, Workload},
    wants::{Want, Wants},
};

/// However much is wrong, the workloads and pods of only so many namespaces are read.
const MAX_NAMESPACES: usize = 16;

pub(super) fn add(wants: &mut Wants, cluster: &Cluster<'_>, findings: &[Finding]) {
    wants.add(
        [Kind::Deployment, Kind::DaemonSet].map(|kind| Scope::within(kind, "kube-system")),
        Want::PLATFORM,
    );
    // Static pods, such as kube-vip or a KMS plugin, have no workload that would tell of them.
    if cluster.flavor == Flavor::Kubernetes {
        let on_masters = cluster.masters.iter().map(|node| {
            Scope::within(Kind::Pod, "kube-system").with_field("spec.nodeName", node.name())
        });
        wants.add(on_masters, Want::PLATFORM);
    }
    let is_sick = findings.iter().any(Finding::is_alarm);
    for namespace in troubled_namespaces(cluster, is_sick) {
        let kinds = [
            Kind::Deployment,
            Kind::DaemonSet,
            Kind::StatefulSet,
            Kind::Pod,
        ];
        wants.add(
            kinds.map(|kind| Scope::within(kind, &namespace)),
            Want::PLATFORM,
        );
    }
    for workload in cluster.failing_workloads().iter().take(MAX_NAMESPACES) {
        let namespace = &workload.id.namespace;
        wants.add([Scope::within(Kind::Pod, namespace)], Want::PLATFORM);
        if is_sick {
            wants.add(
                [Kind::Service, Kind::NetworkPolicy].map(|kind| Scope::within(kind, namespace)),
                Want::POLLED,
            );
        }
    }
    if is_sick {
        add_for_suspects(wants, cluster);
    }
}

/// The most telling first.
fn troubled_namespaces(cluster: &Cluster<'_>, is_sick: bool) -> Vec<String> {
    let warnings = cluster
        .events_within(RECENT)
        .filter(|event| tells_of_a_workload(*event) && is_on_the_platform(*event));
    let warned: BTreeSet<_> = warnings
        .map(|event| event.object.namespace().to_owned())
        .collect();
    let unwell = cluster
        .operators()
        .iter()
        .filter(|operator| is_sick && !operator.is_well());
    let mut namespaces: Vec<_> = warned.into_iter().collect();
    for namespace in unwell.flat_map(|operator| cluster.namespaces_of(operator.name())) {
        if !namespaces.contains(&namespace) {
            namespaces.push(namespace);
        }
    }
    namespaces.truncate(MAX_NAMESPACES);
    namespaces
}

fn tells_of_a_workload(event: Event<'_>) -> bool {
    let kinds = [
        Kind::Pod,
        Kind::ReplicaSet,
        Kind::DaemonSet,
        Kind::StatefulSet,
    ];
    event.is_warning() && kinds.iter().any(|kind| kind.name() == event.about("kind"))
}

/// A pod's priority class is not in its events, so outside the system namespaces names have to do.
fn is_on_the_platform(event: Event<'_>) -> bool {
    let namespace = event.object.namespace();
    is_system_namespace(namespace)
        || namespace.ends_with("-system")
        || Duty::named_in(event.about("name")).is_some()
}

/// What it takes to place the addresses that witnesses name, and to find what lies on the way to them.
fn add_for_suspects(wants: &mut Wants, cluster: &Cluster<'_>) {
    let complaints: Vec<_> = cluster
        .witnesses()
        .iter()
        .flat_map(|witness| &witness.quote.complaints)
        .collect();
    if complaints.iter().any(|complaint| {
        complaint.target == Target::Api
            && matches!(complaint.mode, Mode::Throttled | Mode::TimedOut)
    }) {
        wants.add([Scope::all(Kind::FlowSchema)], Want::POLLED);
    }
    let is_about_the_network = complaints.iter().any(|complaint| {
        complaint.mode.is_about_the_network()
            || matches!(
                complaint.target,
                Target::Resolver(_) | Target::Tunnel | Target::NetworkPlugin
            )
    });
    if !is_about_the_network {
        return;
    }
    let namespace = match cluster.flavor {
        Flavor::OpenShift => "openshift-dns",
        Flavor::Kubernetes => "kube-system",
    };
    wants.add([Scope::within(Kind::Pod, namespace)], Want::PLATFORM);
    wants.add(
        [Kind::Service, Kind::NetworkPolicy].map(|kind| Scope::within(kind, namespace)),
        Want::POLLED,
    );
    if Workload::all(cluster.state)
        .any(|workload| Duty::of(&workload.0.id, workload.template()) == Some(Duty::Tunnel))
    {
        wants.add([Scope::within(Kind::Pod, "kube-system")], Want::PLATFORM);
    }
}
