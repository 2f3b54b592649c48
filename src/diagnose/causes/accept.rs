//! Keeps the findings that the user has accepted out of the verdict.

use crate::{
    diagnose::{Accepted, Finding, Settings, Severity},
    model::Time,
};

/// Only what is named is accepted: a symptom that is not, such as a new outage, still counts.
pub(super) fn apply(settings: &Settings, findings: &mut [Finding], now: Time) {
    for finding in findings.iter_mut() {
        let covers = |accepted: &&Accepted| {
            accepted.id == finding.rule.id
                && now.date_naive() <= accepted.until
                && accepted
                    .subject
                    .as_ref()
                    .is_none_or(|subject| finding.subjects.iter().all(|s| s == subject))
        };
        if let Some(accepted) = settings.accepted.iter().find(covers) {
            finding.accepted = Some(format!("{} (until {})", accepted.reason, accepted.until));
            finding.severity = Severity::Info;
            finding.pending_as = None;
        }
        finding.runbook = settings.runbooks.get(finding.rule.id).cloned();
    }
}
