use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("network.kubelet-unreachable");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let is_up = |node: &str| !cluster.is_node_down(node) && !cluster.is_settling(node);
    let mut all = accusations(cluster, |part, mode| {
        matches!(part, Part::Kubelet(node) if is_up(node)) && mode.is_no_answer()
    });
    all.retain(Accusation::is_repeated);
    let first = all.first()?;
    let nodes: Vec<_> = all.iter().filter_map(|one| one.part.node()).collect();
    let (names, verb) = (text::some_of(&nodes, 3), first.mode.verb());
    let summary = format!("port 10250 of {names} {verb}, for {}", first.who());
    let finding = first
        .finding(cluster, &RULE, summary)
        .each(nodes, Finding::on)
        .each(all.iter().map(|one| one.part.clone()), Finding::outage_of)
        .each(first.callers(), Finding::needs_the_network_of);
    Some(finding.next([first.show(cluster)]))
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
