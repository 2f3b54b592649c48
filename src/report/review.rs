//! A baseline's diff, and an extension's evidence set.

use itertools::Itertools;

use super::document::{Block, Document, Tone};
use crate::{
    model::text,
    review::{
        diff::{Diff, Difference},
        verify::{Check, CheckResult, Verification},
        worse::Worse,
    },
};

fn change_blocks(change: &Difference) -> Vec<Block> {
    let line = format!("{} {}: {}", change.action, change.subject, change.detail);
    let mut blocks = vec![match change.risk {
        Some(risk) => Block::status(Tone::Warning, format!("{line} (risk: {risk})")),
        None => Block::status(Tone::Quiet, line),
    }];
    if !change.rejects.is_empty() {
        let text = format!("would reject {}", text::some_of(&change.rejects, 10));
        blocks.push(Block::nested(1, Tone::Critical, text));
    }
    blocks
}

pub fn diff(diff: &Diff) -> Document {
    let changes = text::count(diff.changes.len(), "change");
    let risky = diff.changes.iter().filter_map(|change| change.risk).count();
    let mut title = format!("{changes}, {risky} risky");
    if !diff.worse.is_empty() {
        title += &format!("; {} worse", diff.worse.len());
    }
    if !diff.not_compared.is_empty() {
        title += ", but not all could be compared";
    }
    let mut document = Document::titled(title);
    document
        .0
        .extend(diff.changes.iter().flat_map(change_blocks));
    let worse = |worse: &Worse| {
        Block::status(
            Tone::Warning,
            format!("{}: {}", worse.subject, worse.detail),
        )
    };
    document.section("Worse than before", diff.worse.iter().map(worse));
    let gaps = diff.not_compared.iter().cloned();
    document.section("Not compared", gaps.map(Block::Bullet));
    document
}

fn check_blocks(check: &Check) -> impl Iterator<Item = Block> {
    let tone = match check.outcome {
        CheckResult::Passed => Tone::Good,
        CheckResult::Failed => Tone::Critical,
        CheckResult::NotVerified => Tone::Unknown,
    };
    let title = Block::status(tone, format!("{}: {}", check.title, check.outcome));
    let detail = |text| Block::nested(1, Tone::Quiet, text);
    std::iter::once(title).chain(check.evidence.iter().map(detail))
}

pub fn verification(verification: &Verification) -> Document {
    let mut document = Document::titled(format!("Verification of {}", verification.group));
    let (cluster, time) = (&verification.cluster, text::timestamp(verification.as_of));
    document.field("Cluster", format!("{cluster}, as of {time}"));
    document.field("Result", verification.outcome);
    let check = |id: &'static str| {
        let checks = verification
            .checks
            .iter()
            .filter(move |check| check.id == id);
        checks.flat_map(check_blocks)
    };

    let baseline = verification
        .baseline
        .iter()
        .flat_map(|changes| diff(changes).0);
    let baseline = baseline.map(|block| match block {
        Block::Title(text) | Block::Heading(text) => Block::Text(text),
        other => other,
    });
    let baseline = or_not_verified(baseline, "no --baseline was given");
    document.section("1. Baseline", baseline);

    let images = verification
        .images
        .iter()
        .map(|image| match image.contains("@sha256:") {
            true => Block::status(Tone::Good, format!("image {image}: pinned by digest")),
            false => Block::status(
                Tone::Warning,
                format!("image {image}: not pinned by digest"),
            ),
        });
    let images = or_not_verified(images, "no controller's image was seen");
    let install = check("crd").chain(check("controller")).chain(images);
    document.section("2. Install", install.chain(check("webhooks")));

    let lines = verification.log_lines.iter();
    let lines = lines.map(|line| Block::Quote(line.source.clone(), line.text.clone()));
    let lines = or_not_verified(lines, "no line of the controller's log names a resource");
    document.section("3. Reconciliation", check("resources").chain(lines));

    let exercise = verification.exercise.iter().flatten().cloned();
    let lack = "no --exercise recording shows the controller going away";
    let exercise = or_not_verified(exercise.map(Block::Bullet), lack);
    document.section("4. Failure exercise", exercise);
    document.section("5. RBAC comparison", check("rbac"));

    let blank = |role: &str| vec![role.to_owned(), String::new(), String::new()];
    let rows = vec![blank("Performed by"), blank("Reviewed by")];
    let table = Block::Table(vec!["role", "name", "date"], rows);
    document.section("6. Sign-off", [table]);
    document
}

fn or_not_verified(blocks: impl Iterator<Item = Block>, lack: &str) -> impl Iterator<Item = Block> {
    blocks.pad_using(1, move |_| {
        Block::status(Tone::Unknown, format!("not verified: {lack}"))
    })
}
