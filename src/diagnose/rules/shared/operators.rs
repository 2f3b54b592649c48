//! Findings that rest on an operator's own conditions.

use crate::diagnose::rules::prelude::*;

/// How long an operator may be unavailable or degraded during an update, as `oc adm upgrade status` allows.
const UPDATE_GRACE: Span = Span::minutes(5);
const QUORUM_HOLDS: [&str; 3] = [
    "not fault tolerant",
    "CheckSafeToScaleCluster",
    "whether quorum is safe",
];

pub fn gist(condition: &ControllerCondition<'_>) -> String {
    match condition.message.as_str() {
        "" => log::reason(&condition.reason),
        message => log::reason(message),
    }
}

/// etcd makes no new revision while a member is away.
pub fn is_quorum_hold(condition: &ControllerCondition<'_>) -> bool {
    text::contains_any(&condition.message, &QUORUM_HOLDS)
}

pub fn operator_of<'a>(cluster: &Cluster<'a>, operand: &Operand) -> Option<Workload<'a>> {
    let (namespace, name) = (operand.operator_namespace, operand.operator_deployment);
    let deployment = cluster.state.find(&Kind::Deployment, namespace, name);
    deployment.map(Workload)
}

pub fn operator_log(cluster: &Cluster<'_>, operand: &Operand) -> Command {
    if let Some(workload) = operator_of(cluster, operand) {
        if let Some(pod) = workload.pods(cluster.state).find(|pod| !pod.has_ended()) {
            return Shell(cluster).show_log(&pod.log(pod.main_container(), false));
        }
        if workload.is_down() {
            return Shell(cluster).describe(&workload.0.id);
        }
    }
    // Its pods have not been read.
    let names = [operand.operator_namespace, operand.operator_deployment];
    let why = "What the operator is waiting for.";
    Shell(cluster).kubectl("logs -n {} deployment/{} --tail=100", &names, why)
}

pub fn in_its_words(
    cluster: &Cluster<'_>,
    finding: Finding,
    condition: &ControllerCondition<'_>,
) -> Finding {
    let operand = condition.operand();
    finding
        .about(&condition.holder.id)
        .says(&condition.message, &condition.origin())
        .reported_by(condition)
        .next([Shell(cluster).show(&condition.holder.id)])
        .next(operand.map(|operand| operator_log(cluster, operand)))
}

pub fn operator_at_fault(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    operator: &Operator<'_>,
    summary: String,
    since: Option<Time>,
) -> Finding {
    let is_expected = cluster.upgrade().is_some() && !cluster.has_lasted(since, UPDATE_GRACE);
    rule.finding(Severity::warning_if(!is_expected), summary)
        .planned_if(is_expected)
        .about(&operator.object.id)
        .since(since)
        .part(Part::ClusterOperator(operator.name().to_owned()))
        .next([Shell(cluster).describe(&operator.object.id)])
}

pub fn operator_stopped(finding: Finding, operator: Option<&str>) -> Finding {
    let Some(operator) = operator else {
        let impact = "No update goes on, and no operator is put back.";
        return finding.explains(Part::Upgrade).impact(impact.to_owned());
    };
    let impact =
        format!("The {operator} operator repairs nothing, and its status cannot be trusted.");
    finding
        .breaks(Part::Operator(operator.to_owned()))
        .explains(Part::Rotation(operator.to_owned()))
        .impact(impact)
        .needs(Need::out(Part::Api))
        .explains_operator(operator)
}

/// `leader` runs, but has let its Lease run out.
pub fn stale_lease(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    leader: Workload<'_>,
    lease: &Object,
) -> Finding {
    let name = leader.0.name();
    let how_long = cluster.for_how_long(Lease(lease).renewed());
    let summary = format!("{name} has not renewed its leader Lease{how_long}");
    rule.warning(summary).onset(Evidence::lease(lease))
}
