use crate::testing::*;

#[test]
fn a_certificate_from_the_future_blames_the_clock_and_not_the_certificate() {
    let line = "Get \"https://10.96.0.1:443/version\": x509: certificate has expired or is not yet valid: \
         current time 2026-01-01T00:00:00Z is before 2026-05-01T00:00:00Z";
    let world = || World::kubeadm().workload("kube-system/coredns");
    world()
        .pod_log("kube-system/coredns-1", "main", line, 1)
        .assert_quiet();
    world()
        .crashing("kube-system/coredns", line)
        .assert_root("node.clock-wrong", "worker-0")
        .assert_cause("network.component-down", "node.clock-wrong");
}
