//! Go or no-go, in words.

use super::{
    decision::{self, Topic},
    document::{Block, Document},
    root_cause,
};
use crate::{
    diagnose::preflight::{Outcome, Preflight},
    model::{Time, text},
};

/// `STOP  1.33.4 → 1.34: 1 blocker, 2 cautions`
pub fn headline(preflight: &Preflight) -> String {
    let counted = |outcome| {
        let count = preflight
            .checks
            .iter()
            .filter(|check| check.outcome == outcome)
            .count();
        (count > 0).then(|| match outcome {
            Outcome::Stop => text::count(count, "blocker"),
            Outcome::Caution => text::count(count, "caution"),
            Outcome::Unknown => format!("{count} not checked"),
            Outcome::Go => format!("{count} passed"),
        })
    };
    let outcomes = [
        Outcome::Stop,
        Outcome::Caution,
        Outcome::Unknown,
        Outcome::Go,
    ];
    let counts: Vec<_> = outcomes.into_iter().filter_map(counted).collect();
    let way = preflight
        .from
        .zip(preflight.to)
        .map(|(from, to)| format!("{from} → {to}: "));
    format!(
        "{}  {}{}",
        preflight.outcome.word().to_uppercase(),
        way.unwrap_or_default(),
        counts.join(", ")
    )
}

pub fn document(preflight: &Preflight, now: Time) -> Document {
    let mut document = Document(vec![Block::status(preflight.outcome, headline(preflight))]);
    let headings = [
        (Outcome::Stop, "Blockers"),
        (Outcome::Caution, "Cautions"),
        (Outcome::Unknown, "Could not be checked"),
        (Outcome::Go, "Passed"),
    ];
    for (outcome, heading) in headings {
        let mut blocks = Vec::new();
        for check in preflight
            .checks
            .iter()
            .filter(|check| check.outcome == outcome)
        {
            blocks.push(Block::status(
                outcome,
                format!("{} [{}]", check.summary, check.id),
            ));
            blocks.extend(
                check
                    .evidence
                    .iter()
                    .take(3)
                    .map(|evidence| Block::quote(evidence, now)),
            );
            blocks.extend(
                check
                    .owner
                    .clone()
                    .map(|owner| Block::Field("Owner", owner)),
            );
            blocks.extend(
                check
                    .fix
                    .iter()
                    .flat_map(|fix| root_cause::drawn(Topic::Fix, decision::offered(fix))),
            );
        }
        document.section(heading, blocks);
    }
    let has_a_backup = preflight
        .checks
        .iter()
        .any(|check| check.id == "etcd-backup");
    let unseen = [
        "Whether your add-ons and applications support the target.",
        "Whether etcd has been backed up.",
    ];
    let unseen = unseen.into_iter().take(if has_a_backup { 1 } else { 2 });
    document.section(
        "Yours to check",
        unseen.map(|text| Block::Bullet(text.to_owned())),
    );
    document
}
