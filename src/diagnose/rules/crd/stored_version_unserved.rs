use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.stored-version-unserved");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
