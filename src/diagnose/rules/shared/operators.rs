//! Findings that rest on an operator's own conditions.

use crate::diagnose::rules::prelude::*;

/// How long an operator may be unavailable or degraded during an update, as `oc adm upgrade status` allows.
const UPDATE_GRACE: Span = Span::minutes(5);

pub fn gist(condition: &ControllerCondition<'_>) -> String {
    log::reason(if condition.message.is_empty() {
        &condition.reason
    } else {
        &condition.message
    })
}

/// etcd makes no new revision while a member is away.
pub fn is_quorum_hold(condition: &ControllerCondition<'_>) -> bool {
    text::contains_any(
        &condition.message,
        &[
            "not fault tolerant",
            "CheckSafeToScaleCluster",
            "whether quorum is safe",
        ],
    )
}

pub fn operator_log(cluster: &Cluster<'_>, operand: &Operand) -> Command {
    let found = cluster.state.find(
        &Kind::Deployment,
        operand.operator_namespace,
        operand.operator_deployment,
    );
    if let Some(workload) = found.map(Workload) {
        if let Some(pod) = workload.pods(cluster.state).find(|pod| !pod.has_ended()) {
            return Shell(cluster).show_log(&pod.log(pod.main_container(), false));
        }
        if workload.is_down() {
            return Shell(cluster).describe(&workload.0.id);
        }
    }
    // Its pods have not been read.
    let deployment = format!("deployment/{}", operand.operator_deployment);
    Shell(cluster).kubectl(
        "logs -n {} {} --tail=100",
        &[operand.operator_namespace, &deployment],
        "What the operator is waiting for.",
    )
}

pub fn in_its_words(
    cluster: &Cluster<'_>,
    finding: Finding,
    condition: &ControllerCondition<'_>,
) -> Finding {
    let log = condition
        .operand()
        .map(|operand| operator_log(cluster, operand));
    finding
        .about(&condition.holder.id)
        .says(&condition.message, &condition.origin())
        .reported_by(condition)
        .next([Shell(cluster).show(&condition.holder.id)])
        .next(log)
}

pub fn operator_at_fault(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    operator: &Operator<'_>,
    summary: String,
    since: Option<Time>,
) -> Finding {
    let is_expected = cluster.upgrade().is_some() && !cluster.has_lasted(since, UPDATE_GRACE);
    let finding = if is_expected {
        rule.info(summary).planned()
    } else {
        rule.warning(summary)
    };
    finding
        .about(&operator.object.id)
        .since(since)
        .part(Part::ClusterOperator(operator.name().to_owned()))
        .next([Shell(cluster).describe(&operator.object.id)])
}

pub fn operator_stopped(finding: Finding, operator: Option<&str>) -> Finding {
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
