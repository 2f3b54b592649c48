use crate::testing::*;

#[test]
fn a_dead_cloud_controller_explains_pods_that_find_no_node() {
    let taint = "0/4 nodes are available: 4 node(s) had untolerated taint \
         {node.cloudprovider.kubernetes.io/uninitialized: true}.";
    World::kubeadm()
        .workload("kube-system/cloud-controller-manager")
        .workload("kube-system/coredns")
        .crashing(
            "kube-system/cloud-controller-manager",
            "Error: no cloud config",
        )
        .unschedulable("kube-system/coredns", taint)
        .assert_root("controller.add-on-down", "no cloud config")
        .assert_cause("network.component-down", "controller.add-on-down");
}

#[test]
fn an_applications_pod_is_not_the_platforms_trouble() {
    World::kubeadm()
        .workload("shop/cart")
        .crashing("shop/cart", "panic: boom")
        .assert_quiet();
}
