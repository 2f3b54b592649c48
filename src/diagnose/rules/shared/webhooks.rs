//! An admission webhook at fault, and what that blocks.

use std::cmp::Reverse;

use crate::diagnose::rules::prelude::*;

/// Leader election gives up on a write after five seconds.
const LEASE_DEADLINE_SECONDS: i64 = 5;

pub fn calls_to(cluster: &Cluster<'_>, webhook: Webhook<'_>) -> Vec<Evidence> {
    let failure = format!("failed calling webhook \"{}\"", webhook.name());
    let mut calls = failed_calls(cluster, |message| message.contains(&failure));
    // OpenShift's operator dials each fail-closed webhook, and notes the failures on its own resource only.
    let lead = format!("{}:", webhook.name());
    for resource in cluster.state.all(&Kind::KubeApiServer) {
        let errors = resource.conditions().filter(|condition| {
            condition.name().ends_with("WebhookConfigurationError")
                && condition.is_true()
                && cluster.has_lasted(condition.since(), BLIP)
        });
        let lines = errors
            .flat_map(|error| error.message().lines())
            .filter(|line| line.starts_with(&lead));
        calls.extend(lines.map(|line| Evidence::fact(resource, line)));
    }
    calls
}

pub fn webhook_at_fault(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    webhook: Webhook<'_>,
    summary: String,
) -> Finding {
    let target = Target::Webhook(webhook.name().to_owned());
    let witnesses: Vec<_> = cluster
        .witnesses()
        .iter()
        .filter(|witness| witness.quote.complaint_of(&target).is_some())
        .collect();
    let times_out = witnesses.iter().any(|witness| {
        witness
            .quote
            .complaints
            .iter()
            .any(|complaint| complaint.mode.is_about_the_network())
    });
    let reach = Reach::of(cluster, webhook);
    let stalls_leases =
        reach.covers_heartbeats && times_out && webhook.timeout_seconds() >= LEASE_DEADLINE_SECONDS;

    let mut finding = if webhook.fails_closed() {
        let is_critical = reach.is_wide() && (reach.covers_pods || reach.covers_heartbeats);
        rule.finding(Severity::critical_if(is_critical), summary)
            .impact(reach.impact())
    } else if stalls_leases {
        rule.warning(summary).impact(format!(
            "Each write of a Lease or a node waits {} s for it, which is longer than leader election waits.",
            webhook.timeout_seconds()
        ))
    } else {
        rule.info(summary)
    };
    if stalls_leases || (webhook.fails_closed() && reach.covers_heartbeats && reach.is_wide()) {
        finding = finding.breaks(Part::Api).explains(Part::Heartbeats);
    }
    let id = &webhook.configuration.id;
    finding
        .about(id)
        .with("object", id)
        .part(Part::Webhook(webhook.name().to_owned()))
        .each(witnesses, Finding::repeats)
        .removable()
        .next([Shell(cluster).show(id)])
}

/// Which writes pass through a webhook.
struct Reach<'a> {
    webhook: Webhook<'a>,
    inside: Vec<&'a str>,
    outside: Vec<&'a str>,
    covers_pods: bool,
    covers_heartbeats: bool,
    /// Whether its own pods have to pass through it.
    covers_itself: bool,
    /// How many workloads have lately been refused because of it.
    stuck: usize,
}

impl<'a> Reach<'a> {
    fn of<'c: 'a>(cluster: &Cluster<'c>, webhook: Webhook<'a>) -> Self {
        let (inside, outside): (Vec<_>, Vec<_>) = cluster
            .state
            .all(&Kind::Namespace)
            .partition(|namespace| webhook.applies_in(namespace));
        let failure = format!("failed calling webhook \"{}\"", webhook.name());
        let refused = cluster
            .events_within(Span::minutes(30))
            .filter(|event| event.message.contains(&failure));
        let outside: Vec<_> = outside.into_iter().map(Object::name).collect();
        let covers_itself = webhook.service().is_some_and(|service| {
            cluster.state.get(&service.id()).is_some()
                && inside
                    .iter()
                    .any(|namespace| namespace.name() == service.namespace)
        });
        let spares_leases =
            outside.contains(&"kube-system") && outside.contains(&"kube-node-lease");
        Self {
            webhook,
            inside: inside.into_iter().map(Object::name).collect(),
            outside,
            covers_itself,
            covers_pods: webhook.intercepts("CREATE", "", "pods"),
            covers_heartbeats: webhook.intercepts("UPDATE", "coordination.k8s.io", "leases")
                && !spares_leases
                || webhook.fails_closed() && webhook.intercepts("UPDATE", "", "nodes"),
            stuck: refused.map(Event::subject).collect::<BTreeSet<_>>().len(),
        }
    }

    fn is_wide(&self) -> bool {
        (!self.webhook.is_opt_in() && self.inside.len() >= self.outside.len()) || self.stuck >= 3
    }

    fn impact(&self) -> String {
        let place = if self.outside.is_empty() {
            String::new()
        } else if self.inside.is_empty() {
            " in the namespaces that it selects (none now)".to_owned()
        } else if self.inside.len() > self.outside.len() {
            format!(" outside {}", text::some_of(&self.outside, 3))
        } else {
            format!(" in {}", text::some_of(&self.inside, 3))
        };

        let blocked = if !self.covers_pods {
            format!(
                "Writes of {} are refused{place}",
                text::some_of(self.webhook.resources(), 3)
            )
        } else if self.webhook.is_opt_in() {
            format!("No pod that it selects can be created{place}")
        } else if self.covers_itself {
            format!("No pod can be created{place}, its own included")
        } else {
            format!("No pod can be created{place}")
        };
        match self.stuck {
            0 => format!("{blocked}."),
            1 => format!("{blocked}; 1 workload is stuck."),
            stuck => format!("{blocked}; {stuck} workloads are stuck."),
        }
    }
}

/// A configuration's webhooks share their Service, so they fail together: the worst speaks for all.
pub fn one_for_each_configuration(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let configuration = |finding: &Finding| finding.objects.first().map(|id| id.name.clone());
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| (configuration(finding), Reverse(finding.severity)));
    findings.dedup_by(|other, worst| {
        let is_same = configuration(other) == configuration(worst);
        if is_same {
            worst.links.parts.append(&mut other.links.parts);
        }
        is_same
    });
    findings
}
