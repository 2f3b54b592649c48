use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("operator.down");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    Operand::ALL
        .into_iter()
        .filter_map(|operand| without_a_leader(cluster, operand))
        .collect()
}

fn without_a_leader(cluster: &Cluster<'_>, operand: &Operand) -> Option<Finding> {
    let deployment = cluster.state.find(
        &Kind::Deployment,
        operand.operator_namespace,
        operand.operator_deployment,
    )?;
    if cluster
        .failing_workloads()
        .iter()
        .any(|failing| failing.id == deployment.id && failing.is_out())
    {
        return None;
    }
    let leases = cluster
        .state
        .within(&Kind::Lease, operand.operator_namespace);
    let lease = leases.max_by_key(|lease| Lease(lease).renewed())?;
    let renewed = cluster.lapsed(lease)?;
    let pods: Vec<_> = Workload(deployment).pods(cluster.state).collect();
    let finding = RULE
        .warning(format!(
            "{} has not renewed its leader Lease{}",
            deployment.name(),
            cluster.for_how_long(Some(renewed))
        ))
        .about(&deployment.id)
        .part(Part::Workload(deployment.id.clone()))
        .since(renewed)
        .each(
            pods.iter().filter_map(|pod| pod.scheduled_to()),
            Finding::near,
        )
        .each(
            pods.iter().flat_map(|pod| cluster.witnesses_on(&pod.0.id)),
            Finding::repeats,
        )
        .evidence([Evidence::lease(lease)])
        .next([
            operator_log(cluster, operand),
            Shell(cluster).show(&lease.id),
        ]);
    Some(operator_stopped(finding, Some(operand.name)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_green_cluster_operator_does_not_hide_a_dead_operator() {
        let world = World::openshift().workload_down(
            "openshift-kube-apiserver-operator/kube-apiserver-operator",
            "CrashLoopBackOff",
            "",
        );
        world.assert_root("operator.down", "kube-apiserver-operator");
    }

    #[test]
    fn a_restart_is_only_pending() {
        let name = "openshift-etcd-operator/etcd-operator";
        World::openshift()
            .unready(name, "")
            .condition(Kind::Deployment, name, "Available=False", "", 1)
            .assert_healthy()
            .assert_pending("operator.down");
    }
}
