//! Runs the rules, and hangs each finding under its best-supported cause. Nothing here names a rule, or reads a
//! sentence that we wrote.

mod accept;
mod confidence;
mod link;
mod merge;
mod rank;
mod shared;
#[cfg(test)]
mod tests;

use super::{Cluster, Finding, Role, Severity, map::Part, rules};
use crate::{diagnose::facts::machine::Host, model::Span};

use std::cmp::Reverse;

pub(super) use rank::into_trees;

const MAX_FINDINGS: usize = 25;
const TIME_FOR_A_READING: Span = Span::seconds(20);
/// What fails this soon after the start was failing before it.
const FIRST_PROBES: Span = Span::seconds(3);

/// Each root, worst first, followed by its symptoms.
pub(super) fn explain(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = run_rules(cluster);
    accept::apply(cluster, &mut findings);
    await_the_machines(cluster, &mut findings);
    link::link(cluster, &mut findings);
    excuse_planned(&mut findings);
    confirm_by_symptoms(&mut findings);
    shared::by_reason(&mut findings);
    shared::by_node(cluster, &mut findings);
    shared::compare_with_twins(cluster, &mut findings);
    let mut findings = rank::into_trees(findings);
    confidence::judge(cluster, &mut findings);
    findings
}

fn run_rules(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut all = rules::run(rules::CHECKS, cluster);
    if all.iter().any(Finding::is_alarm) {
        let mut suspects = rules::run(rules::SUSPECTS, cluster);
        suspects.retain(|suspect| !is_a_needless_suspect(suspect, &all));
        all.append(&mut suspects);
    } else if !all.iter().any(Finding::is_planned) {
        all.extend(rules::left_over(cluster));
    }
    for finding in all
        .iter_mut()
        .filter(|finding| finding.is_alarm() && finding.impact.is_none())
    {
        finding.impact.clone_from(&finding.rule.impact);
    }
    all.sort_by_key(|finding| (finding.rule.rank, Reverse(finding.severity)));
    let mut all = merge::twins(without_floods(all));
    // What was seen on a machine comes first, the deepest first.
    all.sort_by_key(|finding| {
        (
            !finding.links.is_first_hand(),
            finding.links.is_first_hand().then_some(finding.role),
        )
    });
    all
}

/// No rule's findings may crowd out the others'. Those of one rule stand together, the worst first.
fn without_floods(all: Vec<Finding>) -> Vec<Finding> {
    let mut kept = Vec::new();
    for of_one_rule in all.chunk_by(|a, b| a.rule.id == b.rule.id) {
        kept.extend(of_one_rule.iter().take(MAX_FINDINGS).cloned());
        if let (Some(last), dropped @ 1..) = (
            kept.last_mut(),
            of_one_rule.len().saturating_sub(MAX_FINDINGS),
        ) {
            last.summary += &format!(" (and at least {dropped} more of this kind, not listed)");
        }
    }
    kept
}

/// A part that shows its own trouble needs no witnesses against it.
fn is_a_needless_suspect(finding: &Finding, all: &[Finding]) -> bool {
    let others = all
        .iter()
        .filter(|other| other.role != Role::Suspect && (other.is_alarm() || other.is_planned()));
    let mut shown = others.flat_map(|other| other.links.affected());
    let is_shown = |suspected: &Part| shown.any(|part| suspected.overlaps(part));
    finding.role == Role::Suspect && finding.parts().first().is_some_and(is_shown)
}

/// A finding, its cause, and so on up to the root.
pub(super) fn lineage(findings: &[Finding], start: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), |&at| findings[at].caused_by)
}

/// An outage that has begun since a machine was last read may be a restart. The next reading comes in
/// seconds, and tells.
fn await_the_machines(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.role == Role::Down && finding.is_alarm())
    {
        let Some(onset) = finding.since.map(|since| since - cluster.skew()) else {
            continue;
        };
        let is_read_before = |host: &Host<'_>| {
            let is_its_own = finding.links.nodes.is_empty()
                || finding.links.nodes.iter().any(|node| node == host.name());
            is_its_own
                && host
                    .machine
                    .received
                    .is_some_and(|received| received < onset)
        };
        let is_new = cluster.clock - onset < TIME_FOR_A_READING
            && cluster
                .state
                .started()
                .is_some_and(|started| onset > started + FIRST_PROBES);
        if is_new && cluster.hosts().iter().any(is_read_before) {
            *finding = finding.clone().pending();
        }
    }
}

/// The symptoms of planned work are expected, and no alarm.
fn excuse_planned(findings: &mut [Finding]) {
    for at in 0..findings.len() {
        if lineage(findings, at).any(|ancestor| findings[ancestor].is_planned()) {
            let finding = &mut findings[at];
            finding.severity = Severity::Info;
            // Planned work itself may say that the verdict must wait.
            finding.pending_as.take_if(|_| !finding.links.is_planned);
            finding.links.is_planned = true;
        }
    }
}

/// A fault that has caused an alarm has no grace period left.
fn confirm_by_symptoms(findings: &mut [Finding]) {
    let alarms = findings.iter().filter(|finding| finding.is_alarm());
    let causes: Vec<_> = alarms.filter_map(|alarm| alarm.caused_by).collect();
    for at in causes {
        let cause = &mut findings[at];
        if cause.role == Role::Fault
            && let Some(severity) = cause.pending_as.take()
        {
            cause.severity = severity;
        }
    }
}
