use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.stuck-deleting");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_stuck = |resource: &Object, _| {
        resource
            .deleted()
            .is_some_and(|at| !cluster.is_within(Some(at), cluster.thresholds().resource_stuck))
    };
    let finding = |(extension, stuck): (&Extension<'_>, Vec<&Object>)| {
        let finalizers = text::some_of(extension::finalizers(stuck[0]), 2);
        let orphaned = if extension.controllers.is_empty() {
            "; no controller was found"
        } else {
            ""
        };
        let summary = format!(
            "{} has been deleting{}, held by {finalizers}{orphaned}",
            resource_names(&stuck),
            cluster.for_how_long(stuck[0].deleted())
        );
        resources_at_fault(cluster, RULE.warning(summary), &stuck)
            .each(extension::finalizers(stuck[0]), |finding, name| {
                finding.part(Part::Finalizer(name.to_owned()))
            })
            .removable()
    };
    unwell_by_kind(cluster, is_stuck)
        .into_iter()
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_finalizer_is_named_and_explains_the_namespace() {
        let world = World::kubeadm()
            .extension()
            .widget("a", json!({"metadata": {"deletionTimestamp": ago(60), "finalizers": ["shop.test/cleanup"]}}));
        let world = world.terminating(
            "old",
            "NamespaceFinalizersRemaining",
            "shop.test/cleanup in 1 resource instances",
        );
        world
            .assert_root("resource.stuck-deleting", "shop.test/cleanup")
            .assert_symptoms(&["resource.namespace-stuck"]);
    }

    #[test]
    fn a_finalizer_needs_a_while() {
        World::kubeadm()
            .extension()
            .widget(
                "a",
                json!({
                    "metadata": {"deletionTimestamp": ago(2), "finalizers": ["shop.test/cleanup"]},
                }),
            )
            .assert_quiet();
    }
}
