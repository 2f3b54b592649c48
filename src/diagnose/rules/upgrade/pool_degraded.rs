use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::MachineConfigPool;

static RULE: RuleId = RuleId("upgrade.pool-degraded");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut nodes: Vec<_> = cluster.unquiet_nodes().collect();
    nodes.retain(|node| node.update_failed());
    let pools: Vec<_> = MachineConfigPool::all(cluster.state)
        .filter_map(|pool| Some((pool.object, pool.degraded()?)))
        .collect();
    let summary = if let Some(first) = nodes.first() {
        let names = text::some_of(nodes.iter().map(|node| node.name()), 2);
        let reason = log::reason(first.machine_config("reason"));
        format!("{names} cannot apply its machine config: {reason}")
    } else {
        let (pool, condition) = pools.first()?;
        let reason = log::reason(condition.message());
        format!("the pool {} is degraded: {reason}", pool.name())
    };
    let mut finding = RULE.warning(summary).part(Part::Pools);
    for node in nodes {
        let reason = node.machine_config("reason");
        let daemon = Shell(cluster).kubectl(
            "get pods -n openshift-machine-config-operator --field-selector {}",
            &[&format!("spec.nodeName={}", node.name())],
            "The machine-config daemon whose log says more.",
        );
        finding = finding
            .on(node.name())
            .says(reason, &Origin::Node(node.name().to_owned()))
            .evidence([Evidence::fact(node.0, reason)])
            .next([Shell(cluster).describe(&node.0.id), daemon]);
        if node.is_cordoned() {
            finding = finding.breaks(Part::Scheduling(Obstacle::NodesAway));
        }
    }
    for (pool, condition) in pools {
        finding = finding
            .about(&pool.id)
            .onset(Evidence::condition(pool, condition))
            .next([Shell(cluster).describe(&pool.id)]);
    }
    Some(finding.explains_operator("machine-config"))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_node_that_cannot_apply_its_config_is_named() {
        World::openshift()
            .updating("worker-0", "Degraded")
            .assert_root("upgrade.pool-degraded", "worker-0");
    }

    #[test]
    fn a_node_at_work_is_expected() {
        World::openshift()
            .updating("worker-0", "Working")
            .assert_healthy();
    }
}
