//! A root cause in a report: the answers, then the reasons and the repair. Each thing is said once.

use super::{
    decision::Topic,
    document::{Block, Document},
};
use crate::{
    diagnose::{
        Command, Diagnosis, Finding, advice::command::Needs, changes::Relation,
        conclusions::status::groups,
    },
    model::{Time, text},
};

/// What it means, what to do and what not to. The cause itself stands above them.
pub fn answers(document: &mut Document, diagnosis: &Diagnosis, root: &Finding, now: Time) {
    for topic in Topic::ANSWERS.into_iter().chain([Topic::HowSure]) {
        document.append(Document(blocks(topic, diagnosis, root)));
    }
    let mut finding = root.rule.id.to_owned();
    if let Some(since) = root.since {
        let (time, age) = (text::timestamp(since), text::span(now - since));
        finding += &format!(", since {time} ({age})");
    }
    document.field("Finding", finding);
}

/// `tree` is a root and its symptoms.
pub fn reasons(document: &mut Document, diagnosis: &Diagnosis, tree: &[Finding], now: Time) {
    let Some((root, symptoms)) = tree.split_first() else {
        return;
    };
    let rows = symptoms
        .iter()
        .map(|symptom| tree_row(symptom, symptom.depth - 1));
    document.section("What follows from it", rows);
    let quotes = root.evidence.iter().map(|quote| Block::quote(quote, now));
    document.section("Evidence", quotes);
    let changes = groups::changes(root, Relation::Implicated)
        .map(|(at, change)| Block::Bullet(format!("{change} at {}", text::timestamp(at))));
    document.section("What changed just before", changes);
    for topic in [Topic::LookAt, Topic::Repair] {
        document.section(topic.label(), blocks(topic, diagnosis, root));
    }
    for topic in [Topic::FixedIf, Topic::Escalate, Topic::Docs] {
        document.append(Document(blocks(topic, diagnosis, root)));
    }
}

pub fn tree_row(finding: &Finding, depth: usize) -> Block {
    let status = groups::finding(finding);
    let text = match &finding.because {
        Some(because) => format!("{} ({because})", status.text),
        None => format!("{} [{}]", status.text, finding.rule.id),
    };
    Block::nested(depth, status.tone, text)
}

fn blocks(topic: Topic, diagnosis: &Diagnosis, root: &Finding) -> Vec<Block> {
    let mut blocks = Vec::new();
    for statement in topic.of(diagnosis, root) {
        let mut sentence = match statement.when {
            Some(when) => format!("{when}: {}", statement.text),
            None => statement.text,
        };
        if let Some(mark) = statement.mark {
            sentence += &format!(" ({})", mark.to_uppercase());
        }
        let (label, mut why) = (topic.label(), statement.why);
        match topic {
            Topic::Runbook | Topic::Docs => blocks.push(Block::Link(label, sentence)),
            Topic::Check => blocks.push(Block::Field(label, std::mem::take(&mut why).to_owned())),
            Topic::Repair => blocks.push(Block::Bullet(sentence)),
            Topic::LookAt => {}
            _ => blocks.push(Block::Field(label, sentence)),
        }
        if let Some(command) = statement.command.map(str::to_owned) {
            let needs = Needs::Nothing;
            blocks.push(Block::Command(Command {
                command,
                why,
                needs,
            }));
        }
    }
    blocks
}
