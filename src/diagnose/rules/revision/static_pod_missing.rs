use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "revision.static-pod-missing",
    area: Area::Revision,
    role: Role::Down,
    step: Step::Revisions,
    title: "A static pod did not appear",
    meaning: "The installer wrote the manifest, but the kubelet has not reported the pod. The kubelet or the \
        runtime is stuck, or cannot reach the API.",
    impact: None,
    recovery: "Read the kubelet's log on that node. Restarting the kubelet there usually makes it pick the \
        manifest up.",
    decisions: &[
        Decision::change(
            "The kubelet's log shows the runtime failing",
            "Repair the runtime on that node.",
        ),
        Decision::change(
            "The kubelet's log says nothing of the pod",
            "Restart the kubelet on that node alone. Running containers stay up.",
        ),
    ],
    fixed_when: Some("The pod is there at the new revision."),
    link: links::OPENSHIFT_STATIC_PODS,
    avoid: &[avoid::MANIFESTS, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
        Some(
            finding
                .on(node)
                .part(Part::Rollout(condition.operand()?.name))
                .needs(Need::out(Part::static_pod(condition.operand()?.name, node)))
                .reported_by(condition)
                .next([cluster.kubelet_log(node)]),
        )
    };
    let mut findings: Vec<_> = cluster
        .conditions_of(&["MissingStaticPodController", "GuardController"])
        .filter_map(finding)
        .collect();
    findings.dedup_by(|later, first| {
        later.subjects == first.subjects && later.parts() == first.parts()
    });
    findings
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_node_whose_kubelet_is_stuck_is_named() {
        let message = "static pod lifecycle failure - static pod: \"etcd\" for revision: 8 on node: \"master-2\" didn't show up";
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
