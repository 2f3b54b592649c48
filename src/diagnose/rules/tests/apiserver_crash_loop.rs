use crate::testing::*;

#[test]
fn what_the_new_revision_changed_is_evidence() {
    let world = World::openshift()
        .revision(7, 600, json!({"v": "2"}))
        .revision(8, 20, json!({"v": "9"}))
        .rolling_out("master-0", 20);
    let world = world.patch(
        Kind::Pod,
        "openshift-kube-apiserver/kube-apiserver-master-0",
        json!({"metadata": {"labels": {"revision": "8"}}}),
    );
    let root = world
        .crash(API_SERVER, "master-0", "panic: boom")
        .assert_root("apiserver.crash-loop", "master-0");
    root.assert_evidence("config.yaml.v: 2 → 9");
}

#[test]
fn old_restarts_are_history() {
    let last = json!({"terminated": {"reason": "Error", "exitCode": 137, "finishedAt": ago(900)}});
    let status =
        json!({"name": "kube-apiserver", "ready": true, "restartCount": 9, "lastState": last});
    World::kubeadm()
        .patch(
            Kind::Pod,
            "kube-system/kube-apiserver-master-0",
            json!({"status": {"containerStatuses": [status]}}),
        )
        .assert_quiet();
}

#[test]
fn a_container_that_a_reboot_ended_is_not_crashing() {
    let ended = |reason: &str| {
        let exit = json!({"terminated": {"exitCode": 255, "reason": reason, "finishedAt": ago(1)}});
        let status = json!({
            "name": "kube-apiserver",
            "ready": false,
            "restartCount": 3,
            "state": {"running": {"startedAt": ago(0)}},
            "lastState": exit,
        });
        World::kubeadm().patch(
            Kind::Pod,
            "kube-system/kube-apiserver-master-1",
            json!({"status": {"containerStatuses": [status]}}),
        )
    };
    ended("Unknown").assert_healthy();
    ended("Error").assert_root("apiserver.crash-loop", "master-1");
}

#[test]
fn one_kill_after_a_long_run_is_no_loop_whatever_the_count_of_restarts() {
    let ran_for = |minutes: i64| {
        let exit = json!({"exitCode": 137, "reason": "Error", "startedAt": ago(minutes + 1), "finishedAt": ago(1)});
        let status = json!({"name": "kube-apiserver", "ready": false, "restartCount": 3,
                            "state": {"running": {"startedAt": ago(0)}}, "lastState": {"terminated": exit}});
        World::kubeadm().patch(
            Kind::Pod,
            "kube-system/kube-apiserver-master-1",
            json!({"status": {"containerStatuses": [status]}}),
        )
    };
    ran_for(8).assert_healthy();
    ran_for(4).assert_root("apiserver.crash-loop", "master-1");
}
