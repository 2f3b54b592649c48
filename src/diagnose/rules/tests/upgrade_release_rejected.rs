use crate::testing::*;

#[test]
fn a_release_that_cannot_be_verified_is_reported() {
    let world = World::openshift().condition(
        Kind::ClusterVersion,
        "version",
        "ReleaseAccepted=False",
        "unable to verify the signature",
        30,
    );
    world.assert_root("upgrade.release-rejected", "signature");
}

#[test]
fn a_release_that_is_still_loading_is_no_finding() {
    World::openshift()
        .condition(
            Kind::ClusterVersion,
            "version",
            "ReleaseAccepted=False",
            "retrieving",
            1,
        )
        .assert_quiet();
}
