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
