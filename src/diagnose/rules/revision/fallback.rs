use crate::diagnose::revision_diff;
use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "revision.fallback",
    area: Area::Revision,
    role: Role::Down,
    step: Step::Revisions,
    title: "A revision was rolled back",
    meaning: "On a single node, the startup monitor restores the last good revision when the new one is not \
        ready in five minutes. It tries the bad one again after a back-off, and each try is an outage.",
    impact: None,
    recovery: "Undo the configuration change that made the failed revision. The revision in the message is the \
        one that failed.",
    decisions: &[
        Decision::change(
            "The failed revision came from a change of yours",
            "Undo that change. The operator makes a new revision.",
        ),
        Decision::look(
            "Nobody changed anything",
            "Keep the failed revision's log, and escalate.",
        ),
    ],
    fixed_when: Some("The node runs the latest revision, and the condition clears."),
    link: links::OPENSHIFT_STATIC_PODS,
    avoid: &[avoid::MANIFESTS, avoid::REVISIONS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
