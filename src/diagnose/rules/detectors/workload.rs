//! A workload of the platform is down. What it is for chooses the row.

use crate::diagnose::catalogue::when::{Job, WorkloadDown};
use crate::diagnose::rules::prelude::*;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    cluster
        .failing_purposes()
        .filter_map(|(workload, purpose)| finding(cluster, workload, purpose))
        .collect()
}

fn finding<'a>(
    cluster: &Cluster<'a>,
    workload: &FailingWorkload<'a>,
    purpose: Purpose<'_>,
) -> Option<Finding> {
    let (job, what_for) = job_of(workload, purpose);
    let explanation = workload.explanation(cluster);
    let said = explanation.map(|(said, _)| said.text).unwrap_or_default();
    let fits = |when: &WorkloadDown| {
        when.purpose.is_none_or(|purpose| purpose == job)
            && (when.names.is_empty() || when.names.iter().any(|name| **name == *workload.id.name))
    };
    let mut rules = cluster.settings.rules();
    let rule =
        rules.find(|rule| rule.when.workload.as_ref().is_some_and(fits) && rule.matches(&said))?;
    let summary = rule.summary_with(&[
        ("workload", &workload.id.name),
        ("purpose", &what_for),
        ("trouble", &trouble(cluster, workload)),
    ]);
    let severity =
        severity(cluster, workload, purpose).max(rule.severity.unwrap_or(Severity::Info));
    let mut finding = workload_down(cluster, rule, workload, summary, severity)?;
    // CoreDNS names the word of its configuration that it does not know.
    if let Some(directive) = text::between(&said, "Unknown directive '", "'") {
        let corefile = ObjectId::new(Kind::ConfigMap, &workload.id.namespace, "coredns");
        finding = finding
            .with("directive", directive)
            .with("meant", meant_by(directive, known_words()))
            .with("object", &corefile);
    }
    Some(with_its_effects(cluster, finding, workload, purpose))
}

fn job_of(workload: &FailingWorkload<'_>, purpose: Purpose<'_>) -> (Job, String) {
    let duty = || match workload.duty {
        Some(duty) => duty.to_string(),
        None => format!("in {}", workload.id.namespace),
    };
    match purpose {
        Purpose::Operator(_) => (Job::Operator, duty()),
        Purpose::Network(_) => (Job::Network, duty()),
        Purpose::ApiAddress => (Job::ApiAddress, duty()),
        Purpose::Kms => (Job::Kms, duty()),
        Purpose::Etcd => (Job::Etcd, duty()),
        Purpose::Webhook(webhook) => (Job::Webhook, webhook.configuration.name().to_owned()),
        Purpose::Controller => (Job::Controller, duty()),
        Purpose::Operand(operator) => (Job::Operand, operator.to_owned()),
        Purpose::AggregatedApi(api) => (Job::AggregatedApi, api.0.name().to_owned()),
        Purpose::AddOn => (Job::AddOn, duty()),
    }
}

fn severity(
    cluster: &Cluster<'_>,
    workload: &FailingWorkload<'_>,
    purpose: Purpose<'_>,
) -> Severity {
    match purpose {
        Purpose::Etcd => Severity::Critical,
        Purpose::Network(Duty::NetworkControl) => Severity::Warning,
        Purpose::Network(_) | Purpose::ApiAddress | Purpose::Kms => {
            Severity::critical_if(workload.is_out())
        }
        Purpose::Webhook(webhook) => Severity::warning_if(webhook.fails_closed()),
        // Of several workloads with the right to write a group, an optional one may be switched off on purpose.
        Purpose::Controller if workload.wanted == 0 => {
            let is_up = |other: &Controller<'_>| !other.workload.is_down();
            let has_a_stand_in =
                |extension: &Extension<'_>| extension.controllers.iter().any(is_up);
            let is_needed = resources_of(cluster, workload) > 0
                && !cluster.extensions_of(&workload.id).all(has_a_stand_in);
            Severity::warning_if(is_needed)
        }
        _ => Severity::Warning,
    }
}

fn resources_of(cluster: &Cluster<'_>, workload: &FailingWorkload<'_>) -> usize {
    let extensions = cluster.extensions_of(&workload.id);
    extensions.map(|extension| extension.tally.total()).sum()
}

fn with_its_effects(
    cluster: &Cluster<'_>,
    finding: Finding,
    workload: &FailingWorkload<'_>,
    purpose: Purpose<'_>,
) -> Finding {
    let is_out = workload.is_out();
    match purpose {
        Purpose::Operator(operator) if is_out => operator_stopped(finding, operator),
        Purpose::Network(duty) => finding.impact(loss_of(duty, workload)),
        Purpose::ApiAddress if is_out => {
            finding.breaks(Part::Endpoint).breaks(Part::InsideEndpoint)
        }
        Purpose::ApiAddress => finding.impact(format!(
            "{} of {} pods can still hold the address.",
            workload.available, workload.wanted
        )),
        Purpose::Etcd => {
            let members = workload.nodes().map(|node| Part::EtcdMember(node.into()));
            let quorum = (workload.available * 2 <= workload.wanted).then_some(Part::Quorum);
            finding
                .each(members, Finding::outage_of)
                .each(quorum, Finding::breaks)
        }
        Purpose::Webhook(webhook) => finding.about(&webhook.configuration.id),
        Purpose::AggregatedApi(api) => finding.about(&api.0.id),
        Purpose::Controller => {
            let mut controllers = cluster.controllers().map(|(_, controller)| controller);
            let controller = controllers.find(|one| one.workload.0.id == workload.id);
            let extensions = cluster.extensions_of(&workload.id);
            let groups = text::some_of(extensions.map(|extension| extension.group), 2);
            let resources = text::count(resources_of(cluster, workload), "resource");
            let impact = is_out.then(|| format!("Nothing reconciles {resources} of {groups}."));
            finding
                .evidence(controller.map(Controller::evidence))
                .impact(impact)
        }
        _ => finding,
    }
}

fn loss_of(duty: Duty, workload: &FailingWorkload<'_>) -> Option<String> {
    let loss = match duty {
        Duty::Dns => "Names do not resolve in pods",
        Duty::ServiceProxy => "Services' addresses stop leading to their pods",
        Duty::Tunnel => "The API servers cannot reach webhooks, aggregated APIs or kubelets",
        _ => "New pods get no network",
    };
    if workload.is_out() {
        return Some(format!("{loss}."));
    }
    let is_local = workload.is_per_node() && matches!(duty, Duty::PodNetwork | Duty::ServiceProxy);
    is_local.then(|| format!("{loss} on the nodes where it fails."))
}
