use crate::testing::*;

#[test]
fn a_runtime_without_runc_starts_no_pod() {
    Master::kubeadm()
        .cannot_start(
            "kube-apiserver",
            "failed to create shim task: exec: \"runc\": executable file not found in $PATH",
        )
        .assert_root("node.program-missing", "runc")
        .assert_cause("apiserver.down", "node.program-missing");
}

#[test]
fn an_application_with_a_wrong_command_is_not_our_trouble() {
    Master::kubeadm().says("kubelet", concat!(
        r#"E0601 11:59:00.0 7 a.go:1] "Error syncing pod, skipping" err="failed to \"StartContainer\" "#,
        r#"for \"cart\" with RunContainerError: executable file not found" pod="shop/cart-1""#
    )).assert_quiet();
}
