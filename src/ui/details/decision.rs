//! The decision about a finding or a step: why we think so, what to do, what not to do, and how to tell it is fixed.

use super::{Details, add_new};
use crate::{
    diagnose::{
        Finding,
        changes::Relation,
        conclusions::status::{freshness::StaleObjects, groups},
        walkthrough::Step,
    },
    model::{text, view::Operand},
    report::decision::{self, Topic},
    ui::{
        page::FindingRef,
        screens::Scene,
        widgets::{Sheet, Tone, faint, marked, plain, spaces, strong, toned},
    },
};

/// In bytes: about two lines of a small screen.
const BRIEF_QUOTATION: usize = 130;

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
            let age = text::span(scene.cluster.age(since));
            self.title.push(faint(format!(", for {age}")));
        }

        let sheet = &mut self.sheet;
        let tell = |sheet: &mut Sheet, topics: &[Topic]| {
            for topic in topics {
                sheet
                    .section(topic.label())
                    .statements(&topic.of(diagnosis, finding));
            }
        };
        let status = groups::finding(finding);
        let sureness = decision::sureness(finding).map(|sure| format!(" ({sure})"));
        let summary = [plain(status.text), faint(sureness.unwrap_or_default())];
        sheet
            .section(decision::standing(finding))
            .hanging(marked(status.tone, ""), &summary);
        tell(sheet, &[Topic::Runbook]);
        why(sheet, scene, finding);
        tell(sheet, &[Topic::Check, Topic::Caution, Topic::FixedIf]);
        tell(sheet, &[Topic::Repair, Topic::LookAt, Topic::Escalate]);
        sheet.section("Also");
        for &index in others {
            sheet.status(&groups::finding(&diagnosis.findings[index]));
        }
        tell(
            sheet,
            &[Topic::Impact, Topic::HowSure, Topic::Means, Topic::Docs],
        );
        sheet.note(format!("kubevitals explain {}", finding.rule.id));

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

fn why(sheet: &mut Sheet, scene: &Scene<'_, '_>, finding: &Finding) {
    let findings = &scene.diagnosis.findings;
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
        let source = faint(format!("{}: ", first.source));
        sheet.clipped(spaces(0), &[staleness, source, plain(&first.text)], 3);
    }
    for (at, change) in groups::changes(finding, Relation::Implicated).take(2) {
        let when = format!("Changed {}: ", scene.cluster.ago(at));
        sheet.clipped(spaces(0), &[faint(when), plain(change)], 2);
    }
}
