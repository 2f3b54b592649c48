use crate::testing::*;

#[test]
fn a_refusing_closing_or_hung_endpoint_is_the_balancer() {
    for fault in [
        refused(),
        failed(Layer::Tls, FailureKind::Closed),
        failed(Layer::Tls, FailureKind::TimedOut),
        Outcome::Status(503),
    ] {
        World::kubeadm()
            .probed(fault, [ready(), ready(), ready()])
            .assert_root("endpoint.balancer-down", "load balancer");
    }
}

#[test]
fn a_fault_that_has_passed_is_no_finding() {
    World::kubeadm()
        .probed_at(5, refused(), [ready(), ready(), ready()])
        .probed(ready(), [ready(), ready(), ready()])
        .assert_healthy();
}

#[test]
fn k3s_is_warned_that_readyz_needs_credentials() {
    World::kubeadm()
        .patch(
            Kind::Node,
            "master-0",
            json!({"status": {"nodeInfo": {"kubeletVersion": "v1.31.4+k3s1"}}}),
        )
        .probed(refused(), [ready(), ready(), ready()])
        .assert_root("endpoint.balancer-down", "load balancer")
        .assert_advises("Keep to a TCP check")
        .assert_advises("docs.k3s.io");
}
