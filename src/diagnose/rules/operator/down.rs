use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "operator.down",
    area: Area::Operator,
    role: Role::Down,
    step: Step::OperatorPod,
    title: "An operator is not running",
    meaning: "Its Deployment has no available pod, or its leader Lease is stale. Its ClusterOperator keeps its \
        last conditions, so green there means nothing.",
    impact: Some("Its ClusterOperator's conditions are stale, and it repairs nothing."),
    recovery: "Find out why its pod does not run. The cluster version operator scales \
        it up again by itself, unless spec.overrides exempts it.",
    decisions: &[
        REMOVE_THE_OVERRIDE,
        Decision::change(
            "Its pod runs, and its Lease is stale",
            "Save its log, then delete the pod.",
        ),
    ],
    fixed_when: Some("Its pod is ready, and its Lease is renewed."),
    link: links::OPENSHIFT_OPERATORS,
    avoid: &[avoid::DEPLOYMENTS],
    check,
};

const REMOVE_THE_OVERRIDE: Decision = Decision::change(
    "The cluster version has an override for it",
    "Find out who set it and why, then remove it from spec.overrides. It \
     blocks updates.",
);

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (workload, purpose) in cluster.failing_purposes() {
        if let Purpose::Operator(operator) = purpose
            && let Some(finding) = workload_down(
                cluster,
                &RULE,
                workload,
                &workload.id.name,
                Severity::Warning,
            )
        {
            let is_scaled_down = matches!(workload.reason, Reason::ScaledToZero);
            let finding =
                finding.actions(is_scaled_down.then(|| Action::from(&REMOVE_THE_OVERRIDE)));
            findings.push(if workload.is_out() {
                stopped(finding, operator)
            } else {
                finding
            });
        }
    }
    findings.extend(
        Operand::ALL
            .into_iter()
            .filter_map(|operand| without_a_leader(cluster, operand)),
    );
    findings
}

fn stopped(finding: Finding, operator: Option<&str>) -> Finding {
    let Some(operator) = operator else {
        return finding
            .explains(Part::Upgrade)
            .impact("No update goes on, and no operator is put back.".to_owned());
    };
    finding
        .breaks(Part::Operator(operator.to_owned()))
        .explains(Part::Rotation(operator.to_owned()))
        .impact(format!(
            "The {operator} operator repairs nothing, and its status cannot be trusted."
        ))
        .needs(Need::out(Part::Api))
        .explains_operator(operator)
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
        .next([operator_log(cluster, operand), cluster.show(&lease.id)]);
    Some(stopped(finding, Some(operand.name)))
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
