use crate::testing::*;

fn complaining() -> World {
    let error = |route| {
        format!(
            "Get \"https://{route}.apps.test/healthz\": dial tcp: lookup \
                 {route}.apps.test on 172.30.0.10:53: no such host"
        )
    };
    World::openshift()
        .add(Kind::ClusterOperator, "ingress", json!({}))
        .workload("openshift-ingress/router-default")
        .operator_says("authentication", &error("oauth"))
        .operator_says("console", &error("console"))
}

#[test]
fn with_working_routers_the_wildcard_record_is_suspected() {
    complaining()
        .assert_root("endpoint.routes-unreachable", "does not resolve")
        .assert_cause("operator.degraded", "endpoint.routes-unreachable");
}

#[test]
fn dead_routers_need_no_suspect() {
    complaining()
        .crashing("openshift-ingress/router-default", "panic: boom")
        .assert_root("operator.operand-down", "router-default");
}

#[test]
fn an_applications_route_is_its_own_affair() {
    World::openshift()
        .event(
            Kind::Pod,
            "shop/cart-1",
            "Failed",
            "Get \"https://shop.apps.test/\": EOF",
            1,
        )
        .assert_quiet();
}
