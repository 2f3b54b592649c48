use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.stored-version-unserved");

pub fn check(cluster: &Cluster<'_>, crd: Crd<'_>) -> Option<Finding> {
    let (name, stale) = (crd.0.name(), crd.unserved_stored_version()?);
    let summary = format!("the CRD {name} still stores {stale}, which it no longer serves");
    let versions = text::some_of(crd.stored_versions(), 10);
    let stored = Evidence::proof(&crd.0.id, format!("status.storedVersions: {versions}"));
    let finding = RULE.warning(summary).evidence([stored]);
    Some(crd_at_fault(cluster, finding, crd, None))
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
