//! The decision about a finding or a step: why we think so, what to do, what not to do, and how to tell it is fixed.

use super::{Details, add_new};
use crate::{
    diagnose::{
        Confidence, Finding,
        advice::Action,
        changes::Relation,
        conclusions::status::{freshness::StaleObjects, groups},
        walkthrough::Step,
    },
    model::{text, view::Operand},
    ui::{
        page::FindingRef,
        screens::Scene,
        widgets::{Cell, Sheet, Tone, faint, marked, plain, spaces, strong, toned},
    },
};

/// In bytes: about two lines of a small screen.
const BRIEF_QUOTATION: usize = 130;

/// A warning as it reads under the label "Don't".
pub fn after_dont(warning: &str) -> &str {
    warning.strip_prefix("Do not ").unwrap_or(warning)
}

impl Details {
    pub(super) fn step(&mut self, scene: &Scene<'_, '_>, step: Step) {
        let Some(evaluated) = scene.step(step) else {
            return;
        };
        if !evaluated.findings.is_empty() {
            return self.findings(scene, &evaluated.findings);
        }
        let guide = step.guide();
        self.title = vec![strong(guide.title)];
        let sheet = &mut self.sheet;
        sheet.section("Asks").text(guide.question);
        sheet
            .section("Answer")
            .hanging(marked(evaluated.state, ""), &[plain(&evaluated.summary)]);
        for placed in &scene.diagnosis.alerts {
            if placed.step == Some(step) && placed.explained_by.is_none() {
                let alert = format!(
                    "{} is firing, and no finding explains it",
                    placed.alert.name
                );
                sheet.hanging(marked(Tone::Note, ""), &[plain(alert)]);
            }
        }
        sheet.section("Note").text(guide.meaning);
        sheet.section("By hand");
        for command in &evaluated.by_hand {
            sheet.command(command);
        }
    }

    /// The decision is about the first. The others are listed.
    pub(super) fn findings(&mut self, scene: &Scene<'_, '_>, indices: &[usize]) {
        let diagnosis = scene.diagnosis;
        let Some((&first, others)) = indices.split_first() else {
            return self.sheet.note("This finding has cleared.");
        };
        let finding = &diagnosis.findings[first];
        self.title = vec![strong(finding.rule.title)];
        if let Some(since) = finding.since {
            self.title.push(faint(format!(
                ", for {}",
                text::span(scene.cluster.age(since))
            )));
        }

        let sheet = &mut self.sheet;
        sheet
            .section(role(finding))
            .status(&groups::finding(finding));
        if let Some(runbook) = &finding.runbook {
            sheet.section("Runbook").text(runbook);
        }
        why(sheet, scene, first);
        sheet.section("Do");
        if finding.caused_by.is_some() {
            sheet.text("Repair its cause first. To look at this one:");
        }
        if let Some(command) = finding.next.first() {
            sheet.command(command);
        }
        sheet.section("Don't");
        for warning in &finding.advice.avoid {
            sheet.hanging(faint("- "), &[plain(after_dont(warning))]);
        }
        if let Some(fixed) = &finding.advice.fixed_when {
            sheet.section("Fixed").text(fixed);
        }
        procedure(sheet, finding);
        sheet.section("Also");
        for &index in others {
            sheet.status(&groups::finding(&diagnosis.findings[index]));
        }
        background(sheet, finding);

        self.findings = FindingRef::all(diagnosis, indices);
        // A cause such as a node has no log of its own, but its symptoms have.
        let symptoms = diagnosis.symptoms_of(first);
        for related in indices
            .iter()
            .map(|&index| &diagnosis.findings[index])
            .chain(symptoms)
        {
            add_new(&mut self.objects, related.objects.iter().cloned());
            add_new(&mut self.logs, related.logs.iter().cloned());
        }
        self.operand = Operand::ALL.into_iter().find(|operand| {
            finding
                .objects
                .iter()
                .any(|id| id.kind == operand.kind || &*id.namespace == operand.namespace)
        });
    }
}

fn role(finding: &Finding) -> &'static str {
    match finding.confidence {
        _ if finding.caused_by.is_some() => "Symptom",
        _ if finding.is_pending() => "Suspect",
        _ if !groups::finding(finding).level.is_fault() => "Note",
        Some(Confidence::Possible) => "Possibly",
        Some(Confidence::Likely) => "Likely",
        Some(Confidence::Certain) | None => "Cause",
    }
}

fn why(sheet: &mut Sheet, scene: &Scene<'_, '_>, index: usize) {
    let findings = &scene.diagnosis.findings;
    let finding = &findings[index];
    sheet.section("Why");
    if let Some(cause) = finding.caused_by {
        sheet.line(&[faint("It follows from: "), plain(&findings[cause].summary)]);
        if let Some(because) = &finding.because {
            sheet.note(because);
        }
        return;
    }
    // A long quotation would be cut before it comes to the point.
    let short = finding
        .evidence
        .iter()
        .find(|quote| quote.source.len() + quote.text.len() <= BRIEF_QUOTATION);
    if let Some(first) = short.or(finding.evidence.first()) {
        let is_stale = StaleObjects::of(scene.cluster).age_of(first).is_some();
        let staleness = toned(Tone::Unknown, if is_stale { "(stale) " } else { "" });
        sheet.clipped(
            spaces(0),
            &[
                staleness,
                faint(format!("{}: ", first.source)),
                plain(&first.text),
            ],
            3,
        );
    }
    for change in finding
        .changes
        .iter()
        .filter(|change| change.relation == Relation::Implicated)
        .take(2)
    {
        let when = format!("Changed {}: ", scene.cluster.ago(change.at));
        sheet.clipped(
            spaces(0),
            &[
                faint(when),
                plain(format!("{} {}", change.subject, change.text)),
            ],
            2,
        );
    }
    if finding.confidence == Some(Confidence::Possible) && finding.is_alarm() {
        sheet.note(format!(
            "Not confirmed: {}.",
            Confidence::Possible.meaning()
        ));
    }
}

fn procedure(sheet: &mut Sheet, finding: &Finding) {
    sheet.section("Then");
    if finding.advice.procedure.is_empty() {
        sheet.section("Repair").text(finding.advice.recovery);
    }
    for (number, action) in (1..).zip(&finding.advice.procedure) {
        step_of_procedure(sheet, number, action);
    }
    sheet.section("Look at");
    for command in finding.next.iter().skip(1) {
        sheet.command(command);
    }
    if let Some(escalation) = &finding.advice.escalation {
        sheet.section("Escalate").text(&escalation.when);
        if let Some(collect) = &escalation.collect {
            sheet.offer(0, &collect.command, escalation.mark());
            sheet.hanging(
                spaces(2),
                &[faint(collect.why), mutation_mark(escalation.mark())],
            );
        }
    }
}

fn step_of_procedure(sheet: &mut Sheet, number: usize, action: &Action) {
    let line = [
        strong(format!("{}: ", action.when)),
        plain(&action.action),
        mutation_mark(action.mark()),
    ];
    sheet.hanging(faint(format!("{number} ")), &line);
    if let Some(command) = &action.command {
        sheet.offer(2, command, action.mark());
    }
}

fn mutation_mark(mark: Option<&str>) -> Cell {
    toned(
        Tone::Warning,
        mark.map(|mark| format!(" [{mark}]")).unwrap_or_default(),
    )
}

fn background(sheet: &mut Sheet, finding: &Finding) {
    if let Some(impact) = &finding.impact {
        sheet.section("Impact").text(impact);
    }
    sheet.section("Means").text(finding.rule.meaning);

    sheet.section("Docs").text(finding.advice.link);
    sheet.note(format!("kubevitals explain {}", finding.rule.id));
}
