use crate::testing::*;

#[test]
fn a_revoked_key_explains_the_operators_that_use_it() {
    let error = "InvalidClientTokenId: The security token included in the request is invalid";
    World::openshift()
        .event(Kind::Pod, "shop/cart-1", "Failed", error, 1)
        .assert_quiet();
    World::openshift()
        .operator_says("image-registry", error)
        .operator_says("storage", error)
        .assert_root("config.cloud-credentials", "InvalidClientTokenId")
        .assert_cause("operator.degraded", "config.cloud-credentials");
}
