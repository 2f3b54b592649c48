use crate::testing::*;

#[test]
fn a_failing_defragmentation_is_named() {
    let world = World::openshift().degraded(
        ETCD,
        "DefragController",
        "degraded after 3 attempts at defragmenting all etcd members",
    );
    world
        .assert_root("etcd.maintenance-failing", "DefragController")
        .assert_symptoms(&["operator.degraded"]);
}

#[test]
fn one_failed_attempt_is_no_finding() {
    World::openshift()
        .condition(
            ETCD.kind.clone(),
            "cluster",
            "DefragControllerDegraded=True",
            "an attempt failed",
            1,
        )
        .assert_quiet();
}
