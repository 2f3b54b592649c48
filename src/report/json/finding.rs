//! A finding, with its evidence and advice.

use serde::Serialize;

use crate::{
    diagnose::{
        self, Confidence, Diagnosis, Severity, advice,
        changes::{self, Relation},
    },
    model::Time,
};

#[derive(Serialize)]
pub struct Finding<'a> {
    id: &'a str,
    severity: &'static str,
    step: &'a str,
    subjects: &'a [String],
    caused_by: Option<usize>,
    because: Option<&'a str>,
    confidence: Option<&'static str>,
    pending: bool,
    summary: &'a str,
    since: Option<Time>,
    impact: Option<&'a str>,
    evidence: Vec<Evidence<'a>>,
    changes: Vec<Change<'a>>,
    next: Vec<Command<'a>>,
    recovery: &'a str,
    procedure: Vec<Action<'a>>,
    fixed_when: Option<&'a str>,

    link: &'a str,
    runbook: Option<&'a str>,
    avoid: &'a [String],
    expected: bool,
    accepted: Option<&'a str>,
}

pub fn all(diagnosis: &Diagnosis) -> Vec<Finding<'_>> {
    diagnosis.findings.iter().map(Finding::new).collect()
}

impl<'a> Finding<'a> {
    fn new(finding: &'a diagnose::Finding) -> Self {
        Self {
            id: finding.rule.id,
            severity: severity(finding.severity),
            step: finding.rule.step.guide().id,
            subjects: &finding.subjects,
            caused_by: finding.caused_by,
            because: finding.because.as_deref(),
            confidence: finding.confidence.map(confidence),
            pending: finding.is_pending(),
            summary: &finding.summary,
            since: finding.since,
            impact: finding.impact.as_deref(),
            evidence: finding.evidence.iter().map(Evidence::new).collect(),
            changes: finding.changes.iter().map(Change::new).collect(),
            next: finding.next.iter().map(Command::new).collect(),
            recovery: finding.advice.recovery,
            procedure: finding
                .advice
                .procedure
                .iter()
                .map(Action::new)
                .chain(finding.advice.escalation.iter().map(Action::escalate))
                .collect(),
            fixed_when: finding.advice.fixed_when.as_deref(),

            link: finding.advice.link,
            runbook: finding.runbook.as_deref(),
            avoid: &finding.advice.avoid,
            expected: finding.is_planned(),
            accepted: finding.accepted.as_deref(),
        }
    }
}

pub fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Critical => "critical",
    }
}

#[derive(Serialize)]
pub struct Evidence<'a> {
    source: &'a str,
    text: &'a str,
    at: Option<Time>,
}

impl<'a> Evidence<'a> {
    pub fn new(evidence: &'a diagnose::Evidence) -> Self {
        Self {
            source: &evidence.source,
            text: &evidence.text,
            at: evidence.at,
        }
    }
}

#[derive(Serialize)]
struct Change<'a> {
    at: Time,
    subject: &'a str,
    text: &'a str,
    relation: &'static str,
}

impl<'a> Change<'a> {
    fn new(change: &'a changes::Change) -> Self {
        let relation = match change.relation {
            Relation::Implicated => "implicated",
            Relation::Coincident => "coincident",
        };
        Self {
            at: change.at,
            subject: &change.subject,
            text: &change.text,
            relation,
        }
    }
}

#[derive(Serialize)]
struct Command<'a> {
    command: &'a str,
    why: &'a str,
}

impl<'a> Command<'a> {
    fn new(command: &'a diagnose::Command) -> Self {
        Self {
            command: &command.command,
            why: command.why,
        }
    }
}

fn confidence(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Possible => "possible",
        Confidence::Likely => "likely",
        Confidence::Certain => "certain",
    }
}

#[derive(Serialize)]
struct Action<'a> {
    when: &'a str,
    #[serde(rename = "do")]
    action: &'a str,
    command: Option<&'a str>,
    mutates: bool,
    irreversible: bool,
}

impl<'a> Action<'a> {
    fn escalate(escalation: &'a advice::Escalation) -> Self {
        Self {
            when: &escalation.when,
            action: "Escalate, with what this collects.",
            command: escalation
                .collect
                .as_ref()
                .map(|collect| collect.command.as_str()),
            mutates: escalation.mutates,
            irreversible: false,
        }
    }

    fn new(action: &'a advice::Action) -> Self {
        Self {
            when: &action.when,
            action: &action.action,
            command: action.command.as_deref(),
            mutates: action.mutates,
            irreversible: action.is_irreversible,
        }
    }
}
