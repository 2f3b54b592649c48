use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("network.kubelet-unreachable");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_up = |node: &str| !cluster.is_node_down(node) && !cluster.is_settling(node);
    let mut all = accusations(cluster, |part, mode| {
        matches!(part, Part::Kubelet(node) if is_up(node)) && mode.is_no_answer()
    });
    all.retain(Accusation::is_repeated);
    let Some(first) = all.first() else {
        return Vec::new();
    };
    let nodes: Vec<_> = all
        .iter()
        .filter_map(|accusation| accusation.part.node())
        .collect();
    let summary = format!(
        "port 10250 of {} {}, for {}",
        text::some_of(&nodes, 3),
        first.mode.verb(),
        first.who()
    );
    let mut finding = first
        .finding(cluster, &RULE, summary)
        .next([first.show(cluster)]);
    for node in nodes {
        finding = finding.on(node).outage_of(Part::Kubelet(node.to_owned()));
    }
    for node in first
        .witnesses
        .iter()
        .filter_map(|witness| witness.quote.origin.node())
    {
        finding = finding.needs(Need::out(Part::on_node(Duty::PodNetwork, node)));
    }
    vec![finding]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_closed_port_explains_an_unready_metrics_server() {
        let line = "E0601 Failed to scrape node: Get \"https://127.0.0.13:10250/metrics/resource\": \
             dial tcp 127.0.0.13:10250: connect: no route to host";
        let world = || World::kubeadm().workload("kube-system/metrics-server");
        world()
            .pod_log("kube-system/metrics-server-1", "main", line, 5)
            .assert_quiet();
        world()
            .unready("kube-system/metrics-server", line)
            .assert_root("network.kubelet-unreachable", "worker-0")
            .assert_cause("controller.add-on-down", "network.kubelet-unreachable");
    }
}
