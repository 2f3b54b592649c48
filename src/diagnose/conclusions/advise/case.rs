//! What follows for a repair from the parts that a finding is about.

use super::link;
use crate::{
    diagnose::{
        Cluster, Finding,
        advice::{Case, operand_named},
        facts::{
            duty::Duty,
            platform::{FailingWorkload, Reason},
        },
        map::Part,
    },
    model::{ObjectId, Span, view::Webhook},
};

pub(super) fn of(cluster: &Cluster<'_>, finding: &Finding) -> Case {
    let (links, mut case) = (&finding.links, finding.advice.case.clone());
    case.node = case.node.take().or(links.node().map(str::to_owned));
    case.add("page", finding.advice.link);
    case.add("members_page", link::of(cluster, finding, "etcd-members"));
    case.add("quotes", !links.quotes.is_empty());
    case.add("refused", refused(cluster, finding));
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
                let plugin = pods.find(|pod| pod.node() == node);
                case.add("plugin", plugin.map(|pod| &pod.0.id));
            }
            Part::Rollout(name) | Part::Configuration(name) => {
                let resource =
                    operand_named(name).and_then(|operand| cluster.rollout(operand)?.resource);
                case.add("operator", resource.map(|resource| &resource.id));
                case.add("operand", resource.map(|_| *name));
            }
            _ => {}
        }
    }
    case
}

/// A workload whose pods this finding's cause refuses, and which no operator owns.
fn refused<'c>(cluster: &'c Cluster<'_>, finding: &Finding) -> Option<&'c ObjectId> {
    let is_refused = |workload: &&FailingWorkload<'_>| {
        let Reason::NotCreated(refusal) = &workload.reason else {
            return false;
        };
        let is_told = finding
            .evidence
            .iter()
            .any(|evidence| evidence.text == refusal.text)
            || finding
                .links
                .quotes
                .iter()
                .any(|quote| quote.text == refusal.text);
        is_told && is_the_users(cluster, workload)
    };
    Some(&cluster.failing_workloads().iter().find(is_refused)?.id)
}

/// An operator would undo any change to its own.
fn is_the_users(cluster: &Cluster<'_>, workload: &FailingWorkload<'_>) -> bool {
    cluster.operators_of(&workload.id.namespace).count() == 0
}

fn add_workload(cluster: &Cluster<'_>, case: &mut Case, workload: &FailingWorkload<'_>) {
    // A static pod cannot be changed through the API.
    let is_the_first = !case.facts.contains_key("workload");
    let Some(object) = workload
        .object
        .filter(|_| is_the_users(cluster, workload) && is_the_first)
    else {
        return;
    };
    case.add("workload", &workload.id);
    if workload.is_out()
        && let Some(webhook) = workload.webhooks(cluster).into_iter().next()
    {
        add_webhook(case, webhook);
    }

    let progress = object.0.condition("Progressing");
    let is_unfinished =
        progress.is_some_and(|progress| progress.reason() == "ProgressDeadlineExceeded");
    let edited = object.0.last_edit().map(|edit| edit.at);
    let times = object.rolled_out().or(edited).zip(workload.since);
    let follows_a_change = times.is_some_and(|(at, since)| since - at < Span::minutes(10));
    let is_to_blame = match workload.reason {
        // Its other pods have their image, which this one would too if it were the same.
        Reason::CannotPull(_) if !workload.is_out() => true,
        Reason::Crashing(..) | Reason::NotReady(_) | Reason::CannotPull(_) => {
            is_unfinished || follows_a_change
        }
        _ => false,
    };
    let has_a_past = !object.is_at_first_revision();
    case.add("was_rolled_out", has_a_past && is_to_blame);

    if let Reason::Crashing(pod, container) = workload.reason
        && let Some(limit) = pod.spec().memory_limit(container.name())
    {
        case.add("killed", container.name());
        case.add("limit", limit);
        let unit = limit.trim_start_matches(|c: char| c.is_ascii_digit());
        if !unit.contains('.')
            && let Ok(amount) = limit.trim_end_matches(unit).parse::<u32>()
        {
            case.add("higher_limit", format!("{}{unit}", u64::from(amount) * 4));
        }
    }
}

fn add_webhook(case: &mut Case, webhook: Webhook<'_>) {
    if case.facts.contains_key("webhook") {
        return;
    }
    let at = Webhook::of(webhook.configuration).position(|other| other.name() == webhook.name());
    case.add("webhook", webhook.name());
    case.add("configuration", &webhook.configuration.id);
    let policy = at.map(|at| format!("/webhooks/{at}/failurePolicy"));
    case.add("policy", policy);
    case.add("fails_closed", webhook.fails_closed());
}
