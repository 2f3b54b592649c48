//! A finding, with its evidence and advice.

use super::{Wire, array};
use crate::diagnose::{
    Confidence, Evidence, Finding, Severity,
    advice::{Action, Fix},
    changes::Relation,
};

pub fn finding(finding: &Finding) -> impl Wire {
    let advice = &finding.advice;
    let escalation = advice.escalation.iter().map(|escalation| Action {
        when: escalation.when.clone(),
        is_sequel: false,
        action: "Escalate, with what this collects.".to_owned(),
        command: escalation.collect.clone().map(|collect| collect.command),
        mutates: escalation.mutates,
        is_irreversible: false,
    });
    object! {
        id: finding.rule.id,
        severity: severity(finding.severity),
        step: finding.rule.step.guide().id,
        subjects: &finding.subjects,
        caused_by: finding.caused_by,
        because: &finding.because,
        confidence: finding.confidence.map(|confidence| word!(confidence, {
            Confidence::Possible => "possible",
            Confidence::Likely => "likely",
            Confidence::Certain => "certain",
        })),
        pending: finding.is_pending(),
        summary: &finding.summary,
        since: finding.since,
        impact: &finding.impact,
        evidence: array(&finding.evidence, evidence),
        changes: array(&finding.changes, |change| object! {
            at: change.at,
            subject: &change.subject,
            text: &change.text,
            relation: word!(change.relation, {
                Relation::Implicated => "implicated",
                Relation::Coincident => "coincident",
            }),
        }),
        next: array(&finding.next, |next| object! {
            command: &next.command,
            why: next.why,
        }),
        recovery: advice.recovery,
        fix: advice.fix.as_ref().map(fix),
        procedure: array(advice.procedure.iter().cloned().chain(escalation), action),
        fixed_when: &advice.fixed_when,
        link: advice.link,
        runbook: &finding.runbook,
        avoid: &advice.avoid,
        expected: finding.is_planned() || finding.awaits_a_fix,
        accepted: &finding.accepted,
    }
}

pub fn severity(severity: Severity) -> impl Wire {
    word!(severity, {
        Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Critical => "critical",
    })
}

pub fn evidence(evidence: &Evidence) -> impl Wire {
    object! {
        source: &evidence.source,
        text: &evidence.text,
        at: evidence.at,
    }
}

pub fn fix(fix: &Fix) -> impl Wire {
    object! {
        title: &fix.title,
        tried: fix.is_tried,
        steps: array(&fix.steps, |step| object! {
            r#do: &step.action,
            command: &step.command,
            mutates: step.mutates,
            irreversible: step.is_irreversible,
            done_when: step.done.to_string(),
        }),
    }
}

fn action(action: Action) -> impl Wire {
    object! {
        when: action.when,
        r#do: action.action,
        command: action.command,
        mutates: action.mutates,
        irreversible: action.is_irreversible,
    }
}

/// The title of the fix, or else the read that would choose one.
pub fn next_step(root: &Finding) -> Option<impl Wire> {
    let needs_a_read = root.advice.fix.is_none() || root.needs_a_machine;
    let read = root.next.first().filter(|_| needs_a_read);
    let title = root.advice.fix.as_ref().map(|fix| fix.title.as_str());
    Some(object! {
        r#do: read.map(|read| read.why).or(title)?,
        command: read.map(|read| &read.command),
    })
}
