//! A root cause in a report: the four answers, then the reasons and the procedure. Each thing is said once.

use super::{
    document::{Block, Document},
    finding,
};
use crate::{
    diagnose::{
        Command, Finding,
        advice::{Action, command::Needs},
        changes::Relation,
    },
    model::{Time, text},
};

/// What it means, what to do and what not to. The cause itself stands above them.
pub fn answers(root: &Finding, impact: Option<&str>, now: Time) -> Document {
    let mut document = Document::default();
    if let Some(impact) = impact {
        document.field("Impact", impact);
    }
    if let Some(next) = root.next.first() {
        document.field("Check first", next.why);
        document.push(Block::Command(Command {
            why: "",
            ..next.clone()
        }));
    }
    if !root.advice.avoid.is_empty() {
        document.field("Caution", root.advice.avoid.join(" "));
    }
    if let Some(runbook) = &root.runbook {
        document.push(Block::Link("Runbook", runbook.clone()));
    }
    if let Some(confidence) = root.confidence {
        document.field(
            "How sure",
            format!("{}: {}", confidence.word(), confidence.meaning()),
        );
    }
    let since = root.since.map(|since| {
        format!(
            ", since {} ({})",
            text::timestamp(since),
            text::span(now - since)
        )
    });
    document.field(
        "Finding",
        format!("{}{}", root.rule.id, since.unwrap_or_default()),
    );
    document
}

/// `tree` is a root and its symptoms.
pub fn reasons(tree: &[Finding], now: Time) -> Document {
    let mut document = Document::default();
    let Some((root, symptoms)) = tree.split_first() else {
        return document;
    };
    document.section(
        "What follows from it",
        symptoms
            .iter()
            .map(|symptom| tree_row(symptom, symptom.depth - 1)),
    );
    document.section(
        "Evidence",
        root.evidence
            .iter()
            .map(|evidence| Block::quote(evidence, now)),
    );
    let implicated = root
        .changes
        .iter()
        .filter(|change| change.relation == Relation::Implicated);
    document.section(
        "What changed just before",
        implicated.map(|change| {
            Block::Bullet(format!(
                "{} {} at {}",
                change.subject,
                change.text,
                text::timestamp(change.at)
            ))
        }),
    );
    document.section(
        "Look further",
        root.next.iter().skip(1).cloned().map(Block::Command),
    );
    document.section("Procedure", procedure(root));
    document
}

pub fn tree_row(finding: &Finding, depth: usize) -> Block {
    let line = finding::line(finding);
    let text = match &finding.because {
        Some(because) => format!("{line} ({because})"),
        None => format!("{line} [{}]", finding.rule.id),
    };
    Block::Status {
        tone: finding::tone(finding),
        depth,
        text,
    }
}

fn procedure(root: &Finding) -> Vec<Block> {
    let advice = &root.advice;
    let mut blocks: Vec<_> = advice.procedure.iter().flat_map(action).collect();
    blocks.extend(
        advice
            .fixed_when
            .iter()
            .map(|sign| Block::Field("Fixed when", sign.clone())),
    );
    if let Some(escalation) = &advice.escalation {
        blocks.push(Block::Field(
            "Escalate",
            marked(&escalation.when, escalation.mark()),
        ));
        blocks.extend(escalation.collect.clone().map(Block::Command));
    }
    blocks.push(Block::Link("Documented at", advice.link.to_owned()));

    blocks
}

fn action(action: &Action) -> Vec<Block> {
    let sentence = format!("{}: {}", action.when, action.action);
    let mut blocks = vec![Block::Bullet(marked(&sentence, action.mark()))];
    if let Some(command) = &action.command {
        blocks.push(Block::Command(Command {
            command: command.clone(),
            why: "",
            needs: Needs::Nothing,
        }));
    }
    blocks
}

fn marked(sentence: &str, mark: Option<&str>) -> String {
    match mark {
        Some(mark) => format!("{sentence} ({})", mark.to_uppercase()),
        None => sentence.to_owned(),
    }
}
