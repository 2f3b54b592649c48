use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "crd.stored-version-unserved",
    area: Area::Crd,
    role: Role::Fault,
    step: Step::Extensions,
    title: "A CRD still stores a version that it does not serve",
    meaning: "status.storedVersions lists a version that is no longer served, so storage was never migrated. The \
        API refuses any update of the CRD that drops that version.",
    impact: Some("An update of the CRD that drops that version is refused."),
    recovery: "Rewrite every resource so that it is stored in the current version, then remove the old one from \
        status.storedVersions.",
    decisions: &[
        Decision::change(
            "First",
            "Write every resource back unchanged, or run a storage version migration. \
             That stores each in the current version.",
        ),
        Decision::change(
            "Every write has succeeded",
            "Patch the old version out of status.storedVersions, with \
             --subresource=status. Done sooner, it lets an update make the remaining \
             resources unreadable.",
        ),
    ],
    fixed_when: Some("status.storedVersions lists only served versions."),
    link: links::CRD_VERSIONS,
    avoid: &[avoid::DELETE_CRD],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |object: &Object| {
        let stale = Crd(object).unserved_stored_version()?;
        let finding = RULE.warning(format!(
            "the CRD {} still stores {stale}, which it no longer serves",
            object.name()
        ));
        let stored = Evidence::fact(
            object,
            format!(
                "status.storedVersions: {}",
                text::some_of(Crd(object).stored_versions(), 10)
            ),
        )
        .into_proof();
        Some(crd_at_fault(
            cluster,
            finding.evidence([stored]),
            object,
            None,
        ))
    };
    cluster.unquiet_crds().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_unmigrated_version_is_named() {
        let world = World::kubeadm().extension().patch(
            Kind::Crd,
            "widgets.shop.test",
            json!({"status": {"storedVersions": ["v1alpha1", "v1"]}}),
        );
        world.assert_root("crd.stored-version-unserved", "v1alpha1");
    }

    #[test]
    fn a_served_version_may_be_stored() {
        World::kubeadm()
            .extension()
            .patch(
                Kind::Crd,
                "widgets.shop.test",
                json!({"status": {"storedVersions": ["v1"]}}),
            )
            .assert_quiet();
    }
}
