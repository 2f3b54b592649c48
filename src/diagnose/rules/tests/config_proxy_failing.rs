use crate::testing::*;

#[test]
fn operators_that_fail_at_the_proxy_have_one_cause() {
    let world = || {
        World::openshift().add(
            Kind::ProxyConfig,
            "cluster",
            json!({"spec": {"httpsProxy": "http://proxy.test:8081"}}),
        )
    };
    let error = "Get \"https://a.test/\": proxyconnect tcp: dial tcp 192.0.2.7:8081: connect: connection refused";
    world().assert_quiet();
    world()
        .operator_says("insights", error)
        .operator_says("console", error)
        .assert_root(
            "config.proxy-failing",
            "proxy.test:8081 refuses connections",
        )
        .assert_confidence(Confidence::Likely)
        .assert_cause("operator.degraded", "config.proxy-failing");
}
