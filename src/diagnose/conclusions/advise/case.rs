//! What follows for a repair from the parts that a finding is about.

use crate::{
    diagnose::{
        Cluster, Finding,
        advice::Case,
        facts::{
            duty::Duty,
            platform::{FailingWorkload, Reason},
        },
        map::Part,
    },
    model::{
        Span,
        view::{Operand, Webhook},
    },
};

pub(super) fn of(cluster: &Cluster<'_>, finding: &Finding) -> Case {
    let (links, mut case) = (&finding.links, finding.advice.case.clone());
    case.node = case.node.take().or(links.node().map(str::to_owned));
    case.add("page", finding.advice.link);
    case.add(
        "members_page",
        super::link::of(cluster, finding, "etcd-members"),
    );
    case.add("quotes", !links.quotes.is_empty());
    for part in links.parts.iter().chain(&links.explains) {
        match part {
            Part::Workload(id) => {
                let mut failing = cluster.failing_workloads().iter();
                if let Some(workload) = failing.find(|workload| workload.id == *id) {
                    add_workload(cluster, &mut case, workload);
                }
            }
            Part::Webhook(name) => {
                if let Some(webhook) =
                    Webhook::all(cluster.state).find(|webhook| webhook.name() == name)
                {
                    add_webhook(&mut case, webhook);
                }
            }
            Part::Duty(Duty::PodNetwork, Some(node)) => {
                let mut pods = cluster.pods_on_duty(Duty::PodNetwork);
                case.add(
                    "plugin",
                    pods.find(|pod| pod.node() == node).map(|pod| &pod.0.id),
                );
            }
            Part::Rollout(name) | Part::Configuration(name) => {
                let operand = Operand::ALL
                    .into_iter()
                    .find(|operand| operand.name == *name);
                let resource = operand.and_then(|operand| cluster.rollout(operand)?.resource);
                case.add("operator", resource.map(|resource| &resource.id));
                case.add("operand", resource.map(|_| *name));
            }
            _ => {}
        }
    }
    case
}

fn add_workload(cluster: &Cluster<'_>, case: &mut Case, workload: &FailingWorkload<'_>) {
    // An operator would undo any change, and a static pod cannot be changed through the API.
    let is_the_users = cluster
        .operators_of(&workload.id.namespace)
        .next()
        .is_none();
    let Some(object) = workload
        .object
        .filter(|_| is_the_users && !case.facts.contains_key("workload"))
    else {
        return;
    };
    case.add("workload", &workload.id);
    for webhook in workload
        .webhooks(cluster)
        .into_iter()
        .filter(|_| workload.is_out())
    {
        add_webhook(case, webhook);
    }
    let progress = object.0.condition("Progressing");
    let is_unfinished =
        progress.is_some_and(|progress| progress.reason() == "ProgressDeadlineExceeded");
    let changed = object
        .rolled_out()
        .or(object.0.last_edit().map(|edit| edit.at));
    let follows_a_change = changed
        .zip(workload.since)
        .is_some_and(|(at, since)| since - at < Span::minutes(10));
    let is_its_own_fault = matches!(
        workload.reason,
        Reason::Crashing(..) | Reason::NotReady(_) | Reason::CannotPull(_)
    );
    // Its other pods have their image, which this one would too if it were the same.
    let is_a_new_image = matches!(workload.reason, Reason::CannotPull(_)) && !workload.is_out();
    let has_a_past = !object.is_at_first_revision();
    case.add(
        "was_rolled_out",
        has_a_past && is_its_own_fault && (is_unfinished || follows_a_change || is_a_new_image),
    );
    if let Reason::Crashing(pod, container) = workload.reason
        && let Some(limit) = pod.spec().memory_limit(container.name())
    {
        let unit = limit.trim_start_matches(|c: char| c.is_ascii_digit());
        let amount = limit
            .trim_end_matches(unit)
            .parse::<u32>()
            .ok()
            .filter(|_| !unit.contains('.'));
        case.add("killed", container.name());
        case.add("limit", limit);
        case.add(
            "higher_limit",
            amount.map(|amount| format!("{}{unit}", u64::from(amount) * 4)),
        );
    }
}

fn add_webhook(case: &mut Case, webhook: Webhook<'_>) {
    if case.facts.contains_key("webhook") {
        return;
    }
    let at = Webhook::of(webhook.configuration).position(|other| other.name() == webhook.name());
    case.add("webhook", webhook.name());
    case.add("configuration", &webhook.configuration.id);
    case.add(
        "policy",
        at.map(|at| format!("/webhooks/{at}/failurePolicy")),
    );
    case.add("fails_closed", webhook.fails_closed());
}
