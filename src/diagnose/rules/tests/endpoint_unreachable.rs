use crate::testing::*;

#[test]
fn silence_everywhere_blames_no_server() {
    World::kubeadm()
        .probed(timed_out(), [timed_out(), timed_out(), timed_out()])
        .assert_root("endpoint.unreachable", "out of reach");
}

#[test]
fn a_fault_that_has_passed_is_no_finding() {
    World::kubeadm()
        .probed_at(5, timed_out(), [ready(), ready(), ready()])
        .probed(ready(), [ready(), ready(), ready()])
        .assert_healthy();
}
