//! Runs the rules, and hangs each finding under its best-supported cause. Nothing here names a rule, or reads a
//! sentence that we wrote.

mod accept;
mod confidence;
mod link;
mod rank;
#[cfg(test)]
mod tests;

use super::{Cluster, Finding, Role, Severity, rules};
use crate::{diagnose::facts::machine::Host, model::Span};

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
    let mut findings = rank::into_trees(findings);
    confidence::judge(cluster, &mut findings);
    findings
}

fn run_rules(cluster: &Cluster<'_>) -> Vec<Finding> {
    let run = |suspects: bool| {
        let rules = rules::ALL
            .iter()
            .enumerate()
            .filter(move |(_, rule)| (rule.role == Role::Suspect) == suspects);
        rules.flat_map(|(order, rule)| {
            rule.run(cluster)
                .into_iter()
                .map(move |finding| (order, finding))
        })
    };
    let mut found: Vec<_> = run(false).collect();
    // Suspects only ever explain an alarm, so a healthy cluster is spared the search for them.
    if found.iter().any(|(_, finding)| finding.is_alarm()) {
        found.extend(run(true));
    }
    found.sort_by_key(|(order, _)| *order);
    let all: Vec<_> = found.into_iter().map(|(_, finding)| finding).collect();
    all.iter()
        .filter(|finding| !is_a_needless_suspect(finding, &all))
        .cloned()
        .collect()
}

/// A part that shows its own trouble needs no witnesses against it.
fn is_a_needless_suspect(finding: &Finding, all: &[Finding]) -> bool {
    let others = all
        .iter()
        .filter(|other| other.role != Role::Suspect && (other.is_alarm() || other.is_planned()));
    let mut shown = others.flat_map(|other| other.parts().iter().chain(&other.links.breaks));
    finding.role == Role::Suspect
        && shown.any(|part| {
            finding
                .parts()
                .first()
                .is_some_and(|suspected| suspected.overlaps(part))
        })
}

/// A finding, its cause, and so on up to the root.
pub(super) fn lineage(findings: &[Finding], start: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), |&at| findings[at].caused_by)
}

/// An outage that has begun since a machine was last read may be a restart. The next reading comes in seconds, and tells.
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
            finding.pending_as = None;
            finding.links.is_planned = true;
        }
    }
}
