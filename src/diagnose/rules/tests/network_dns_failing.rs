use crate::testing::*;

#[test]
fn failed_lookups_point_at_dns_though_its_pods_are_ready() {
    let error = "dial tcp: lookup a.test on 172.30.0.10:53: server misbehaving";
    World::openshift()
        .event(Kind::Pod, "shop/cart-1", "Failed", error, 1)
        .assert_quiet();
    World::openshift()
        .operator_says("insights", error)
        .operator_says("console", error)
        .assert_root("network.dns-failing", "cluster DNS")
        .assert_cause("operator.degraded", "network.dns-failing");
}

#[test]
fn openshifts_dns_pods_listen_on_another_port() {
    let error = "dial tcp: lookup a.test on 172.30.0.10:53: server misbehaving";
    World::openshift()
        .operator_says("insights", error)
        .operator_says("console", error)
        .diagnosed()
        .assert_advises("port 5353")
        .assert_never_advises("port 53,");
}
