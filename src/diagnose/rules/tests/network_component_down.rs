use crate::testing::*;

#[test]
fn dead_dns_explains_a_controller_that_cannot_look_a_name_up() {
    World::kubeadm()
        .extension()
        .workload("kube-system/coredns")
        .crashing(
            "kube-system/coredns",
            "plugin/loop: Loop detected for zone \".\"",
        )
        .crashing(
            "shop/widget-operator",
            "dial tcp: lookup db.test on 10.96.0.10:53: read udp: connection refused",
        )
        .assert_root("network.component-down", "Loop detected")
        .assert_verdict(Verdict::Critical)
        .assert_cause("controller.unavailable", "network.component-down");
}

#[test]
fn a_plugin_that_crashes_on_one_node_explains_that_node() {
    World::kubeadm()
        .daemon_set("kube-system/calico-node")
        .crashing(
            "kube-system/calico-node-master-1",
            "Error: cannot load module ip_set",
        )
        .condition(
            Kind::Node,
            "master-1",
            "Ready=False",
            "NetworkPluginNotReady: cni plugin not initialized",
            20,
        )
        .assert_root("network.component-down", "fails on master-1")
        .assert_cause("network.plugin-failing", "network.component-down")
        .assert_cause("node.not-ready", "network.plugin-failing");
}

#[test]
fn a_pod_that_is_starting_on_one_node_is_no_alarm() {
    World::kubeadm()
        .daemon_set("kube-system/kube-proxy")
        .condition(
            Kind::Pod,
            "kube-system/kube-proxy-worker-0",
            "Ready=False",
            "",
            1,
        )
        .assert_quiet();
}

#[test]
fn only_a_workload_with_an_earlier_revision_is_rolled_back() {
    let at = |revision: &str| {
        World::kubeadm()
            .workload("kube-system/coredns")
            .crashing("kube-system/coredns", "panic: boom")
            .patch(
                Kind::Deployment,
                "kube-system/coredns",
                json!({
                    "metadata": {"annotations": {"deployment.kubernetes.io/revision": revision}},
"status": {"conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]},
}),
            )
            .assert_root("network.component-down", "coredns")
    };
    at("2").assert_advises("rollout undo");
    at("1").assert_never_advises("rollout undo");
}

#[test]
fn a_pod_that_gives_up_by_itself_gets_no_grace_and_one_that_waits_for_another_does() {
    let young = |line| {
        let status = json!({"name": "main", "restartCount": 1, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
        World::kubeadm()
            .workload("kube-system/coredns")
            .crashing("kube-system/coredns", line)
            .patch(
                Kind::Pod,
                "kube-system/coredns-1",
                json!({"status": {"containerStatuses": [status]}}),
            )
            .condition(
                Kind::Deployment,
                "kube-system/coredns",
                "Available=False",
                "",
                0,
            )
    };
    young("Corefile:13 - Error during parsing: Unknown directive 'x'")
        .assert_root("network.component-down", "directive");
    young("Error: dial tcp 10.96.0.1:443: connection refused")
        .diagnosed()
        .assert_pending("network.component-down");
}

#[test]
fn a_kill_for_memory_is_no_ordinary_restart() {
    let stopped = |reason| {
        let last = json!({"terminated": {"reason": reason, "exitCode": 137, "finishedAt": ago(0)}});
        let waiting = json!({"waiting": {"reason": "CrashLoopBackOff"}});
        let status =
            json!({"name": "main", "restartCount": 2, "state": waiting, "lastState": last});
        let pod = "kube-system/coredns-1";
        World::kubeadm()
            .workload("kube-system/coredns")
            .patch(
                Kind::Pod,
                pod,
                json!({"status": {"containerStatuses": [status]}}),
            )
            .condition(Kind::Pod, pod, "Ready=False", "", 0)
    };
    stopped("OOMKilled").assert_root("network.component-down", "OOMKilled");
    stopped("Error")
        .diagnosed()
        .assert_pending("network.component-down");
}

#[test]
fn a_pod_that_is_ready_for_a_moment_between_crashes_has_not_recovered() {
    let running_for = |minutes| {
        let failed = ago(minutes + 1);
        let run =
            json!({"reason": "Error", "exitCode": 1, "startedAt": failed, "finishedAt": failed});
        let status = json!({"name": "main", "ready": true, "restartCount": 3, "lastState": {"terminated": run},
                            "state": {"running": {"startedAt": ago(minutes)}}});
        let status = json!({"status": {"containerStatuses": [status]}});
        World::kubeadm().workload("kube-system/coredns").patch(
            Kind::Pod,
            "kube-system/coredns-1",
            status,
        )
    };
    running_for(0).assert_root("network.component-down", "keeps crashing");
    running_for(1).assert_quiet();
}

#[test]
fn a_crash_loop_is_one_in_each_part_of_its_round() {
    let ended = |reason| {
        let run =
            json!({"reason": reason, "exitCode": 137, "startedAt": ago(0), "finishedAt": ago(0)});
        json!({"terminated": run})
    };
    let not_started = json!({"terminated": {"reason": "StartError", "exitCode": 128, "finishedAt": ago(0),
                                            "message": "container init was OOM-killed (memory limit too low?)"}});
    let states = [
        (
            json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            ended("OOMKilled"),
        ),
        (
            json!({"running": {"startedAt": ago(0)}}),
            ended("OOMKilled"),
        ),
        (ended("OOMKilled"), ended("OOMKilled")),
        (
            json!({"waiting": {"reason": "RunContainerError"}}),
            not_started,
        ),
    ];
    for (state, last) in states {
        let status = json!({"name": "main", "restartCount": 2, "state": state, "lastState": last});
        let pod = "kube-system/coredns-1";
        World::kubeadm()
            .workload("kube-system/coredns")
            .patch(
                Kind::Pod,
                pod,
                json!({"status": {"containerStatuses": [status]}}),
            )
            .condition(Kind::Pod, pod, "Ready=False", "", 0)
            .assert_root("network.component-down", "memory");
    }
}

#[test]
fn last_words_stand_until_the_next_runs_log_is_read() {
    let run = json!({"reason": "Error", "exitCode": 1, "startedAt": ago(1), "finishedAt": ago(1)});
    let status = json!({"name": "main", "restartCount": 2, "lastState": {"terminated": run},
                        "state": {"running": {"startedAt": ago(0)}}});
    let pod = "kube-system/coredns-1";
    World::kubeadm()
        .workload("kube-system/coredns")
        .patch(
            Kind::Pod,
            pod,
            json!({"status": {"containerStatuses": [status]}}),
        )
        .pod_log(pod, "main", "[FATAL] plugin/loop: Loop detected", 1)
        .assert_root("network.component-down", "Loop detected");
}
