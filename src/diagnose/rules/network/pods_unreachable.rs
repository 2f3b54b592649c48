use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("network.pods-unreachable");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let checks = cluster.state.all(&Kind::ConnectivityCheck);
    let towards_pods = checks.filter_map(|check| {
        let name = check.name().split_once("-to-network-check-target-")?.1;
        let node = cluster
            .nodes()
            .find(|node| node.name() == name || node.name().split('.').next() == Some(name))?;
        let is_up = node.not_ready().is_none()
            && !node.is_updating()
            && cluster.has_lasted(node.ready_since(), Span::minutes(10));
        let reachable = unreachable(cluster, check).filter(|_| is_up)?;
        Some((node.name(), Evidence::condition(check, reachable)))
    });
    let (nodes, evidence): (BTreeSet<_>, Vec<_>) = towards_pods.unzip();
    if nodes.is_empty() {
        return None;
    }
    let place = whereabouts(&nodes);
    let summary = format!("pods{place} cannot be reached over the pod network");
    let networks = nodes.iter().map(|one| Part::on_node(Duty::PodNetwork, one));
    let mut plugins = cluster.pods_on_duty(Duty::PodNetwork);
    let plugin = plugins.find(|pod| !pod.name().contains("multus"));
    let namespace = plugin.map_or("openshift-ovn-kubernetes", |pod| pod.0.namespace());
    let finding = RULE
        .warning(summary)
        .each(networks, Finding::outage_of)
        .each(nodes, Finding::on)
        .breaks(Part::PathToPods)
        .each(evidence, Finding::onset)
        .explains_operator("network")
        .next([connectivity_checks(cluster)]);
    Some(finding.next([Shell(cluster).show_pods(namespace)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_broken_overlay_explains_an_unavailable_aggregated_api() {
        let world = World::openshift().connectivity(
            "network-check-target-master-2",
            "127.0.0.8:8080",
            "TCPConnectError",
            30,
        );
        let world = world.api_service(
            "v1.apps.test",
            "FailedDiscoveryCheck",
            "failing or missing response: i/o timeout",
        );
        world
            .assert_root("network.pods-unreachable", "master-2")
            .assert_symptoms(&["apiservice.unavailable"]);
    }

    #[test]
    fn a_check_towards_a_node_that_is_being_updated_is_expected_to_fail() {
        World::openshift()
            .updating("master-2", "Working")
            .connectivity(
                "network-check-target-master-2",
                "127.0.0.8:8080",
                "TCPConnectError",
                9,
            )
            .assert_healthy();
    }
}
