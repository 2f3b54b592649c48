use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "revision.stuck",
    area: Area::Revision,
    role: Role::Messenger,
    step: Step::Revisions,
    title: "A rollout has stopped moving",
    meaning: "A node takes three to five minutes. The rollout has no timeout, so it waits for ever on a node \
        where the new pod does not become ready.",
    impact: Some("No change of configuration or certificates reaches the masters."),
    recovery: "The operator's log says what it is waiting for. Repair that node, or undo the change; a newer \
        revision replaces the one in flight.",
    decisions: &[
        Decision::look(
            "The new pod on that node is not ready",
            "Read its log, and the kubelet's.",
        ),
        Decision::change(
            "The new revision is at fault",
            "Undo the change that made it. A newer revision replaces the one that is \
             being installed.",
        ),
    ],
    fixed_when: None,
    link: links::OPENSHIFT_STATIC_PODS,
    avoid: &[avoid::MANIFESTS, avoid::REVISIONS, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |rollout: &Rollout<'_>| {
        let since = rollout
            .last_progress(cluster)
            .filter(|since| !cluster.is_within(Some(*since), cluster.thresholds().rollout_stuck))?;
        let node = rollout.active().or_else(|| {
            rollout
                .nodes
                .iter()
                .find(|node| cluster.is_node_down(node.node))
        });
        let place = node.map(|node| {
            format!(
                " on {}{}",
                node.node,
                node.stage
                    .map(|(stage, _)| format!(" ({stage})"))
                    .unwrap_or_default()
            )
        });
        let (name, waited) = (rollout.operand.name, cluster.for_how_long(Some(since)));
        let finding = RULE.warning(format!(
            "{name} revision {} has been stuck{waited}{}",
            rollout.latest,
            place.unwrap_or_default()
        ));
        let finding = finding
            .part(Part::Rollout(name))
            .each(node, |finding, node| {
                finding
                    .on(node.node)
                    .needs(Need::unwell(Part::static_pod(name, node.node)))
            })
            .each(rollout.resource, |f, resource| f.about(&resource.id));
        let failures = cluster.events_within(RECENT).filter(|event| {
            event.is_warning() && event.object.namespace() == rollout.operand.operator_namespace
        });
        let finding = finding
            .explains_operator(name)
            .evidence([rollout.evidence()])
            .evidence(failures.take(2).map(Evidence::event));
        // It became a fault only once it overran, which is what a cause has to precede.
        Some(
            finding
                .since(since + Span::from_std(cluster.thresholds().rollout_stuck).ok()?)
                .next([operator_log(cluster, rollout.operand)]),
        )
    };
    cluster
        .rollouts()
        .iter()
        .filter(|rollout| !rollout.is_done())
        .filter_map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_orderly_rollout_is_healthy_and_a_still_one_is_not() {
        World::openshift()
            .rolling_out("master-1", 4)
            .assert_healthy();
        World::openshift()
            .rolling_out("master-1", 40)
            .assert_root("revision.stuck", "master-1");
    }
}
