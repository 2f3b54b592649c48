use crate::testing::*;

#[test]
fn an_operator_is_followed_to_its_workload() {
    let world = || World::openshift().workload("openshift-console/downloads");
    world().assert_quiet();
    world()
        .crashing(
            "openshift-console/downloads",
            "Error: no space left on device",
        )
        .condition(
            Kind::ClusterOperator,
            "console",
            "Degraded=True",
            "something is amiss",
            9,
        )
        .assert_root("operator.operand-down", "no space left")
        .assert_cause("operator.degraded", "operator.operand-down");
}
