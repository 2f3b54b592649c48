use crate::testing::*;

#[test]
fn a_dead_upstream_is_blamed_only_when_lookups_fail() {
    let upstream =
        "[ERROR] plugin/errors: 2 a.test. A: read udp 10.244.3.5:51087->192.0.2.53:53: i/o timeout";
    let world = || {
        World::openshift()
            .workload("openshift-dns/dns-default")
            .pod_log("openshift-dns/dns-default-1", "main", upstream, 9)
    };
    world().assert_quiet();
    world()
        .operator_says(
            "insights",
            "dial tcp: lookup a.test on 172.30.0.10:53: server misbehaving",
        )
        .assert_root("network.resolver-failing", "192.0.2.53")
        .assert_cause("operator.degraded", "network.resolver-failing");
}
