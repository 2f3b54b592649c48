//! Turns what a finding's row says into commands and actions for this incident.

use itertools::{Itertools, chain};

use super::case;
use crate::diagnose::{
    Cluster, Command, Finding,
    advice::{Action, Case, Done, Fix, FixStep, Shell, plans},
    catalogue::{Decision, when::has_words},
};

pub(super) fn next(cluster: &Cluster<'_>, finding: &Finding) -> Vec<Command> {
    let steps = finding.rule.next.iter();
    let steps =
        steps.filter_map(|step| command(cluster, finding, &step.run, &step.kubectl, step.why));
    steps.collect()
}

/// The fix that the evidence chooses, and every branch. The row's repairs go before its decisions.
pub(super) fn procedure(cluster: &Cluster<'_>, finding: &Finding) -> (Option<Fix>, Vec<Action>) {
    let rule = finding.rule;
    let said = finding.evidence.iter().map(|evidence| &evidence.text);
    let evidence = chain!(said, [&finding.summary], &finding.impact).join("\n");
    let case = case::of(cluster, finding);
    let (mut fix, mut procedure) = (None, Vec::new());
    for plan in plans(cluster, &case, &evidence, &rule.fixes) {
        let when = plan.only_if.as_ref().unwrap_or(&plan.title);
        procedure.extend(Action::branch(when, &plan.steps));
        procedure.extend(Action::branch(Action::AFTERWARDS, &plan.later));
        fix.get_or_insert(plan);
    }

    // Where the evidence has the words of some decisions, those with other words are left out.
    let has_chosen = rule
        .decisions
        .iter()
        .any(|decision| decision.is_chosen_by(&evidence));
    let node = finding.links.node();
    let fitting = rule.decisions.iter().filter(|decision| {
        let words = if has_chosen { &decision.words[..] } else { &[] };
        has_words(&evidence, words, &decision.unless)
            && decision.on.is_none_or(|setup| setup.fits(cluster))
            && (!decision.for_masters || node.is_some_and(|node| cluster.is_master(node)))
    });
    let mut chosen = Vec::new();
    for decision in fitting {
        let steps = steps(cluster, finding, &case, decision);
        procedure.extend(Action::branch(&decision.when, &steps));
        let is_chosen = match decision.when.as_str() {
            Decision::THEN => !chosen.is_empty(),
            _ if !chosen.is_empty() => false,
            when => when == "First" || decision.is_chosen_by(&evidence) || rule.has_one_cure(),
        };
        if is_chosen && decision.look.is_none() {
            chosen.extend(steps);
        }
    }
    (fix.or_else(|| fix_of(chosen)), procedure)
}

/// Its title is its first clause.
fn fix_of(mut steps: Vec<FixStep>) -> Option<Fix> {
    let first = steps.first()?.action.trim_end_matches('.');
    let ends = [". ", ": ", ", "].map(|end| first.find(end).unwrap_or(first.len()));
    let title = first[..ends.into_iter().min()?].to_owned();
    steps.last_mut()?.done = Done::Cleared;
    Some(Fix::new(title, steps))
}

fn steps(
    cluster: &Cluster<'_>,
    finding: &Finding,
    case: &Case,
    decision: &Decision,
) -> Vec<FixStep> {
    if let Some(name) = &decision.repair {
        let plan = plans(cluster, case, "", std::slice::from_ref(name)).pop();
        return plan.map_or_else(Vec::new, |plan| plan.steps);
    }
    let command = command(cluster, finding, &decision.run, &decision.kubectl, "");
    let command = command.and_then(|command| Some(Shell(cluster).working_form(command)?.command));
    let mutates = decision.look.is_none();
    vec![FixStep::running(decision.action(), command, mutates)]
}

fn command(
    cluster: &Cluster<'_>,
    finding: &Finding,
    run: &Option<String>,
    kubectl: &Option<String>,
    why: &'static str,
) -> Option<Command> {
    match kubectl {
        Some(arguments) => Some(Shell(cluster).kubectl_with(arguments, why)),
        None => Shell(cluster).as_root_on(finding.links.node()?, run.as_ref()?, why),
    }
}
