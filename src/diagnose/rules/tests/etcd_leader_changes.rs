use crate::testing::*;

#[test]
fn a_rollouts_few_elections_are_normal() {
    World::kubeadm()
        .log(
            ETCD,
            "master-0",
            "raft.node: a elected leader b at term 9",
            3,
        )
        .assert_healthy();
    World::kubeadm()
        .log(
            ETCD,
            "master-0",
            "raft.node: a elected leader b at term 9",
            9,
        )
        .assert_root("etcd.leader-changes", "9 times");
}
