use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("network.pods-unreachable");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let towards_pods = cluster
        .state
        .all(&Kind::ConnectivityCheck)
        .filter_map(|check| {
            let node = check.name().split_once("-to-network-check-target-")?.1;
            let node = cluster.nodes().find(|known| {
                known.name() == node || known.name().split('.').next() == Some(node)
            })?;
            let is_up = node.not_ready().is_none()
                && !node.is_updating()
                && cluster.has_lasted(node.ready_since(), Span::minutes(10));
            Some((
                check,
                unreachable(cluster, check).filter(|_| is_up)?,
                node.name(),
            ))
        });
    let failing: Vec<_> = towards_pods.collect();
    let nodes: BTreeSet<_> = failing.iter().map(|(.., node)| *node).collect();
    if nodes.is_empty() {
        return Vec::new();
    }
    let finding = RULE
        .warning(format!(
            "pods on {} cannot be reached over the pod network",
            text::some_of(&nodes, 3)
        ))
        .each(nodes, |finding, node| {
            finding
                .on(node)
                .outage_of(Part::on_node(Duty::PodNetwork, node))
                .breaks(Part::PathToPods)
        });
    let finding = finding.each(failing, |f, (check, reachable, _)| {
        f.since(reachable.since())
            .evidence([Evidence::condition(check, reachable)])
    });
    let plugin = cluster
        .pods_on_duty(Duty::PodNetwork)
        .find(|pod| !pod.name().contains("multus"));
    let namespace = plugin.map_or("openshift-ovn-kubernetes", |pod| pod.0.namespace());
    vec![finding.explains_operator("network").next([
        connectivity_checks(cluster),
        Shell(cluster).show_pods(namespace),
    ])]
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
