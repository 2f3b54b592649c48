use crate::testing::*;

#[test]
fn a_name_that_does_not_resolve_is_told_from_a_dead_cluster() {
    World::kubeadm()
        .probed(
            failed(Layer::Dns, FailureKind::Other),
            [ready(), ready(), ready()],
        )
        .assert_root("endpoint.dns-failed", "api.test");
}

#[test]
fn a_fault_that_has_passed_is_no_finding() {
    World::kubeadm()
        .probed_at(
            5,
            failed(Layer::Dns, FailureKind::Other),
            [ready(), ready(), ready()],
        )
        .probed(ready(), [ready(), ready(), ready()])
        .assert_healthy();
}
