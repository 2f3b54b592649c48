use crate::testing::*;

#[test]
fn an_operator_is_followed_to_the_registry() {
    let error = "pinging container registry registry.test: Get \"https://registry.test/v2/\": \
         dial tcp 192.0.2.5:443: connect: connection refused";
    World::openshift()
        .event(Kind::Pod, "shop/cart-1", "Failed", error, 1)
        .assert_quiet();
    World::openshift()
        .operator_says("machine-config", error)
        .assert_root("image.registry-refuses", "registry.test")
        .assert_cause("operator.degraded", "image.registry-refuses");
}
