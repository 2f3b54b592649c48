use crate::testing::*;

#[test]
fn a_foreign_issuer_in_front_of_good_servers_is_named() {
    World::kubeadm()
        .probed(
            failed(Layer::Tls, FailureKind::Untrusted),
            [ready(), ready(), ready()],
        )
        .assert_root("endpoint.tls-intercepted", "test-ca");
}

#[test]
fn a_fault_that_has_passed_is_no_finding() {
    World::kubeadm()
        .probed_at(
            5,
            failed(Layer::Tls, FailureKind::Untrusted),
            [ready(), ready(), ready()],
        )
        .probed(ready(), [ready(), ready(), ready()])
        .assert_healthy();
}
