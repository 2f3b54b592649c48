use crate::testing::*;

#[test]
fn a_managers_member_explains_its_api_server() {
    let world = || World::kubeadm().static_pods("etcd-manager-main");
    world().assert_quiet();
    world()
        .crashing(
            "kube-system/etcd-manager-main-master-0",
            "Error: no volume is attached",
        )
        .crash(
            API_SERVER,
            "master-0",
            "dial tcp 127.0.0.1:4001: connect: connection refused",
        )
        .assert_root("etcd.member-unhealthy", "master-0")
        .assert_cause("apiserver.crash-loop", "etcd.member-unhealthy");
}
