use crate::testing::*;

fn plugin_cannot_reach_the_api() -> World {
    World::kubeadm()
        .daemon_set("kube-system/kube-proxy")
        .daemon_set("kube-system/kube-flannel")
        .crashing(
            "kube-system/kube-flannel-worker-0",
            "Error: Get \"https://10.96.0.1:443/api/v1/pods\": dial tcp 10.96.0.1:443: i/o timeout",
        )
}

#[test]
fn a_network_plugin_that_cannot_reach_the_api_points_at_the_service_proxy() {
    plugin_cannot_reach_the_api()
        .assert_root("network.services-unreachable", "on worker-0")
        .assert_cause("network.component-down", "network.services-unreachable");
}

#[test]
fn a_crashing_proxy_needs_no_suspect() {
    plugin_cannot_reach_the_api()
        .crashing(
            "kube-system/kube-proxy-worker-0",
            "Error: iptables is too old",
        )
        .assert_root("network.component-down", "iptables is too old");
}

#[test]
fn a_ready_pods_lost_calls_are_no_finding() {
    World::kubeadm()
        .workload("kube-system/coredns")
        .pod_log(
            "kube-system/coredns-1",
            "main",
            "Get \"https://10.96.0.1:443/api/v1/pods\": dial tcp 10.96.0.1:443: i/o timeout",
            9,
        )
        .assert_quiet();
}
