use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.stuck");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let rollout = cluster.rollout(operand).filter(|own| !own.is_done())?;
    let (since, patience) = (
        rollout.last_progress(cluster)?,
        cluster.thresholds().rollout_stuck,
    );
    if cluster.is_within(Some(since), patience) {
        return None;
    }
    let (name, waited) = (operand.name, cluster.for_how_long(Some(since)));
    let summary = format!("{name} revision {} has been stuck{waited}", rollout.latest);
    let mut finding = RULE.warning(summary);
    let mut nodes = rollout.nodes.iter();
    let down = nodes.find(|turn| cluster.is_node_down(turn.node));
    if let Some(turn) = rollout.active().or(down) {
        finding.summary += &format!(" on {}", turn.node);
        if let Some((stage, _)) = turn.stage {
            finding.summary += &format!(" ({stage})");
        }
        let pod = Part::static_pod(name, turn.node);
        finding = finding.on(turn.node).needs(Need::unwell(pod));
    }
    let failures = cluster
        .events_within(RECENT)
        .filter(|one| one.is_warning() && one.object.namespace() == operand.operator_namespace);
    let finding = finding
        .part(Part::Rollout(name))
        .each(rollout.resource.map(|own| &own.id), Finding::about)
        .explains_operator(name)
        .evidence([rollout.evidence()])
        .evidence(failures.take(2).map(Evidence::event))
        .next([operator_log(cluster, operand)]);
    // It became a fault only once it overran, which is what a cause has to precede.
    Some(finding.since(since + Span::from_std(patience).ok()?))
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
