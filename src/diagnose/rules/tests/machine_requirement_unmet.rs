use crate::testing::*;

#[test]
fn the_hardened_profile_needs_its_user() {
    Master::rke2()
        .service_fails("rke2-server", "missing required: user: unknown user etcd")
        .assert_root("node.requirement-unmet", "unknown user etcd")
        .assert_cause("node.service-down", "node.requirement-unmet");
}

#[test]
fn a_service_with_an_address_of_its_own_needs_no_route() {
    Master::k3s()
        .says(
            "k3s",
            r#"time="x" level=warning msg="no default routes found""#,
        )
        .assert_quiet();
}
