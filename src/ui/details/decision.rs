//! The decision about a finding or a step: why we think so, what to do, what not to do, and how to tell it is fixed.

use itertools::Itertools;

use super::{Details, Extent};
use crate::{
    diagnose::{
        Checklist, Evidence, Finding,
        changes::Relation,
        conclusions::status::{Status, freshness::StaleObjects, groups},
        walkthrough::Evaluated,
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
    pub(super) fn step(&mut self, scene: &Scene<'_, '_>, step: &Evaluated) {
        let guide = step.step.guide();
        self.title = vec![strong(guide.title)];
        let sheet = &mut self.sheet;
        sheet.section("Asks").text(guide.question);
        sheet.section("Answer").marked(step.state, &step.summary);
        for placed in &scene.diagnosis.alerts {
            if placed.step == Some(step.step) && placed.explained_by.is_none() {
                let name = &placed.alert.name;
                let alert = format!("{name} is firing, and no finding explains it");
                sheet.marked(Tone::Note, alert);
            }
        }
        sheet.section("Note").text(guide.meaning);
        sheet.section("By hand");
        for command in &step.by_hand {
            sheet.command(command);
        }
    }

    pub(super) fn fix(&mut self, scene: &Scene<'_, '_>, key: &str, room: usize) {
        let mut fixes = scene.diagnosis.checklists.iter();
        let Some(checklist) = fixes.find(|checklist| checklist.key() == key) else {
            return;
        };
        self.title = vec![strong(&checklist.cause)];
        let sheet = &mut self.sheet;
        steps_and_outcome(sheet, scene, checklist, room);
        let is_over = checklist.fixed.is_some() || checklist.is_superseded;
        let later = decision::afterwards(checklist, is_over);
        sheet.statements(Topic::Later.label(), &later);
        sheet.section("For now");
        for finding in &scene.diagnosis.findings {
            if finding.awaits_a_fix {
                sheet.marked(Tone::Note, &finding.summary);
                self.logs.extend_from_slice(&finding.logs);
            }
        }
    }

    /// The decision is about the first. The others are listed.
    pub(super) fn findings(
        &mut self,
        scene: &Scene<'_, '_>,
        indices: &[usize],
        extent: Extent,
        room: usize,
    ) {
        let diagnosis = scene.diagnosis;
        let Some((&first, others)) = indices.split_first() else {
            return self.sheet.note("This finding has cleared.");
        };
        let finding = scene.finding(first);
        let checklist = diagnosis.checklist_of(finding);
        let standing = decision::standing(finding);
        let sureness = decision::sureness(finding).unwrap_or(standing);
        let age = scene.cluster.for_how_long(finding.since);
        let sureness = format!(": {}{age}", sureness.to_lowercase());
        self.title = vec![strong(finding.rule.id), faint(sureness)];

        let sheet = &mut self.sheet;
        let tell = |sheet: &mut Sheet, topics: &[Topic]| {
            for topic in topics {
                sheet.statements(topic.label(), &topic.of(diagnosis, finding));
            }
        };
        // A long cause gives way to the step that is due.
        let left = checklist.map_or(usize::MAX, |checklist| {
            let mut least = sheet.clone();
            tell(&mut least, &[Topic::Runbook]);
            least.fix("", checklist, scene.copied, 0);
            room.saturating_sub(least.lines.len()).max(1)
        });
        let Status { tone, text } = groups::finding(finding);
        sheet.section(standing);
        sheet.clipped(marked(tone, ""), &[plain(text)], left);
        tell(sheet, &[Topic::Runbook]);
        if let Some(checklist) = checklist {
            steps_and_outcome(sheet, scene, checklist, room);
        }
        sheet.statements(Topic::Check.label(), &scene.check(finding));
        tell(sheet, &[Topic::Caution]);
        if let Some(checklist) = checklist {
            let later = decision::afterwards(checklist, extent == Extent::Whole);
            sheet.statements(Topic::Later.label(), &later);
        }
        if extent == Extent::Brief || finding.caused_by.is_some() {
            why(sheet, scene, finding);
        }
        let options = match extent {
            Extent::Whole => Topic::Options.of(diagnosis, finding),
            _ => Topic::FoldedOptions.of(diagnosis, finding),
        };
        sheet.statements(Topic::Options.label(), &options);
        if options.iter().any(|option| option.is_folded) {
            sheet.line(&keys::hint(Intent::Details, "unfolds them"));
        }
        tell(sheet, &[Topic::FixedIf, Topic::LookAt, Topic::Escalate]);
        sheet.section("Also");
        for &index in others {
            sheet.status(&groups::finding(scene.finding(index)));
        }
        tell(
            sheet,
            &[Topic::Impact, Topic::HowSure, Topic::Means, Topic::Docs],
        );
        sheet.note(format!("kubevitals explain {}", finding.rule.id));

        self.findings = FindingRef::all(diagnosis, indices);
        // A cause such as a node has no log of its own, but its symptoms have.
        let selected = indices.iter().map(|&index| scene.finding(index));
        for related in selected.chain(diagnosis.symptoms_of(first)) {
            self.objects.extend_from_slice(&related.objects);
            self.logs.extend_from_slice(&related.logs);
        }
        self.operand = Operand::ALL.into_iter().find(|operand| {
            let mut objects = finding.objects.iter();
            objects.any(|id| id.kind == operand.kind || &*id.namespace == operand.namespace)
        });
    }
}

fn why(sheet: &mut Sheet, scene: &Scene<'_, '_>, finding: &Finding) {
    sheet.section("Why");
    if let Some(cause) = finding.caused_by.map(|cause| scene.finding(cause)) {
        return sheet.line(&[faint("It follows from: "), plain(&cause.summary)]);
    }
    // A long quotation would be cut before it comes to the point.
    let is_short = |quote: &&Evidence| quote.source.len() + quote.text.len() <= BRIEF_QUOTATION;
    if let Some(first) = finding.evidence.iter().find_or_first(is_short) {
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

fn steps_and_outcome(sheet: &mut Sheet, scene: &Scene<'_, '_>, fix: &Checklist, room: usize) {
    let outcome = decision::outcome(fix);
    let room = room.saturating_sub(1 + 2 * outcome.len());
    if sheet.fix(Topic::Fix.label(), fix, scene.copied, room) {
        sheet.line(&keys::hint(Intent::Details, "shows every step in full"));
    }
    sheet.section("");
    for status in outcome {
        sheet.status(&status);
    }
}
