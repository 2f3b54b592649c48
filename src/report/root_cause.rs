//! A root cause in a report: the answers, then the reasons and the repair. Each thing is said once.

use itertools::Itertools;

use super::{
    decision::{self, Statement, Topic},
    document::{Block, Document},
};
use crate::{
    diagnose::{Diagnosis, Finding, changes::Relation, conclusions::status::groups},
    model::{Time, text},
};

/// What it means, what to do and what not to. The cause itself stands above them.
pub fn answers(document: &mut Document, diagnosis: &Diagnosis, root: &Finding, now: Time) {
    for topic in Topic::ANSWERS.into_iter().chain([Topic::HowSure]) {
        document.0.extend(drawn(topic, topic.of(diagnosis, root)));
    }
    let mut finding = root.rule.id.to_owned();
    if let Some(since) = root.since {
        let (time, age) = (text::timestamp(since), text::span(now - since));
        finding += &format!(", since {time} ({age})");
    }
    document.field("Finding", finding);
}

/// `tree` is a root and its symptoms. `options` says whether the other repairs are folded.
pub fn reasons(
    document: &mut Document,
    diagnosis: &Diagnosis,
    tree: &[Finding],
    options: Topic,
    now: Time,
) {
    let root = &tree[0];
    document.section("What follows from it", symptoms(tree));
    let quotes = root.evidence.iter().map(|quote| Block::quote(quote, now));
    document.section("Evidence", quotes);
    let changes = groups::changes(root, Relation::Implicated)
        .map(|(at, change)| Block::Bullet(format!("{change} at {}", text::timestamp(at))));
    document.section("What changed just before", changes);
    for topic in [Topic::LookAt, options] {
        document.section(topic.label(), drawn(topic, topic.of(diagnosis, root)));
    }
    for topic in [Topic::Later, Topic::FixedIf, Topic::Escalate, Topic::Docs] {
        document.0.extend(drawn(topic, topic.of(diagnosis, root)));
    }
}

/// Each root, with its symptoms after it.
pub fn trees(diagnosis: &Diagnosis) -> impl Iterator<Item = &[Finding]> {
    let findings = &diagnosis.findings;
    findings.chunk_by(|_, next| next.caused_by.is_some())
}

pub fn symptoms(tree: &[Finding]) -> impl Iterator<Item = Block> {
    tree[1..]
        .iter()
        .map(|symptom| tree_row(symptom, symptom.depth - 1))
}

pub fn tree_row(finding: &Finding, depth: usize) -> Block {
    let status = groups::finding(finding);
    let text = format!("{} [{}]", status.text, finding.rule.id);
    Block::nested(depth, status.tone, text)
}

/// The fixes that have outlived their cause, and what has come of each fix.
pub fn fixes(document: &mut Document, diagnosis: &Diagnosis) {
    for checklist in diagnosis.fixes_without_a_root() {
        let later = decision::afterwards(checklist, true);
        document
            .0
            .extend(drawn(Topic::Fix, decision::fix(checklist)));
        document.0.extend(drawn(Topic::Later, later));
    }
    for status in diagnosis.checklists.iter().flat_map(decision::outcome) {
        document.status(status.tone, status.text);
    }
}

pub fn drawn(topic: Topic, statements: Vec<Statement<'_>>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for statement in statements {
        let mark = statement.mark.map(|mark| format!("({})", mark.words()));
        let mark = mark.unwrap_or_default().to_uppercase();
        let pieces = [statement.when, statement.text, mark, statement.why];
        let sentence = pieces.iter().filter(|piece| !piece.is_empty()).join(" ");
        let sentence = statement.letter.unwrap_or_default() + &sentence;
        let label = topic.label();
        blocks.extend(match (topic, statement.step) {
            (_, Some((number, tone))) => {
                Some(Block::nested(1, tone, format!("Step {number}: {sentence}")))
            }
            (Topic::Runbook | Topic::Docs, _) => Some(Block::Link(label, sentence)),
            (Topic::LookAt, _) if sentence.is_empty() => None,
            (Topic::LookAt | Topic::Options | Topic::FoldedOptions, _) => {
                Some(Block::Bullet(sentence))
            }
            _ => Some(Block::Field(label, sentence)),
        });
        if let Some(command) = statement.command {
            blocks.push(Block::Command(command.to_owned(), ""));
        }
    }
    blocks
}
