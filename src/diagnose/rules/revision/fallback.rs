use crate::diagnose::revision_diff;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.fallback");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let conditions = cluster.conditions_of(&[
        "StaticPodFallbackRevision",
        "StartupMonitorPod",
        "StartupMonitorPodContainerExcessiveRestarts",
    ]);
    let finding = |condition: &ControllerCondition<'_>| {
        let operand = condition.operand()?;
        let nodes = cluster.rollout(operand).map_or(&[][..], |own| &own.nodes);
        let failed = nodes.iter().find(|node| node.failure.is_some());
        let changes = failed.and_then(|node| {
            revision_diff::between(
                cluster,
                operand,
                node.current,
                node.failure.as_ref()?.revision,
            )
        });
        let (name, gist) = (operand.name, gist(condition));
        let finding = RULE
            .warning(format!("a new revision of {name} did not come up: {gist}"))
            .part(Part::Rollout(name))
            .each(failed.or(nodes.first()).map(|node| node.node), Finding::on);
        let changes = changes.into_iter().flatten().take(4);
        let changes = changes.map(|change| Evidence::new("the failed revision", change, None));
        Some(in_its_words(cluster, finding, condition).evidence(changes))
    };
    conditions.filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_rollback_is_reported_in_the_operators_words() {
        let world = World::openshift().degraded(
            API_SERVER,
            "StaticPodFallbackRevision",
            "a static pod was rolled back to revision 8 due to NotReady",
        );
        world.assert_root("revision.fallback", "revision 8");
    }

    #[test]
    fn a_monitor_that_has_only_just_complained_is_no_finding() {
        World::openshift()
            .condition(
                API_SERVER.kind.clone(),
                "cluster",
                "StartupMonitorPodDegraded=True",
                "is not ready",
                1,
            )
            .assert_quiet();
    }
}
