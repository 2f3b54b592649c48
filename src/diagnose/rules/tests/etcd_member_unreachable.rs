use crate::testing::*;

#[test]
fn an_external_member_is_named_by_its_address() {
    let line = "Error: dial tcp 192.0.2.31:2379: connect: connection refused";
    World::kubeadm()
        .log(API_SERVER, "master-0", line, 5)
        .assert_healthy();
    World::kubeadm()
        .crash(API_SERVER, "master-0", line)
        .log(API_SERVER, "master-0", line, 5)
        .assert_root("etcd.member-unreachable", "192.0.2.31")
        .assert_cause("apiserver.crash-loop", "etcd.member-unreachable");
}
