use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("operator.down");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let operator = operator_of(cluster, operand)?;
    let id = &operator.0.id;
    let leases = cluster.state.within(&Kind::Lease, &id.namespace);
    let lease = leases.max_by_key(|lease| Lease(lease).renewed())?;
    let mut failing = cluster.failing_workloads().iter();
    if cluster.lapsed(lease).is_none() || failing.any(|one| one.id == *id && one.is_out()) {
        return None;
    }
    let mut finding = stale_lease(cluster, &RULE, operator, lease)
        .about(id)
        .part(Part::Workload(id.clone()))
        .next([operator_log(cluster, operand)])
        .next([Shell(cluster).show(&lease.id)]);
    for pod in operator.pods(cluster.state) {
        finding = finding
            .each(pod.scheduled_to(), Finding::near)
            .each(cluster.witnesses_on(&pod.0.id), Finding::repeats);
    }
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
