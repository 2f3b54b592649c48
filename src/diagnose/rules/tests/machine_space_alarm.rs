use crate::testing::*;

#[test]
fn an_api_server_that_cannot_write_does_not_start() {
    Master::kubeadm()
        .exits_on(
            "kube-apiserver",
            "F0601 11:59:00.0 1 hooks.go:1] PostStartHook failed: \
             etcdserver: mvcc: database space exceeded",
        )
        .assert_root("etcd.quota-exceeded", "NOSPACE")
        .assert_cause("apiserver.crash-loop", "etcd.quota-exceeded");
}

#[test]
fn a_quota_that_is_only_set_is_healthy() {
    Master::kubeadm()
        .says(
            "etcd",
            r#"{"level":"warn","msg":"quota exceeds the maximum value"}"#,
        )
        .assert_quiet();
}
