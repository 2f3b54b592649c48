use crate::testing::*;

#[test]
fn inotify_is_not_taken_for_a_full_disk() {
    Master::kubeadm()
        .kubelet_fails("inotify_add_watch /sys/fs/cgroup/x: no space left on device")
        .assert_root("node.kernel-unfit", "inotify")
        .assert_cause("node.service-down", "node.kernel-unfit");
}

#[test]
fn a_hardened_profile_wants_its_sysctls() {
    Master::rke2()
        .service_fails(
            "rke2-server",
            "invalid kernel parameter value vm.overcommit_memory=0 - expected 1",
        )
        .assert_root("node.kernel-unfit", "vm.overcommit_memory");
}

#[test]
fn a_failed_watch_of_a_running_kubelet_is_healthy() {
    Master::kubeadm()
        .says(
            "kubelet",
            "E0601 11:59:00.0 7 a.go:1] inotify_init: too many open files",
        )
        .assert_quiet();
}
