use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.no-room");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| {
        matches!(
            part,
            Part::Scheduling(Obstacle::NoRoom | Obstacle::NodesAway | Obstacle::NoNodes)
        )
    })
    .iter()
    .filter_map(|accusation| finding(cluster, accusation))
    .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let nodes = Shell(cluster).kubectl(
        "describe nodes",
        &[],
        "What each node has left, and its taints.",
    );
    if accusation.part != Part::Scheduling(Obstacle::NodesAway) {
        let lack = if accusation.part == Part::Scheduling(Obstacle::NoRoom) {
            "no node has room"
        } else {
            "the cluster has no nodes"
        };
        let summary = format!("{lack} for {}: {}", accusation.who(), accusation.words());
        return Some(
            accusation
                .finding(cluster, &RULE, summary)
                .beyond_doubt()
                .subject("nodes")
                .next([accusation.show(cluster), nodes]),
        );
    }
    // Nodes that are down or being updated have findings of their own.
    let cordoned: Vec<_> = cluster
        .nodes()
        .filter(|node| node.is_cordoned() && node.is_quiet())
        .map(Node::name)
        .collect();
    if cordoned.is_empty() {
        return None;
    }
    let summary = format!(
        "{} cordoned ({}), so none is left for {}",
        text::count(cordoned.len(), "node"),
        text::some_of(&cordoned, 3),
        accusation.who()
    );
    let finding = accusation.finding(cluster, &RULE, summary).beyond_doubt();
    let finding = finding.with("cordoned", Fact::from_iter(&cordoned));
    Some(
        finding
            .each(cordoned, |finding, node| {
                finding.about(&ObjectId::node(node))
            })
            .next([accusation.show(cluster), nodes]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn dns_is_told(message: &str) -> World {
        World::kubeadm()
            .workload("kube-system/coredns")
            .unschedulable("kube-system/coredns", message)
    }

    #[test]
    fn full_nodes_explain_a_pending_platform_pod() {
        dns_is_told("0/4 nodes are available: 4 Insufficient cpu.")
            .assert_root("node.no-room", "Insufficient cpu")
            .assert_cause("network.component-down", "node.no-room");
    }

    #[test]
    fn a_cordon_is_blamed_only_when_it_keeps_the_platform_from_running() {
        let cordon = || json!({"spec": {"unschedulable": true}});
        World::kubeadm()
            .patch(Kind::Node, "worker-0", cordon())
            .assert_quiet();
        dns_is_told("0/4 nodes are available: 1 node(s) were unschedulable.")
            .patch(Kind::Node, "worker-0", cordon())
            .assert_root("node.no-room", "worker-0");
    }

    #[test]
    fn oc_uncordons_under_adm() {
        World::openshift()
            .workload("kube-system/coredns")
            .unschedulable(
                "kube-system/coredns",
                "0/4 nodes are available: 1 node(s) were unschedulable.",
            )
            .patch(
                Kind::Node,
                "worker-0",
                json!({"spec": {"unschedulable": true}}),
            )
            .assert_root("node.no-room", "worker-0")
            .assert_advises("oc adm uncordon worker-0");
    }
}
