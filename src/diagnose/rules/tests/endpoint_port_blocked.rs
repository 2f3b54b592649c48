use crate::testing::*;

#[test]
fn a_silent_endpoint_before_good_servers_is_a_blocked_port() {
    World::kubeadm()
        .probed(timed_out(), [ready(), ready(), ready()])
        .assert_root("endpoint.port-blocked", "blocked");
}

#[test]
fn a_fault_that_has_passed_is_no_finding() {
    World::kubeadm()
        .probed_at(5, timed_out(), [ready(), ready(), ready()])
        .probed(ready(), [ready(), ready(), ready()])
        .assert_healthy();
}
