use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.non-structural");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |crd: &Object| {
        let violation = crd.condition_if_true("NonStructuralSchema")?;
        let summary = format!(
            "the CRD {} has a non-structural schema: {}",
            crd.name(),
            log::reason(violation.message())
        );
        Some(crd_at_fault(
            cluster,
            RULE.warning(summary),
            crd,
            Some(violation),
        ))
    };
    cluster.unquiet_crds().filter_map(finding).collect()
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
