use crate::testing::*;

#[test]
fn a_key_that_was_dropped() {
    Master::kubeadm()
        .file("/kubevitals/readyz", "[-]informer-sync failed\nstatus 500")
        .says(
            "kube-apiserver",
            "E0601 11:59:00.0 1 cacher.go:1] failed to list *core.Secret: unable \
             to transform key: no matching prefix found",
        )
        .assert_root("config.secrets-unreadable", "no matching prefix")
        .assert_cause("apiserver.down", "config.secrets-unreadable");
}

#[test]
fn encryption_that_works_is_healthy() {
    Master::kubeadm()
        .flag("--encryption-provider-config=/etc/kubernetes/pki/enc.yaml")
        .assert_quiet();
}
