use crate::testing::*;

#[test]
fn a_disabled_controller_stops_k3s() {
    Master::k3s()
        .file("/proc/cmdline", "quiet cgroup_disable=memory")
        .service_fails("k3s", "failed to find memory cgroup (v2)")
        .assert_root("node.cgroups-unusable", "memory cgroup")
        .assert_cause("node.service-down", "node.cgroups-unusable")
        .assert_evidence("cgroup_disable=memory");
}

#[test]
fn a_new_kubelet_refuses_version_1() {
    Master::kubeadm()
        .kubelet_fails(
            "failed to validate kubelet configuration, error: kubelet is \
             configured to not run on a host using cgroup v1",
        )
        .assert_root("node.cgroups-unusable", "cgroup v1");
}

#[test]
fn an_argument_that_a_later_one_undoes_is_healthy() {
    Master::k3s()
        .file(
            "/proc/cmdline",
            "cgroup_disable=memory cgroup_enable=memory",
        )
        .assert_quiet();
}
