use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.stuck-deleting");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |(extension, stuck): (&Extension<'_>, Vec<&Object>)| {
        let finalizers = || extension::finalizers(stuck[0]);
        let names = text::some_of(finalizers(), 2);
        let how_long = cluster.for_how_long(stuck[0].deleted());
        let mut trouble = format!("has been deleting{how_long}, held by {names}");
        if extension.controllers.is_empty() {
            trouble += "; no controller was found";
        }
        let parts = finalizers().map(|name| Part::Finalizer(name.to_owned()));
        let finding = resources_at_fault(cluster, &RULE, Severity::Warning, &stuck, &trouble);
        finding.each(parts, Finding::part).removable()
    };
    let stuck = unwell_by_kind(cluster, |resource, _| is_stuck_deleting(cluster, resource));
    stuck.into_iter().map(finding).collect()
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
