//! The steps that hold whatever the fault: what victims share, how twins differ, and what is left before HEALTHY.

use crate::testing::*;

const UNKNOWN_TROUBLE: &str = "Error: the licence daemon will not vouch for this host";

fn crash_looping(world: World, path: &str, last_line: &str) -> World {
    world
        .workload(path)
        .workload_down(
            path,
            "CrashLoopBackOff",
            "Back-off restarting failed container",
        )
        .write_log(&format!("{path}-1"), "main", true, last_line, 1, 1)
}

#[test]
fn programs_that_fail_in_the_same_unknown_words_are_one_incident() {
    let diagnosed = World::kubeadm()
        .crash(API_SERVER, "master-0", UNKNOWN_TROUBLE)
        .crash(SCHEDULER, "master-1", UNKNOWN_TROUBLE)
        .assert_root("apiserver.crash-loop", "master-0");
    assert!(diagnosed.first().summary.contains("licence daemon"));
}

#[test]
fn workloads_that_fail_together_on_one_node_make_it_suspect() {
    let victims = [
        ("kube-system/cluster-autoscaler", "Error: bad luck"),
        ("kube-system/metrics-server", "Error: no way"),
        ("kube-system/snapshot-controller", "Error: not today"),
    ];
    let failing = |count: usize| {
        let victims = victims.iter().take(count);
        victims.fold(World::kubeadm(), |world, (path, line)| {
            crash_looping(world, path, line)
        })
    };
    failing(3)
        .assert_root("node.suspected", "worker-0")
        .assert_confidence(Confidence::Likely);
    failing(2).diagnosed().assert_none("node.suspected");
}

#[test]
fn what_only_the_sick_master_has_is_said() {
    let mut world = World::kubeadm();
    for (node, kernel) in [
        ("master-0", "6.1.0"),
        ("master-1", "6.1.0"),
        ("master-2", "6.8.0"),
    ] {
        world = world.patch(
            Kind::Node,
            node,
            json!({"status": {"nodeInfo": {"kernelVersion": kernel}}}),
        );
    }
    world
        .node_down("master-2", 10)
        .assert_root("node.not-ready", "master-2")
        .assert_evidence("the kernel has version 6.8.0, and the other masters' has 6.1.0");
}

#[test]
fn an_unknown_error_that_etcd_keeps_logging_is_not_healthy() {
    let line = r#"{"level":"error","msg":"failed to purge snap file","error":"something new"}"#;
    World::kubeadm()
        .log(ETCD, "master-1", line, 60)
        .assert_root("etcd.error-repeats", "something new");
    World::kubeadm()
        .log(ETCD, "master-1", line, 12)
        .assert_quiet();
}

#[test]
fn an_api_server_logs_errors_for_its_clients_so_they_are_only_noted() {
    let line = "E0601 11:59:00.0 1 a.go:1] could not do as a client asked";
    let diagnosed = World::kubeadm()
        .log(API_SERVER, "master-1", line, 60)
        .assert_healthy();
    assert!(diagnosed.has("apiserver.error-repeats"));
}

#[test]
fn a_warning_that_keeps_coming_about_a_master_is_not_healthy() {
    let warned = |node: &str| {
        World::kubeadm()
            .event(
                Kind::Node,
                node,
                "MemoryErrors",
                "corrected errors on DIMM 3",
                1,
            )
            .patch(
                Kind::Event,
                &format!("default/{node}.MemoryErrors"),
                json!({"count": 40, "firstTimestamp": ago(90)}),
            )
    };
    warned("master-1").assert_root("node.warning-repeats", "DIMM 3");
    assert!(
        warned("worker-0")
            .assert_healthy()
            .has("node.warning-repeats")
    );
}

#[test]
fn a_member_of_another_cluster_is_found_though_every_pod_is_ready() {
    let mismatch = |id: &str| {
        format!(
            r#"{{"level":"warn","msg":"request cluster ID mismatch","local-member-cluster-id":"{id}"}}"#
        )
    };
    World::kubeadm()
        .log(ETCD, "master-0", &mismatch("aa11"), 9)
        .log(ETCD, "master-1", &mismatch("bb22"), 9)
        .log(ETCD, "master-2", &mismatch("aa11"), 9)
        .assert_root(
            "etcd.member-refused",
            "its cluster ID is bb22, and theirs is aa11",
        );
}

#[test]
fn a_controller_that_runs_but_cannot_list_its_kind() {
    let line = "W0601 11:59:00.0 1 reflector.go:1] failed to list *v1.Widget: json: cannot unmarshal string into int";
    World::kubeadm()
        .extension()
        .lagging_widget(30)
        .pod_log("shop/widget-operator-1", "main", line, 9)
        .assert_root("controller.stalled", "cannot unmarshal");
}

#[test]
fn a_full_service_range_is_the_cause_of_a_controllers_failure() {
    let line = "Error: creating its Service: Internal error occurred: failed to allocate a serviceIP: range is full";
    crash_looping(World::kubeadm(), "kube-system/metrics-server", line)
        .assert_root("network.service-range-full", "range is full");
}

#[test]
fn a_master_that_has_lost_files_of_its_revision() {
    let line = "Error: open /etc/kubernetes/static-pod-resources/secrets/a/tls.crt: no such file or directory";
    World::openshift()
        .crash(API_SERVER, "master-1", line)
        .assert_root("revision.files-missing", "tls.crt");
}
