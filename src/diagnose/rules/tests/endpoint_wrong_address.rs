use crate::testing::*;

#[test]
fn a_new_address_that_fails_is_named() {
    let world = World::kubeadm()
        .observe(Observation::KnownAddresses(vec!["127.0.0.9".into()]))
        .probed(refused(), [ready(), ready(), ready()]);
    world.assert_root("endpoint.wrong-address", "127.0.0.1 (it was 127.0.0.9)");
}

#[test]
fn a_new_address_that_works_is_no_fault() {
    World::kubeadm()
        .observe(Observation::KnownAddresses(vec!["127.0.0.9".into()]))
        .probed(ready(), [ready(), ready(), ready()])
        .assert_quiet();
}
