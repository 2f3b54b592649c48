//! What `preflight` prints.

use super::{SCHEMA, Wire, array, finding};
use crate::diagnose::preflight::{Outcome, Preflight};

pub fn preflight(preflight: &Preflight) -> impl Wire {
    object! {
        schema: SCHEMA,
        outcome: outcome(preflight.outcome),
        from: preflight.from.map(|from| from.to_string()),
        to: preflight.to.map(|to| to.to_string()),
        checks: array(&preflight.checks, |check| object! {
            id: check.id,
            outcome: outcome(check.outcome),
            summary: &check.summary,
            evidence: array(&check.evidence, finding::evidence),
            owner: &check.owner,
            fix: check.fix.as_ref().map(finding::fix),
        }),
    }
}

fn outcome(outcome: Outcome) -> impl Wire {
    word!(outcome, {
        Outcome::Go => "go",
        Outcome::Caution => "caution",
        Outcome::Stop => "stop",
        Outcome::Unknown => "unknown",
    })
}
