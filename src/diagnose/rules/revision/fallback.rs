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
        let node = cluster.rollout(operand).and_then(|rollout| {
            rollout
                .nodes
                .iter()
                .find(|node| node.failure.is_some())
                .or(rollout.nodes.first())
        });
        let failed = node
            .and_then(|node| node.failure.as_ref())
            .map(|failure| failure.revision);
        let changes = node.zip(failed).and_then(|(node, failed)| {
            revision_diff::between(cluster, operand, node.current, failed)
        });
        let finding = RULE
            .warning(format!(
                "a new revision of {} did not come up: {}",
                operand.name,
                gist(condition)
            ))
            .part(Part::Rollout(operand.name))
            .each(node, |finding, node| finding.on(node.node));
        let changes = changes
            .into_iter()
            .flatten()
            .take(4)
            .map(|change| Evidence::new("the failed revision", change, None));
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
