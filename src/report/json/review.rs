//! What `diff` and `verify` print.

use serde::Serialize;

use super::{SCHEMA, Spacing, array, finding};
use crate::review::{
    diff::{Diff, Edit},
    verify::{CheckResult, Verification},
};

pub fn diff(diff: &Diff) -> String {
    let report = object! {
        schema: SCHEMA,
        #[serde(flatten)]
        diff: changes(diff),
    };
    super::render(&report, Spacing::Indented)
}

fn changes(diff: &Diff) -> impl Serialize {
    object! {
        changes: array(&diff.changes, |change| object! {
            subject: &change.subject,
            action: match change.action {
                Edit::Added => "added",
                Edit::Removed => "removed",
                Edit::Changed => "changed",
            },
            detail: &change.detail,
            risk: change.risk,
            rejects: &change.rejects,
        }),
        not_compared: &diff.not_compared,
    }
}

pub fn verification(verification: &Verification) -> String {
    let report = object! {
        schema: SCHEMA,
        group: &verification.group,
        cluster: &verification.cluster,
        as_of: verification.as_of,
        outcome: outcome(verification.outcome),
        checks: array(&verification.checks, |check| object! {
            id: check.id,
            title: check.title,
            outcome: outcome(check.outcome),
            evidence: &check.evidence,
        }),
        baseline: verification.baseline.as_ref().map(changes),
        images: &verification.images,
        log_lines: array(&verification.log_lines, finding::evidence),
        exercise: &verification.exercise,
    };
    super::render(&report, Spacing::Indented)
}

fn outcome(outcome: CheckResult) -> &'static str {
    match outcome {
        CheckResult::Passed => "passed",
        CheckResult::NotVerified => "not-verified",
        CheckResult::Failed => "failed",
    }
}
