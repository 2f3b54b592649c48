use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("crd.terminating");

pub fn check(cluster: &Cluster<'_>, crd: Crd<'_>) -> Option<Finding> {
    let deleted = crd.0.deleted().filter(|at| cluster.age(*at) > BLIP)?;
    let (name, how_long) = (crd.0.name(), cluster.for_how_long(Some(deleted)));
    let mut summary = format!("the CRD {name} has been terminating{how_long}");
    let left: Vec<_> = cluster.state.unwell(&crd.kind()).collect();
    if let Some((first, _)) = left.first() {
        let names = text::some_of(left.iter().map(|(resource, _)| resource.id.path()), 2);
        let finalizers = text::some_of(extension::finalizers(first), 2);
        summary += &format!(", held by {names} ({finalizers})");
    }
    let requested = Evidence::new(&crd.0.id, "its deletion was requested", Some(deleted));
    let remaining = Shell(cluster).kubectl("get {} -A", &[name], "The resources that remain.");
    let finding = RULE.warning(summary).onset(requested).next([remaining]);
    let terminating = crd.0.condition_if_true("Terminating");
    Some(crd_at_fault(cluster, finding, crd, terminating))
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
