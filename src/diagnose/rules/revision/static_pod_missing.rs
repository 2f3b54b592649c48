use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.static-pod-missing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    // Both controllers may report one pod.
    let mut reports = BTreeMap::<_, Vec<_>>::new();
    for condition in cluster.conditions_of(&["MissingStaticPodController", "GuardController"]) {
        let guarded = text::between(&condition.message, "Missing operand on node ", ",");
        let guarded = guarded.map(|node| node.trim_end_matches(']'));
        if let Some(node) = guarded.or(condition.node().filter(|_| !is_the_guards(condition))) {
            let pod = (node, condition.operator);
            reports.entry(pod).or_default().push(condition);
        }
    }
    let findings = reports.iter();
    findings
        .filter_map(|((node, _), reports)| finding(cluster, node, reports))
        .collect()
}

fn is_the_guards(condition: &ControllerCondition<'_>) -> bool {
    condition.controller() == "GuardController"
}

fn finding(
    cluster: &Cluster<'_>,
    node: &str,
    reports: &[&ControllerCondition<'_>],
) -> Option<Finding> {
    let operand = reports.first()?.operand()?;
    let part = Part::static_pod(operand.name, node);
    let created = cluster.node(node).and_then(|node| node.0.created());
    let is_joining = !cluster.has_lasted(created, Span::minutes(30));
    // With no pod there, and no word from the machine, this is all that is known of why it is away.
    let is_all_there_is = !reports.iter().all(|report| is_the_guards(report))
        && cluster.static_pod(operand, node).is_none()
        && cluster.host(node).is_none()
        && !cluster.is_node_down(node);
    let summary = format!("the new {} pod has not appeared on {node}", operand.name);
    let finding = RULE
        .finding(Severity::warning_if(!is_joining), summary)
        .planned_if(is_joining)
        .on(node)
        .part(Part::Rollout(operand.name))
        .needs(Need::out(part.clone()))
        .each(is_all_there_is.then_some(part), Finding::explains)
        .each(reports.iter().copied(), Finding::reported_by);
    Some(finding.next([Shell(cluster).kubelet_log(node)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_node_whose_kubelet_is_stuck_is_named() {
        let message = "static pod lifecycle failure - static pod: \"etcd\" for revision: \
             8 on node: \"master-2\" didn't show up";
        World::openshift()
            .degraded(ETCD, "MissingStaticPodController", message)
            .assert_root("revision.static-pod-missing", "master-2");
    }

    #[test]
    fn a_master_that_is_joining_has_no_pods_yet() {
        World::openshift()
            .patch(
                Kind::Node,
                "master-2",
                json!({"metadata": {"creationTimestamp": ago(5)}}),
            )
            .degraded(
                ETCD,
                "GuardController",
                "Missing operand on node master-2, x",
            )
            .assert_healthy();
    }
}
