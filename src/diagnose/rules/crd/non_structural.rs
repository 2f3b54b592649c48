use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.non-structural");

pub fn check(cluster: &Cluster<'_>, crd: Crd<'_>) -> Option<Finding> {
    let violation = crd.0.condition_if_true("NonStructuralSchema")?;
    let (name, reason) = (crd.0.name(), log::reason(violation.message()));
    let summary = format!("the CRD {name} has a non-structural schema: {reason}");
    let finding = RULE.warning(summary);
    Some(crd_at_fault(cluster, finding, crd, Some(violation)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_violation_is_quoted() {
        let world = World::kubeadm().extension().condition(
            Kind::Crd,
            "widgets.shop.test",
            "NonStructuralSchema=True",
            "type: Required value",
            9,
        );
        world.assert_root("crd.non-structural", "Required value");
    }

    #[test]
    fn a_violation_that_was_repaired_is_no_finding() {
        World::kubeadm()
            .extension()
            .condition(
                Kind::Crd,
                "widgets.shop.test",
                "NonStructuralSchema=False",
                "",
                9,
            )
            .assert_quiet();
    }
}
