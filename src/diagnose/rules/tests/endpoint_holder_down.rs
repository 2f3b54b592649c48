use crate::testing::*;

fn lost_on(nodes: &[&str]) -> World {
    nodes
        .iter()
        .fold(World::kubeadm().static_pods("kube-vip"), |world, node| {
            world.crashing(
                &format!("kube-system/kube-vip-{node}"),
                "Error: eth0 is not a valid interface",
            )
        })
}

#[test]
fn the_last_holder_explains_the_dead_endpoint() {
    lost_on(&["master-0", "master-1", "master-2"])
        .probed(timed_out(), [ready(), ready(), ready()])
        .assert_root("endpoint.holder-down", "eth0")
        .assert_verdict(Verdict::Critical);
}

#[test]
fn one_holder_of_three_is_a_warning() {
    lost_on(&["master-2"])
        .assert_root("endpoint.holder-down", "master-2")
        .assert_verdict(Verdict::Warning);
    lost_on(&[]).assert_quiet();
}
