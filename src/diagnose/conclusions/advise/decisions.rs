//! Turns what a finding's row says into commands and actions for this incident.

use super::case;
use crate::diagnose::{
    Cluster, Command, Finding,
    advice::{Action, Case, Done, Fix, FixStep, Shell, plans},
    catalogue::{Decision, when::has_words},
};

pub(super) fn next(cluster: &Cluster<'_>, finding: &Finding) -> Vec<Command> {
    let steps = finding.rule.next.iter();
    steps
        .filter_map(|step| command(cluster, finding, &step.run, &step.kubectl, step.why))
        .collect()
}

/// The fix that the evidence chooses, and every branch. The row's repairs go before its decisions.
pub(super) fn procedure(cluster: &Cluster<'_>, finding: &Finding) -> (Option<Fix>, Vec<Action>) {
    let said = finding.evidence.iter().map(|evidence| &*evidence.text);
    let said = said
        .chain([&*finding.summary])
        .chain(finding.impact.as_deref());
    let evidence = said.collect::<Vec<_>>().join("\n");
    let case = case::of(cluster, finding);
    let (mut fix, mut procedure) = (None, Vec::new());
    for plan in plans(cluster, &case, &evidence, &finding.rule.fixes) {
        procedure.extend(Action::branch(
            plan.only_if.as_ref().unwrap_or(&plan.title),
            &plan.steps,
        ));
        procedure.extend(Action::branch(Action::AFTERWARDS, &plan.later));
        fix.get_or_insert(plan);
    }
    let mut chosen = Vec::new();
    for decision in fitting(cluster, finding, &evidence) {
        let steps = steps(cluster, finding, &case, decision);
        procedure.extend(Action::branch(&decision.when, &steps));
        let is_chosen = match decision.when.as_str() {
            Decision::THEN => !chosen.is_empty(),
            when => {
                chosen.is_empty()
                    && (when == "First"
                        || decision.is_chosen_by(&evidence)
                        || finding.rule.has_one_cure())
            }
        };
        if is_chosen && decision.look.is_none() {
            chosen.extend(steps);
        }
    }
    (fix.or_else(|| fix_of(chosen)), procedure)
}

/// Where the evidence has the words of some decisions, those with other words are left out.
fn fitting<'c>(
    cluster: &'c Cluster<'_>,
    finding: &'c Finding,
    evidence: &'c str,
) -> impl Iterator<Item = &'static Decision> {
    let decisions = &finding.rule.decisions;
    let has_chosen = decisions
        .iter()
        .any(|decision| decision.is_chosen_by(evidence));
    let is_of_a_master = finding
        .links
        .node()
        .is_some_and(|node| cluster.is_master(node));
    decisions.iter().filter(move |decision| {
        let words = if has_chosen { &decision.words[..] } else { &[] };
        has_words(evidence, words, &decision.unless)
            && decision.on.is_none_or(|setup| setup.fits(cluster))
            && (is_of_a_master || !decision.for_masters)
    })
}

/// Its title is its first clause.
fn fix_of(mut steps: Vec<FixStep>) -> Option<Fix> {
    let first = steps.first()?.action.trim_end_matches('.');
    let ends = [". ", ": ", ", "]
        .into_iter()
        .filter_map(|end| first.find(end));
    let title = first[..ends.min().unwrap_or(first.len())].to_owned();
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
    vec![
        match command.and_then(|command| Shell(cluster).working_form(command)) {
            Some(command) if decision.look.is_some() => FixStep::read(decision.action(), command),
            Some(command) => FixStep::change(decision.action(), command),
            None => FixStep::by_hand(decision.action()),
        },
    ]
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
