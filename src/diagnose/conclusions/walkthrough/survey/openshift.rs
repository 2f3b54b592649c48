//! The steps about cluster operators and their revisions.

use super::{StepState, Survey};
use crate::diagnose::Area;
use crate::{
    diagnose::{Cluster, Evidence, Finding, Severity, reading::standing},
    model::{
        Kind, Scope, text,
        view::{Operand, Workload},
    },
};

/// The operators that an engineer looks at first when the API is in trouble.
const CLOSE_TO_THE_API: [&str; 7] = [
    "kube-apiserver",
    "etcd",
    "machine-config",
    "authentication",
    "network",
    "monitoring",
    "openshift-apiserver",
];

pub fn operators(cluster: &Cluster<'_>) -> Survey {
    let operators = cluster.operators();
    let evidence = operators
        .iter()
        .filter(|operator| CLOSE_TO_THE_API.contains(&operator.name()))
        .map(|operator| {
            let states = ["Available", "Progressing", "Degraded"].map(|name| {
                let status = operator
                    .object
                    .condition(name)
                    .map_or("?", |condition| condition.status());
                format!("{name}={status}")
            });
            Evidence::fact(operator.object, states.join(" "))
        });
    let well = operators
        .iter()
        .filter(|operator| operator.is_well())
        .count();
    Survey::ok(format!(
        "{well} of {} are available and not degraded",
        operators.len()
    ))
    .evidence(evidence)
    .rests_on(cluster, &Scope::all(Kind::ClusterOperator))
}

pub fn conditions(cluster: &Cluster<'_>, findings: &[Finding]) -> Survey {
    let scope = Scope::all(Kind::ClusterOperator);
    let mut conditions: Vec<_> = cluster.bad_conditions().collect();
    conditions.sort_by_key(|condition| condition.since);
    let Some(oldest) = conditions.first() else {
        return Survey::ok("no controller reports trouble").rests_on(cluster, &scope);
    };
    let summary = format!(
        "{}; the oldest is {} of {}",
        text::count(conditions.len(), "bad condition"),
        oldest.name,
        oldest.operator
    );
    let about_operators = || {
        findings
            .iter()
            .filter(|finding| finding.area() == Area::Operator)
    };
    let survey = if about_operators().any(|finding| finding.severity > Severity::Info) {
        Survey::new(StepState::Warning, summary)
    } else if about_operators().any(|finding| finding.is_pending()) {
        Survey::unknown(format!("checking: {summary}"))
    } else {
        Survey::ok(format!("expected for now: {summary}"))
    };
    survey
        .evidence(conditions.iter().map(|condition| condition.evidence()))
        .rests_on(cluster, &scope)
}

pub fn operator_pods(cluster: &Cluster<'_>) -> Survey {
    let deployments: Vec<_> = Operand::ALL
        .into_iter()
        .flat_map(|operand| Workload::within(cluster.state, operand.operator_namespace))
        .collect();
    let running = deployments
        .iter()
        .filter(|deployment| !deployment.is_down())
        .count();
    let survey = match deployments.len() {
        0 => Survey::unknown("no control-plane operator's Deployment was found"),
        all => Survey::ok(format!(
            "{running} of {all} control-plane operators are running"
        )),
    };
    survey
        .evidence(
            deployments
                .iter()
                .map(|deployment| Evidence::fact(deployment.0, deployment.replicas())),
        )
        .rests_on(
            cluster,
            &Scope::within(Kind::Deployment, Operand::API_SERVER.operator_namespace),
        )
}

pub fn revisions(cluster: &Cluster<'_>) -> Survey {
    let rollouts = cluster.rollouts();
    let survey = if rollouts.iter().all(|rollout| rollout.nodes.is_empty()) {
        Survey::unknown("no master's revision is known")
    } else if let Some(rollout) = rollouts.iter().find(|rollout| !rollout.is_done()) {
        Survey::ok(format!(
            "{} is rolling out revision {}",
            rollout.operand.name, rollout.latest
        ))
    } else {
        Survey::ok("every master is at the latest revision")
    };
    let is_read_from_pods = cluster
        .rollout(Operand::API_SERVER)
        .is_some_and(|rollout| rollout.resource.is_none() && !rollout.nodes.is_empty());
    let source = if is_read_from_pods {
        standing::static_pods(cluster, Operand::API_SERVER)
    } else {
        Scope::all(Kind::KubeApiServer)
    };
    survey
        .evidence(rollouts.iter().map(|rollout| rollout.evidence()))
        .rests_on(cluster, &source)
}
