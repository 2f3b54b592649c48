//! Puts linked findings in the order in which they are reported.

use std::cmp::Reverse;

use super::lineage;
use crate::diagnose::{Finding, Role, Severity};

/// Beyond this many, more symptoms do not make one incident worse than another.
const SYMPTOMS_THAT_COUNT: usize = 3;

/// Each cause stands before its symptoms. The worst tree comes first; then one whose cause was found; then the one
/// that explains more; and then the order of the rules holds, which runs from the foundations up.
pub fn into_trees(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut alarms_beneath = vec![0; findings.len()];
    for finding in &mut findings {
        finding.tree_severity = finding.severity;
    }
    for at in 0..findings.len() {
        let severity = findings[at].severity;
        for ancestor in lineage(&findings, at).skip(1).collect::<Vec<_>>() {
            findings[ancestor].tree_severity = findings[ancestor].tree_severity.max(severity);
            alarms_beneath[ancestor] += usize::from(severity > Severity::Info);
        }
    }
    // A note or a suspect that explains an alarm is no longer a mere note.
    for finding in &mut findings {
        if !finding.is_alarm()
            && finding.tree_severity > Severity::Info
            && finding.accepted.is_none()
        {
            finding.severity = Severity::Warning;
            finding.pending_as = None;
        }
    }
    let mut order: Vec<_> = (0..findings.len()).collect();
    order.sort_by_key(|&at| {
        let finding = &findings[at];
        (
            Reverse(finding.tree_severity),
            finding.role == Role::Messenger,
            Reverse(alarms_beneath[at].min(SYMPTOMS_THAT_COUNT)),
        )
    });
    let mut trees = Trees {
        findings: &findings,
        order,
        ranked: Vec::new(),
    };
    trees.append_symptoms(None, None, None);
    trees.ranked
}

struct Trees<'f> {
    findings: &'f [Finding],
    order: Vec<usize>,
    ranked: Vec<Finding>,
}

impl Trees<'_> {
    /// `cause` is an index of `findings`, and `ranked_cause` one of `ranked`. `because` replaces the symptoms' own.
    fn append_symptoms(
        &mut self,
        cause: Option<usize>,
        ranked_cause: Option<usize>,
        because: Option<&str>,
    ) {
        let findings = self.findings;
        let symptoms: Vec<_> = self
            .order
            .iter()
            .copied()
            .filter(|&at| findings[at].caused_by == cause)
            .collect();
        for at in symptoms {
            let finding = &findings[at];
            let because = because.or(finding.because.as_deref());
            // A suspect is left out if it explains no alarm, or something else explains it. Its symptoms move up.
            if finding.role == Role::Suspect && (!finding.is_alarm() || ranked_cause.is_some()) {
                self.append_symptoms(Some(at), ranked_cause, because);
                continue;
            }
            self.ranked.push(Finding {
                caused_by: ranked_cause,
                because: ranked_cause.and(because).map(str::to_owned),
                depth: ranked_cause.map_or(0, |cause| self.ranked[cause].depth + 1),
                ..finding.clone()
            });
            self.append_symptoms(Some(at), Some(self.ranked.len() - 1), None);
        }
    }
}
