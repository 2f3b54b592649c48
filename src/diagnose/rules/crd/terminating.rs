use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.terminating");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |object: &Object| {
        let deleted = object
            .deleted()
            .filter(|deleted| cluster.age(*deleted) > BLIP)?;
        let kind = Crd(object).kind();
        let left: Vec<_> = cluster
            .state
            .unwell(&kind)
            .map(|(resource, _)| resource)
            .collect();
        let held = left.first().map(|first| {
            format!(
                ", held by {} ({})",
                text::some_of(left.iter().map(|r| r.id.path()), 2),
                text::some_of(extension::finalizers(first), 2)
            )
        });
        let finding = RULE.warning(format!(
            "the CRD {} has been terminating{}{}",
            object.name(),
            cluster.for_how_long(Some(deleted)),
            held.unwrap_or_default()
        ));
        let remaining =
            Shell(cluster).kubectl("get {} -A", &[object.name()], "The resources that remain.");
        let finding = finding
            .since(deleted)
            .evidence([Evidence::new(
                &object.id,
                "its deletion was requested",
                Some(deleted),
            )])
            .next([remaining]);
        Some(crd_at_fault(
            cluster,
            finding,
            object,
            object.condition_if_true("Terminating"),
        ))
    };
    cluster.unquiet_crds().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_deleted_crd_explains_its_stuck_resources() {
        let deleted = || json!({"metadata": {"deletionTimestamp": ago(60), "finalizers": ["shop.test/cleanup"]}});
        let world = World::kubeadm()
            .extension()
            .patch(Kind::Crd, "widgets.shop.test", deleted())
            .widget("a", deleted());
        world
            .assert_root("crd.terminating", "shop.test/cleanup")
            .assert_symptoms(&["resource.stuck-deleting"]);
    }

    #[test]
    fn a_deletion_needs_a_moment() {
        World::kubeadm()
            .extension()
            .patch(
                Kind::Crd,
                "widgets.shop.test",
                json!({"metadata": {"deletionTimestamp": ago(1)}}),
            )
            .assert_quiet();
    }
}
