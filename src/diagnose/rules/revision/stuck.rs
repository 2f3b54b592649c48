use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.stuck");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
