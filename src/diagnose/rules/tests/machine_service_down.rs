use crate::testing::*;

#[test]
fn words_that_no_rule_knows_are_quoted() {
    Master::kubeadm()
        .kubelet_fails("the flux capacitor is cold")
        .assert_root("node.service-down", "flux capacitor")
        .assert_confidence(Confidence::Likely)
        .assert_cause("apiserver.down", "etcd.member-unhealthy");
}

#[test]
fn rke2_waits_for_its_etcd() {
    Master::rke2()
        .unit("rke2-server", "activating start")
        .says(
            "rke2",
            r#"time="x" level=info msg="Waiting for etcd server to become available""#,
        )
        .etcd_fails("something new")
        .assert_root("etcd.member-unhealthy", "something new")
        .assert_cause("node.service-down", "etcd.member-unhealthy");
}

#[test]
fn it_explains_the_node_that_the_api_calls_silent() {
    World::kubeadm()
        .node_down("master-0", 14)
        .with_machine(Master::kubeadm().kubelet_fails("the flux capacitor is cold"))
        .assert_root("node.service-down", "flux capacitor")
        .assert_cause("node.not-ready", "node.service-down");
}

#[test]
fn every_distribution_is_healthy_while_all_runs() {
    for master in [
        Master::kubeadm(),
        Master::openshift(),
        Master::k3s(),
        Master::rke2(),
        Master::k0s(),
    ] {
        master.assert_quiet();
    }
}

#[test]
fn a_runtime_hangs_as_soon_as_the_kubelet_keeps_missing_it() {
    let line =
        r#"E0601 11:59:50.000000 7 kubelet.go:1] "Skipping" err="container runtime is down""#;
    let missed = || {
        [12, 7, 2]
            .into_iter()
            .fold(Master::kubeadm(), |master, ago| {
                master.log("kubelet", line, ago)
            })
    };
    missed()
        .assert_root("node.service-down", "containerd")
        .assert_advises("systemctl restart containerd");
    missed()
        .log("containerd", "starting containerd", 1)
        .assert_quiet();
}

#[test]
fn a_unit_that_starts_again_while_it_is_read_has_one_failure_forgiven() {
    let failed = |master: Master, ago| {
        master
            .log("systemd", "kubelet.service: Scheduled restart job", ago)
            .log(
                "systemd",
                "kubelet.service: Failed with result 'exit-code'.",
                ago,
            )
    };
    let retried = |master: Master| {
        master
            .unit("kubelet", "activating auto-restart")
            .log("systemd", "kubelet.service: Scheduled restart job", 1)
            .log(
                "kubelet",
                "I0601 11:59:59.000000 7 server.go:529] \"Kubelet version\"",
                1,
            )
    };
    let once = retried(failed(Master::kubeadm(), 11));
    once.diagnosed().assert_none("node.service-down");
    retried(failed(failed(Master::kubeadm(), 21), 11)).assert_root("node.service-down", "kubelet");
}

#[test]
fn a_static_pod_does_not_keep_failing_without_a_kubelet_to_start_it() {
    Master::kubeadm()
        .backs_off("kube-apiserver")
        .stopped("kubelet")
        .diagnosed()
        .assert_none("apiserver.crash-loop");
}

#[test]
fn a_cordoned_master_has_a_minute_to_come_up() {
    let runtime_started = |ago| {
        let master = Master::kubeadm()
            .log("containerd", "starting containerd", ago)
            .kubelet_fails("the flux capacitor is cold");
        World::kubeadm()
            .cordoned("master-0", 2)
            .with_machine(master)
    };
    runtime_started(25).assert_healthy();
    runtime_started(90).assert_root("node.service-down", "flux capacitor");
}
