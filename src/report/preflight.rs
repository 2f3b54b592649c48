//! Go or no-go, in words.

use super::{
    decision::{self, Topic},
    document::{Block, Document},
    root_cause,
};
use crate::{
    diagnose::preflight::{Check, Outcome, Preflight},
    model::{Time, text},
};

const HEADINGS: [(Outcome, &str); 4] = [
    (Outcome::Stop, "Blockers"),
    (Outcome::Caution, "Cautions"),
    (Outcome::Unknown, "Could not be checked"),
    (Outcome::Go, "Passed"),
];

/// `STOP  1.33.4 → 1.34: 1 blocker, 2 cautions`
pub fn headline(preflight: &Preflight) -> String {
    let mut counts = Vec::new();
    for (outcome, _) in HEADINGS {
        counts.push(match (outcome, checks(preflight, outcome).count()) {
            (_, 0) => continue,
            (Outcome::Stop, count) => text::count(count, "blocker"),
            (Outcome::Caution, count) => text::count(count, "caution"),
            (Outcome::Unknown, count) => format!("{count} not checked"),
            (Outcome::Go, count) => format!("{count} passed"),
        });
    }
    let (word, counts) = (preflight.outcome.word().to_uppercase(), counts.join(", "));
    match preflight.from.zip(preflight.to) {
        Some((from, to)) => format!("{word}  {from} → {to}: {counts}"),
        None => format!("{word}  {counts}"),
    }
}

fn checks(preflight: &Preflight, outcome: Outcome) -> impl Iterator<Item = &Check> {
    let all = preflight.checks.iter();
    all.filter(move |check| check.outcome == outcome)
}

pub fn document(preflight: &Preflight, now: Time) -> Document {
    let mut document = Document(vec![Block::status(preflight.outcome, headline(preflight))]);
    for (outcome, heading) in HEADINGS {
        let mut blocks = Vec::new();
        for check in checks(preflight, outcome) {
            let title = format!("{} [{}]", check.summary, check.id);
            blocks.push(Block::status(outcome, title));
            let evidence = check.evidence.iter().take(3);
            blocks.extend(evidence.map(|evidence| Block::quote(evidence, now)));
            blocks.extend(check.owner.clone().map(|name| Block::Field("Owner", name)));
            if let Some(fix) = &check.fix {
                blocks.extend(root_cause::drawn(Topic::Fix, decision::offered(fix)));
            }
        }
        document.section(heading, blocks);
    }
    let mut unseen = vec!["Whether your add-ons and applications support the target."];
    if preflight
        .checks
        .iter()
        .all(|check| check.id != "etcd-backup")
    {
        unseen.push("Whether etcd has been backed up.");
    }
    let unseen = unseen.iter().map(|text| Block::Bullet(text.to_string()));
    document.section("Yours to check", unseen);
    document
}
