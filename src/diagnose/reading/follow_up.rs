//! What a live cluster is asked for besides the standing table, because of what the diagnosis has seen.

use super::standing::{self, MACHINE_CONFIG_NAMESPACE};
use crate::diagnose::{Area, Cluster, Finding, Flavor, Severity, cluster::RECENT};
use crate::model::{
    Kind, Scope, Span,
    log::LogId,
    sync_state::SourceId,
    view::{Crd, Lease, Operand, Pod, Webhook, Workload},
    wants::{LogWant, Want, Wants},
};

/// The namespaces of one extension in which its controllers are looked for.
const MAX_NAMESPACES: usize = 4;
/// The pods of one controller whose logs are read.
const MAX_PODS: usize = 2;

pub(super) fn add(wants: &mut Wants, cluster: &Cluster<'_>, findings: &[Finding]) {
    add_control_plane_logs(wants, cluster);
    add_for_late_leases(wants, cluster);
    add_services(wants, cluster);
    add_extensions(wants, cluster);
    add_node_metrics(wants, cluster);
    add_for_trouble(wants, cluster, findings);
    add_drain_log(wants, cluster);
    wants.add(
        cluster
            .draining_for_an_upgrade()
            .map(|node| Scope::pods_on(node.name())),
        Want::PLATFORM,
    );
}

/// What the rules themselves have asked for.
pub(super) fn add_for_findings(wants: &mut Wants, findings: &[Finding]) {
    for finding in findings {
        let is_urgent = finding.is_alarm() || finding.is_pending();
        let urgency = if is_urgent {
            LogWant::Urgent
        } else {
            LogWant::Routine
        };
        wants.add(finding.wants.iter().cloned(), Want::PLATFORM);
        wants.add_logs(finding.logs.iter().cloned(), urgency);
    }
}

/// Some faults, such as a full etcd, show nowhere else.
fn add_control_plane_logs(wants: &mut Wants, cluster: &Cluster<'_>) {
    for operand in [Operand::API_SERVER, Operand::ETCD] {
        for pod in cluster.static_pods(operand) {
            add_container_logs(wants, cluster, pod, operand.name);
        }
        for operator in Workload::within(cluster.state, operand.operator_namespace) {
            for pod in operator.pods(cluster.state) {
                add_container_logs(wants, cluster, pod, pod.main_container());
            }
        }
    }
}

/// A kubelet renews its Lease every ten seconds. It stops long before anything is marked as down.
fn add_for_late_leases(wants: &mut Wants, cluster: &Cluster<'_>) {
    let is_late = |name: &&str| {
        let lease = cluster.node_lease(name);
        lease
            .and_then(|lease| Lease(lease).renewed())
            .is_some_and(|renewed| cluster.age(renewed) > Span::seconds(15))
    };
    let late = standing::nodes_with_leases(cluster).filter(is_late);
    wants.late_nodes = late.map(str::to_owned).collect();
    // If all the masters are late, nothing can be written, and the servers' logs say why.
    if cluster.masters.iter().all(|node| is_late(&node.name())) {
        let servers = cluster
            .static_pods(Operand::API_SERVER)
            .filter(|pod| !cluster.is_node_down(pod.node()));
        wants.add_logs(
            servers.map(|pod| pod.log(Operand::API_SERVER.name, false)),
            LogWant::Urgent,
        );
    }
}

fn add_container_logs(wants: &mut Wants, cluster: &Cluster<'_>, pod: Pod<'_>, name: &str) {
    if !cluster.is_node_down(pod.node())
        && let Some(container) = pod.container(name)
    {
        wants.add_logs([pod.log(name, false)], LogWant::Routine);
        if container.exited_within(cluster.now, RECENT) {
            wants.add_logs([pod.log(name, true)], LogWant::Routine);
        }
    }
}

fn add_services(wants: &mut Wants, cluster: &Cluster<'_>) {
    let admission = Webhook::all(cluster.state).filter_map(Webhook::service);
    let conversion = cluster
        .state
        .all(&Kind::Crd)
        .filter_map(|crd| Crd(crd).conversion_service());
    wants.add(
        standing::services(admission.chain(conversion)),
        Want::PLATFORM,
    );
}

fn add_extensions(wants: &mut Wants, cluster: &Cluster<'_>) {
    for extension in cluster.extensions() {
        wants.add(extension.scopes(), Want::BULK);
        let has_unwell_resources = extension.unwell(cluster.state).next().is_some();
        if extension.group.ends_with(".openshift.io") && !has_unwell_resources {
            continue;
        }
        for namespace in extension.namespaces.iter().take(MAX_NAMESPACES) {
            let workloads = Workload::KINDS.map(|kind| Scope::within(kind, namespace));
            wants.add(workloads, Want::PLATFORM);
        }
        for controller in &extension.controllers {
            let workload = controller.workload;
            let namespace = workload.0.namespace();
            wants.add([Scope::within(Kind::Lease, namespace)], Want::POLLED);
            if extension.has_work_undone(cluster.state) || workload.available() < workload.wanted()
            {
                wants.add([Scope::within(Kind::Pod, namespace)], Want::PLATFORM);
                let ready = workload.pods(cluster.state).filter(|pod| pod.is_ready());
                for pod in ready.take(MAX_PODS) {
                    let log = pod.log(pod.main_container(), false);
                    wants.add_logs([log.clone()], urgent_at_first(cluster, log));
                }
            }
        }
    }
}

/// A controller logs its failure only some seconds after the change that it fails at.
fn urgent_at_first(cluster: &Cluster<'_>, log: LogId) -> LogWant {
    match cluster.state.sources().get(&SourceId::Log(log)) {
        Some(source) if cluster.clock - source.since > Span::minutes(1) => LogWant::Routine,
        _ => LogWant::Urgent,
    }
}

/// The masters' CPU and memory.
fn add_node_metrics(wants: &mut Wants, cluster: &Cluster<'_>) {
    let api = cluster
        .state
        .find(&Kind::ApiService, "", "v1beta1.metrics.k8s.io");
    if api.is_none_or(|api| api.condition_if_true("Available").is_none()) {
        return;
    }
    for label in [
        "node-role.kubernetes.io/control-plane",
        "node-role.kubernetes.io/master",
    ] {
        let mut values = cluster.masters.iter().map(|node| node.0.label(label));
        if let Some(Some(value)) = values.next()
            && values.all(|other| other == Some(value))
        {
            wants.add(
                [Scope::all(Kind::NodeMetrics).with_label(label, value)],
                Want::CHARTED,
            );
            return;
        }
    }
    // No label is common to all the masters.
    for master in &cluster.masters {
        wants.add(
            [Scope::all(Kind::NodeMetrics).named(master.name())],
            Want::CHARTED,
        );
    }
}

/// Big lists, which tell who changed something and who makes the load.
fn add_for_trouble(wants: &mut Wants, cluster: &Cluster<'_>, findings: &[Finding]) {
    let trouble = findings
        .iter()
        .filter(|finding| finding.severity > Severity::Info && finding.area() != Area::Client);
    for finding in trouble {
        let workloads = [Kind::DeploymentMetadata, Kind::DaemonSetMetadata];
        wants.add(workloads.map(Scope::all), Want::POLLED_SELDOM);
        let is_strain =
            finding.area() == Area::Overload || finding.rule.id == "apiserver.oom-killed";
        if is_strain && cluster.flavor == Flavor::OpenShift {
            wants.add([Scope::all(Kind::ApiRequestCount)], Want::POLLED_SELDOM);
        }
    }
}

/// Only the machine-config controller's log says what a drain waits for.
fn add_drain_log(wants: &mut Wants, cluster: &Cluster<'_>) {
    const CONTROLLER: &str = "machine-config-controller";
    let is_needed = cluster.unquiet_nodes().any(|node| {
        node.machine_config("desiredDrain").starts_with("drain") || node.update_failed()
    });
    if !is_needed {
        return;
    }
    let scope =
        Scope::within(Kind::Pod, MACHINE_CONFIG_NAMESPACE).with_label("k8s-app", CONTROLLER);
    let running = cluster
        .state
        .in_scope(&scope)
        .map(Pod)
        .filter(|pod| pod.is_running());
    wants.add_logs(
        running.map(|pod| pod.log(CONTROLLER, false)),
        LogWant::Routine,
    );
    wants.add([scope], Want::PLATFORM);
}

#[cfg(test)]
mod tests {
    use crate::{model::machine::Machine, testing::*};

    #[test]
    fn a_worker_whose_machine_is_read_is_missed_as_soon_as_a_master() {
        let late = |world: World| {
            let world = world.lease("kube-node-lease", "worker-0", "worker-0", 1);
            world.snapshot().diagnosis.wants.late_nodes
        };
        assert!(late(World::kubeadm()).is_empty());
        let worker = Machine {
            name: "worker-0".to_owned(),
            ..Master::kubeadm().machine()
        };
        let read = World::kubeadm().observe(Observation::Machine(worker.into()));
        assert_eq!(late(read), ["worker-0"]);
    }
}
