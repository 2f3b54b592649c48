use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.restarting");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let masters_down = cluster
        .masters
        .iter()
        .filter(|node| node.not_ready().is_some())
        .count();
    let planned = cluster
        .unquiet_nodes()
        .filter(|node| node.is_updating() || node.not_ready().is_some());
    let planned = planned
        .filter(|node| !node.is_master() || masters_down <= 1)
        .filter_map(|node| Some((node, cluster.planned_work(node)?)));
    let (masters, workers): (Vec<_>, Vec<_>) = planned.partition(|(node, _)| node.is_master());
    [masters, workers]
        .iter()
        .filter_map(|nodes| finding(cluster, nodes))
        .chain(just_back(cluster))
        .collect()
}

fn finding(cluster: &Cluster<'_>, nodes: &[(Node<'_>, Time)]) -> Option<Finding> {
    let (first, _) = nodes.first()?;
    let doing = if first.not_ready().is_some() {
        "restarting for planned work"
    } else {
        "being drained or updated"
    };
    let names = text::some_of(nodes.iter().map(|(node, _)| node.name()), 3);
    let finding = RULE
        .info(format!(
            "{names} {} {doing}",
            if nodes.len() == 1 { "is" } else { "are" }
        ))
        .planned();
    // The masters go one after another, so the operators may have been complaining since the first of them.
    let pool = cluster.state.find(
        &Kind::MachineConfigPool,
        "",
        if first.is_master() {
            "master"
        } else {
            "worker"
        },
    );
    let finding = finding.since(pool.and_then(|pool| pool.condition_if_true("Updating")?.since()));
    Some(
        finding.each(nodes.iter().take(50), |finding, (node, since)| {
            let state = format!(
                "cordoned: {}; machine-config state: {}",
                node.is_cordoned(),
                node.machine_config("state")
            );
            let reports = cluster
                .conditions_of(&["NodeController"])
                .filter(|condition| text::mentions(&condition.message, node.name()));
            let finding = finding
                .on(node.name())
                .part(Part::Node(node.name().to_owned()))
                .since(*since)
                .evidence([Evidence::fact(node.0, state)]);
            finding
                .each(reports, Finding::reported_by)
                .next([Shell(cluster).describe(&node.0.id)])
        }),
    )
}

/// Between one master's turn and the next, the operators' conditions still describe the last.
fn just_back(cluster: &Cluster<'_>) -> Option<Finding> {
    let pool = cluster.state.find(&Kind::MachineConfigPool, "", "master")?;
    let updating = pool.condition_if_true("Updating").filter(|_| {
        cluster
            .masters
            .iter()
            .all(|node| node.not_ready().is_none() && !node.is_updating())
    })?;
    let node = cluster
        .masters
        .iter()
        .find(|node| !cluster.has_lasted(node.ready_since(), Span::minutes(5)))?;
    let finding = RULE
        .info(format!(
            "{} has just come back from its update",
            node.name()
        ))
        .planned()
        .on(node.name())
        .part(Part::Node(node.name().to_owned()));
    Some(
        finding
            .since(updating.since())
            .evidence([Evidence::condition(pool, updating)])
            .next([Shell(cluster).describe(&node.0.id)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_reboot_is_healthy_until_it_overruns() {
        let rebooting = |minutes| {
            World::openshift()
                .updating("master-1", "Working")
                .node_down("master-1", minutes)
        };
        rebooting(3)
            .degraded(
                ETCD,
                "EtcdMembers",
                "2 of 3 members are available, master-1 is unhealthy",
            )
            .assert_healthy();
        rebooting(45).assert_root("node.not-ready", "master-1");
    }

    #[test]
    fn a_second_master_down_ends_the_excuse() {
        World::openshift()
            .updating("master-1", "Working")
            .node_down("master-1", 3)
            .node_down("master-2", 1)
            .diagnosed()
            .assert_first("node.not-ready")
            .assert_verdict(Verdict::Critical);
    }
}
