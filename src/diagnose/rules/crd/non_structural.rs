use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "crd.non-structural",
    area: Area::Crd,
    role: Role::Fault,
    step: Step::Extensions,
    title: "A CRD's schema is not structural",
    meaning: "The schema, carried over from the v1beta1 API, lacks types or keeps \
        unknown fields. The CRD is served, but without pruning, defaults or \
        published OpenAPI.",
    impact: None,
    recovery: "Apply a version of the CRD with a structural schema.",
    decisions: &[
        Decision::look(
            "First",
            "Save its resources. Once pruning is on, they lose every field that the \
             schema does not list.",
        ),
        Decision::change(
            "You have saved them",
            "Apply a version of the CRD with a structural schema, and with \
             spec.preserveUnknownFields set to false.",
        ),
    ],
    fixed_when: Some("The CRD's NonStructuralSchema condition is gone."),
    link: links::CRDS,
    avoid: &[avoid::DELETE_CRD],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |crd: &Object| {
        let violation = crd.condition_if_true("NonStructuralSchema")?;
        let summary = format!(
            "the CRD {} has a non-structural schema: {}",
            crd.name(),
            text::brief(violation.message(), 140)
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
