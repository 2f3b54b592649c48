use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::MachineConfigPool;

static RULE: RuleId = RuleId("upgrade.pool-degraded");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let nodes: Vec<_> = cluster
        .unquiet_nodes()
        .filter(|node| node.update_failed())
        .collect();
    let pools: Vec<_> = MachineConfigPool::all(cluster.state)
        .filter_map(|pool| Some((pool.object, pool.degraded()?)))
        .collect();
    let summary = match (nodes.first(), pools.first()) {
        (Some(node), _) => {
            let names = text::some_of(nodes.iter().map(|node| node.name()), 2);
            format!(
                "{names} cannot apply its machine config: {}",
                log::reason(node.machine_config("reason"))
            )
        }
        (None, Some((pool, condition))) => format!(
            "the pool {} is degraded: {}",
            pool.name(),
            log::reason(condition.message())
        ),
        (None, None) => return Vec::new(),
    };
    let mut finding = RULE
        .warning(summary)
        .part(Part::Pools)
        .explains_operator("machine-config");
    for node in nodes {
        let reason = node.machine_config("reason");
        finding = finding
            .on(node.name())
            .says(reason, &Origin::Node(node.name().to_owned()))
            .evidence([Evidence::fact(node.0, reason)])
            .next([
                Shell(cluster).describe(&node.0.id),
                daemon_on(cluster, node),
            ]);
        if node.is_cordoned() {
            finding = finding.breaks(Part::Scheduling(Obstacle::NodesAway));
        }
    }
    for (pool, condition) in pools {
        finding = finding
            .about(&pool.id)
            .since(condition.since())
            .evidence([Evidence::condition(pool, condition)])
            .next([Shell(cluster).describe(&pool.id)]);
    }
    vec![finding]
}

fn daemon_on(cluster: &Cluster<'_>, node: Node<'_>) -> Command {
    Shell(cluster).kubectl(
        "get pods -n openshift-machine-config-operator --field-selector {}",
        &[&format!("spec.nodeName={}", node.name())],
        "The machine-config daemon whose log says more.",
    )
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
