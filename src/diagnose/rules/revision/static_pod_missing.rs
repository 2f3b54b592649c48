use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.static-pod-missing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |condition: &ControllerCondition<'_>| {
        let guarded = text::between(&condition.message, "Missing operand on node ", ",")
            .map(|node| node.trim_end_matches(']'));
        let node = if condition.controller() == "GuardController" {
            guarded?
        } else {
            guarded.or(condition.node())?
        };
        let is_joining = cluster
            .node(node)
            .is_some_and(|node| !cluster.has_lasted(node.0.created(), Span::minutes(30)));
        let summary = format!(
            "the new {} pod has not appeared on {node}",
            condition.operator
        );
        let finding = if is_joining {
            RULE.info(summary).planned()
        } else {
            RULE.warning(summary)
        };
        // With no pod there, and no word from the machine, this is all that is known of why it is away.
        let operand = condition.operand()?;
        let is_all_there_is = condition.controller() != "GuardController"
            && cluster.static_pod(operand, node).is_none()
            && cluster.host(node).is_none()
            && !cluster.is_node_down(node);
        let finding = finding.each(
            is_all_there_is.then(|| Part::static_pod(operand.name, node)),
            Finding::explains,
        );
        Some(
            finding
                .on(node)
                .part(Part::Rollout(operand.name))
                .needs(Need::out(Part::static_pod(operand.name, node)))
                .reported_by(condition)
                .next([Shell(cluster).kubelet_log(node)]),
        )
    };
    let mut findings: Vec<_> = cluster
        .conditions_of(&["MissingStaticPodController", "GuardController"])
        .filter_map(finding)
        .collect();
    // Both controllers may report one pod. The one that says why is kept.
    findings.sort_by_key(|finding| {
        (
            finding.subjects.clone(),
            std::cmp::Reverse(finding.links.explains.len()),
        )
    });
    findings.dedup_by(|later, first| {
        let is_the_same = later.subjects == first.subjects && later.parts() == first.parts();
        if is_the_same {
            first.since = first.since.into_iter().chain(later.since).min();
        }
        is_the_same
    });
    findings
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
