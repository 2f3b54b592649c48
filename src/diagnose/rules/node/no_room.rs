use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.no-room");

pub fn check(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Scheduling(obstacle) = accusation.part else {
        return None;
    };
    let (who, words) = (accusation.who(), accusation.words());
    let finding = |summary| accusation.finding(cluster, &RULE, summary).beyond_doubt();
    let finding = match obstacle {
        Obstacle::NoRoom => {
            finding(format!("no node has room for {who}: {words}")).subject("nodes")
        }
        Obstacle::NoNodes => {
            finding(format!("the cluster has no nodes for {who}: {words}")).subject("nodes")
        }
        Obstacle::NodesAway => {
            // Nodes that are down or being updated have findings of their own.
            let quiet = cluster.nodes().filter(|node| node.is_quiet());
            let cordoned = Vec::from_iter(quiet.filter(|node| node.is_cordoned()).map(Node::name));
            if cordoned.is_empty() {
                return None;
            }
            let count = text::count(cordoned.len(), "node");
            let names = text::some_of(&cordoned, 3);
            let summary = format!("{count} cordoned ({names}), so none is left for {who}");
            let finding = finding(summary).with("cordoned", Fact::from_iter(&cordoned));
            finding.each(cordoned, Finding::about_node)
        }
        _ => return None,
    };
    let why = "What each node has left, and its taints.";
    let nodes = Shell(cluster).kubectl("describe nodes", &[], why);
    Some(finding.next([accusation.show(cluster), nodes]))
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

    #[test]
    fn a_drain_gets_more_time_than_a_cordon_of_every_node() {
        let cordoned = |minutes, nodes: &[&str]| {
            let mut world = dns_is_told("0/4 nodes are available: 4 node(s) were unschedulable.")
                .condition(
                    Kind::Deployment,
                    "kube-system/coredns",
                    "Available=False",
                    "",
                    minutes,
                );
            for node in nodes {
                world = world.patch(Kind::Node, node, json!({"spec": {"unschedulable": true}}));
            }
            world
        };
        cordoned(1, &["worker-0"]).assert_healthy();
        cordoned(0, &["master-0", "master-1", "master-2", "worker-0"])
            .assert_root("node.no-room", "4 nodes");
    }
}
