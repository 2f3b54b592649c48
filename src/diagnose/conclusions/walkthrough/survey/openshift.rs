//! The steps about cluster operators and their revisions.

use super::{StepState, Survey};
use crate::{
    diagnose::{Area, Cluster, Evidence, Finding, Severity, reading::standing},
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
    let operators = || cluster.operators().iter();
    let close = operators().filter(|operator| CLOSE_TO_THE_API.contains(&operator.name()));
    let evidence = close.map(|operator| {
        let status = |name| {
            operator
                .object
                .condition(name)
                .map(|condition| condition.status())
        };
        let names = ["Available", "Progressing", "Degraded"];
        let states = names.map(|name| format!("{name}={}", status(name).unwrap_or("?")));
        Evidence::fact(operator.object, states.join(" "))
    });
    let (well, all) = (
        operators().filter(|operator| operator.is_well()).count(),
        operators().len(),
    );
    Survey::ok(format!("{well} of {all} are available and not degraded"))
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
    let count = text::count(conditions.len(), "bad condition");
    let (name, operator) = (&oldest.name, &oldest.operator);
    let summary = format!("{count}; the oldest is {name} of {operator}");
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
    let within = |operand: &Operand| Workload::within(cluster.state, operand.operator_namespace);
    let deployments = || Operand::ALL.into_iter().flat_map(within);
    let up = deployments()
        .filter(|deployment| !deployment.is_down())
        .count();
    let survey = match deployments().count() {
        0 => Survey::unknown("no control-plane operator's Deployment was found"),
        all => Survey::ok(format!("{up} of {all} control-plane operators are running")),
    };
    let scope = Scope::within(Kind::Deployment, Operand::API_SERVER.operator_namespace);
    survey
        .evidence(
            deployments().map(|deployment| Evidence::fact(deployment.0, deployment.replicas())),
        )
        .rests_on(cluster, &scope)
}

pub fn revisions(cluster: &Cluster<'_>) -> Survey {
    let rollouts = cluster.rollouts();
    let survey = if rollouts.iter().all(|rollout| rollout.nodes.is_empty()) {
        Survey::unknown("no master's revision is known")
    } else if let Some(rollout) = rollouts.iter().find(|rollout| !rollout.is_done()) {
        let (name, latest) = (rollout.operand.name, rollout.latest);
        Survey::ok(format!("{name} is rolling out revision {latest}"))
    } else {
        Survey::ok("every master is at the latest revision")
    };
    let source = match cluster.rollout(Operand::API_SERVER) {
        Some(rollout) if rollout.resource.is_none() && !rollout.nodes.is_empty() => {
            standing::static_pods(cluster, Operand::API_SERVER)
        }
        _ => Scope::all(Kind::KubeApiServer),
    };
    survey
        .evidence(rollouts.iter().map(|rollout| rollout.evidence()))
        .rests_on(cluster, &source)
}
