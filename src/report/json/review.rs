//! What `diff` and `verify` print.

use super::{SCHEMA, Wire, array, finding};
use crate::review::{
    diff::{Diff, Edit},
    verify::{CheckResult, Verification},
};

pub fn diff(diff: &Diff) -> impl Wire {
    object! {
        schema: SCHEMA,
        #[serde(flatten)]
        diff: changes(diff),
    }
}

fn changes(diff: &Diff) -> impl Wire {
    object! {
        changes: array(&diff.changes, |change| object! {
            subject: &change.subject,
            action: word!(change.action, {
                Edit::Added => "added",
                Edit::Removed => "removed",
                Edit::Changed => "changed",
            }),
            detail: &change.detail,
            risk: change.risk,
            rejects: &change.rejects,
        }),
        worse: array(&diff.worse, |worse| object! {
            subject: &worse.subject,
            detail: &worse.detail,
        }),
        not_compared: &diff.not_compared,
    }
}

pub fn verification(verification: &Verification) -> impl Wire {
    object! {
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
    }
}

fn outcome(outcome: CheckResult) -> impl Wire {
    word!(outcome, {
        CheckResult::Passed => "passed",
        CheckResult::NotVerified => "not-verified",
        CheckResult::Failed => "failed",
    })
}
