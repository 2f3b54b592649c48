use crate::testing::*;

#[test]
fn the_taint_explains_pending_dns() {
    let message = "0/4 nodes are available: 4 node(s) had untolerated taint \
         {node.cloudprovider.kubernetes.io/uninitialized: true}.";
    let world = || World::kubeadm().workload("kube-system/coredns");
    world()
        .event(
            Kind::Pod,
            "kube-system/coredns-1",
            "FailedScheduling",
            message,
            1,
        )
        .assert_quiet();
    world()
        .unschedulable("kube-system/coredns", message)
        .assert_root("controller.nodes-uninitialized", "coredns")
        .assert_cause("network.component-down", "controller.nodes-uninitialized");
}
