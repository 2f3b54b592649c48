use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.restarting");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let (masters, workers): (Vec<_>, Vec<_>) = cluster
        .unquiet_nodes()
        .filter(|node| node.is_updating() || node.not_ready().is_some())
        .filter(|node| !node.is_master() || cluster.masters_down() <= 1)
        .filter_map(|node| Some((node, cluster.planned_work(node)?)))
        .partition(|(node, _)| node.is_master());
    let masters = finding(cluster, "master", &masters);
    let workers = finding(cluster, "worker", &workers);
    let findings = [masters, workers, just_back(cluster)];
    findings.into_iter().flatten().collect()
}

fn finding(cluster: &Cluster<'_>, pool: &str, nodes: &[(Node<'_>, Time)]) -> Option<Finding> {
    let (first, _) = nodes.first()?;
    let doing = if first.not_ready().is_some() {
        "restarting for planned work"
    } else {
        "being drained or updated"
    };
    let names = text::some_of(nodes.iter().map(|(node, _)| node.name()), 3);
    let is = if nodes.len() == 1 { "is" } else { "are" };
    let mut finding = RULE.info(format!("{names} {is} {doing}")).planned();
    for (node, since) in nodes.iter().take(50) {
        let (is_cordoned, state) = (node.is_cordoned(), node.machine_config("state"));
        let state = format!("cordoned: {is_cordoned}; machine-config state: {state}");
        finding = finding
            .on(node.name())
            .part(Part::Node(node.name().to_owned()))
            .since(*since)
            .evidence([Evidence::fact(node.0, state)])
            .reported_for(cluster, "NodeController", node.name())
            .next([Shell(cluster).describe(&node.0.id)]);
    }
    // The masters go one after another, so the operators may have been complaining since the first of them.
    let pool = cluster.state.find(&Kind::MachineConfigPool, "", pool);
    Some(finding.since(pool.and_then(|pool| pool.condition_if_true("Updating")?.since())))
}

/// Between one master's turn and the next, the operators' conditions still describe the last.
fn just_back(cluster: &Cluster<'_>) -> Option<Finding> {
    let pool = cluster.state.find(&Kind::MachineConfigPool, "", "master")?;
    let updating = pool.condition_if_true("Updating")?;
    if cluster.masters_down() > 0 || cluster.masters.iter().any(|node| node.is_updating()) {
        return None;
    }
    let mut masters = cluster.masters.iter();
    let node = masters.find(|node| !cluster.has_lasted(node.ready_since(), Span::minutes(5)))?;
    let name = node.name();
    let finding = RULE
        .info(format!("{name} has just come back from its update"))
        .planned()
        .on(name)
        .part(Part::Node(name.to_owned()))
        .onset(Evidence::condition(pool, updating));
    Some(finding.next([Shell(cluster).describe(&node.0.id)]))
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
