use crate::testing::*;

#[test]
fn a_failed_unit_is_named() {
    Master::kubeadm()
        .append(
            "/sos_commands/systemd/systemctl_list-units_--all",
            "haproxy.service loaded failed failed",
        )
        .assert_root("endpoint.holder-down", "haproxy");
}

#[test]
fn a_balancer_that_is_only_installed_is_healthy() {
    Master::kubeadm()
        .append(UNIT_FILES, "haproxy.service disabled")
        .assert_quiet();
}
