use crate::testing::*;

const NO_MOUNT: &str =
    "MountVolume.SetUp failed for volume \"config\" : configmap \"coredns\" not found";

#[test]
fn a_missing_config_map_explains_the_pod_that_mounts_it() {
    World::kubeadm()
        .workload("kube-system/coredns")
        .not_started("kube-system/coredns", "FailedMount", NO_MOUNT)
        .assert_root("config.object-missing", "configmap coredns")
        .assert_cause("network.component-down", "config.object-missing");
}

#[test]
fn one_that_has_come_since_is_history() {
    World::kubeadm()
        .workload("kube-system/coredns")
        .event(
            Kind::Pod,
            "kube-system/coredns-1",
            "FailedMount",
            NO_MOUNT,
            2,
        )
        .assert_quiet();
}
