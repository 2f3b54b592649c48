//! A baseline's diff, and an extension's evidence set.

use super::document::{Block, Document, Tone};
use crate::{
    model::text,
    review::{
        diff::{Diff, Difference},
        verify::{Check, CheckResult, Verification},
    },
};

fn change_blocks(change: &Difference) -> impl Iterator<Item = Block> {
    let risk = change
        .risk
        .map(|risk| format!(" (risk: {risk})"))
        .unwrap_or_default();
    let line = format!(
        "{} {}: {}{risk}",
        change.action.word(),
        change.subject,
        change.detail
    );
    let rejected = (!change.rejects.is_empty())
        .then(|| format!("would reject {}", text::some_of(&change.rejects, 10)));
    let tone = if change.risk.is_some() {
        Tone::Warning
    } else {
        Tone::Quiet
    };
    std::iter::once(Block::status(tone, line))
        .chain(rejected.map(|text| Block::nested(1, Tone::Critical, text)))
}

pub fn diff(diff: &Diff) -> Document {
    let risky = diff
        .changes
        .iter()
        .filter(|change| change.risk.is_some())
        .count();
    let mut title = format!(
        "{}, {risky} risky",
        text::count(diff.changes.len(), "change")
    );
    if !diff.worse.is_empty() {
        title += &format!("; {} worse", diff.worse.len());
    }
    if !diff.not_compared.is_empty() {
        title += ", but not all could be compared";
    }
    let mut document = Document(vec![Block::Title(title)]);
    document
        .0
        .extend(diff.changes.iter().flat_map(change_blocks));
    let worse = diff.worse.iter().map(|worse| {
        Block::status(
            Tone::Warning,
            format!("{}: {}", worse.subject, worse.detail),
        )
    });
    document.section("Worse than before", worse);
    document.section(
        "Not compared",
        diff.not_compared.iter().cloned().map(Block::Bullet),
    );
    document
}

fn check_blocks(check: &Check) -> impl Iterator<Item = Block> {
    let tone = match check.outcome {
        CheckResult::Passed => Tone::Good,
        CheckResult::Failed => Tone::Critical,
        CheckResult::NotVerified => Tone::Unknown,
    };
    let details = check
        .evidence
        .iter()
        .map(|text| Block::nested(1, Tone::Quiet, text));
    std::iter::once(Block::status(
        tone,
        format!("{}: {}", check.title, check.outcome.word()),
    ))
    .chain(details)
}

pub fn verification(verification: &Verification) -> Document {
    let (group, cluster) = (&verification.group, &verification.cluster);
    let mut document = Document(vec![Block::Title(format!("Verification of {group}"))]);
    document.field(
        "Cluster",
        format!("{cluster}, as of {}", text::timestamp(verification.as_of)),
    );
    document.field("Result", verification.outcome.word());
    let check = |id: &'static str| {
        verification
            .checks
            .iter()
            .filter(move |check| check.id == id)
            .flat_map(check_blocks)
    };
    let or_not_verified = |blocks: Vec<Block>, lack: &str| {
        if blocks.is_empty() {
            vec![Block::status(
                Tone::Unknown,
                format!("not verified: {lack}"),
            )]
        } else {
            blocks
        }
    };

    let baseline = verification.baseline.as_ref().map(|diff| {
        self::diff(diff).0.into_iter().map(|block| match block {
            Block::Title(text) | Block::Heading(text) => Block::Text(text),
            other => other,
        })
    });
    document.section(
        "1. Baseline",
        or_not_verified(
            baseline.into_iter().flatten().collect(),
            "no --baseline was given",
        ),
    );
    let images = verification.images.iter().map(|image| {
        let (tone, pinned) = if image.contains("@sha256:") {
            (Tone::Good, "pinned by digest")
        } else {
            (Tone::Warning, "not pinned by digest")
        };
        Block::status(tone, format!("image {image}: {pinned}"))
    });
    let images = or_not_verified(images.collect(), "no controller's image was seen");
    document.section(
        "2. Install",
        check("crd")
            .chain(check("controller"))
            .chain(images)
            .chain(check("webhooks")),
    );
    let lines = verification.log_lines.iter().map(|line| Block::Quote {
        source: line.source.clone(),
        text: line.text.clone(),
    });
    document.section(
        "3. Reconciliation",
        check("resources").chain(or_not_verified(
            lines.collect(),
            "no line of the controller's log names a resource",
        )),
    );
    let exercise = verification.exercise.iter().flatten().cloned();
    let exercise = exercise.map(Block::Bullet).collect();
    document.section(
        "4. Failure exercise",
        or_not_verified(
            exercise,
            "no --exercise recording shows the controller going away",
        ),
    );
    document.section("5. RBAC comparison", check("rbac"));
    let blank = ["Performed by", "Reviewed by"]
        .map(|role| vec![role.to_owned(), String::new(), String::new()]);
    document.section(
        "6. Sign-off",
        [Block::Table(vec!["role", "name", "date"], blank.into())],
    );
    document
}
