//! The decision about a finding or a step: why we think so, what to do, what not to do, and how to tell it is fixed.

use super::{Details, Extent, add_new};
use crate::{
    diagnose::{
        Finding,
        changes::Relation,
        conclusions::status::{freshness::StaleObjects, groups},
        walkthrough::Step,
    },
    model::view::Operand,
    report::decision::{self, Topic},
    ui::{
        keys::{self, Intent},
        page::FindingRef,
        screens::Scene,
        widgets::{Sheet, Tone, faint, marked, plain, spaces, strong, toned},
    },
};

/// In bytes: about two lines of a small screen.
const BRIEF_QUOTATION: usize = 130;

impl Details {
    pub(super) fn step(&mut self, scene: &Scene<'_, '_>, step: Step, extent: Extent) {
        let Some(evaluated) = scene.step(step) else {
            return;
        };
        if !evaluated.findings.is_empty() {
            return self.findings(scene, &evaluated.findings, extent);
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

    pub(super) fn fix(&mut self, scene: &Scene<'_, '_>, key: &str) {
        let mut fixes = scene.diagnosis.checklists.iter();
        let Some(checklist) = fixes.find(|checklist| checklist.key() == key) else {
            return;
        };
        self.title = vec![strong(&checklist.cause)];
        self.sheet
            .section(Topic::Fix.label())
            .statements(&decision::fix(checklist));
        for status in decision::outcome(checklist) {
            self.sheet.status(&status);
        }
        self.sheet
            .section(Topic::Later.label())
            .statements(&decision::afterwards(
                checklist,
                checklist.fixed.is_some() || checklist.is_superseded,
            ));
        self.sheet.section("For now");
        for finding in scene
            .diagnosis
            .findings
            .iter()
            .filter(|finding| finding.awaits_a_fix)
        {
            self.sheet.status(&Tone::Note.saying(&finding.summary));
            add_new(&mut self.logs, finding.logs.iter().cloned());
        }
    }

    /// The decision is about the first. The others are listed.
    pub(super) fn findings(&mut self, scene: &Scene<'_, '_>, indices: &[usize], extent: Extent) {
        let diagnosis = scene.diagnosis;
        let Some((&first, others)) = indices.split_first() else {
            return self.sheet.note("This finding has cleared.");
        };
        let finding = &diagnosis.findings[first];
        let standing = decision::sureness(finding).unwrap_or(decision::standing(finding));
        let age = scene.cluster.for_how_long(finding.since);
        self.title = vec![
            strong(finding.rule.id),
            faint(format!(": {}{age}", standing.to_lowercase())),
        ];

        let sheet = &mut self.sheet;
        let tell = |sheet: &mut Sheet, topics: &[Topic]| {
            for topic in topics {
                sheet
                    .section(topic.label())
                    .statements(&topic.of(diagnosis, finding));
            }
        };
        let status = groups::finding(finding);
        sheet.section(decision::standing(finding)).status(&status);
        tell(sheet, &[Topic::Runbook, Topic::Fix]);
        sheet.section("");
        for status in diagnosis
            .checklist_of(finding)
            .into_iter()
            .flat_map(decision::outcome)
        {
            sheet.status(&status);
        }
        sheet.section("Check").statements(&scene.check(finding));
        tell(sheet, &[Topic::Caution]);
        if let Some(checklist) = diagnosis.checklist_of(finding) {
            sheet
                .section(Topic::Later.label())
                .statements(&decision::afterwards(checklist, extent == Extent::Whole));
        }
        if extent == Extent::Brief || finding.caused_by.is_some() {
            why(sheet, scene, finding);
        }
        if extent == Extent::Whole {
            tell(sheet, &[Topic::Options]);
        } else {
            let options = Topic::FoldedOptions.of(diagnosis, finding);
            sheet.section(Topic::Options.label()).statements(&options);
            if options.iter().any(|option| option.is_folded) {
                sheet.line(&keys::hint(Intent::Details, "unfolds them"));
            }
        }
        tell(sheet, &[Topic::FixedIf, Topic::LookAt, Topic::Escalate]);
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
