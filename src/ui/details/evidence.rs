//! The evidence behind a finding or a step. Each quotation stands once, and says if it is stale.

use std::collections::HashSet;

use ratatui::layout::Rect;

use super::{findings_of, sheet_for};
use crate::{
    diagnose::{
        Evidence, Finding,
        changes::Relation,
        conclusions::status::{freshness::StaleObjects, groups},
    },
    model::{Span, text},
    ui::{
        page::Item,
        screens::Scene,
        widgets::{Sheet, faint, plain},
    },
};

/// Empty for an item that is neither a finding nor a step. Only the changes that the evidence names are listed,
/// unless `with_every_change` is set.
pub fn evidence<'a>(
    scene: &Scene<'_, 'a>,
    item: &Item,
    area: Rect,
    with_every_change: bool,
) -> Sheet {
    let cluster = scene.cluster;
    let indices = findings_of(scene, item);
    let findings = || {
        indices
            .iter()
            .map(|&index| &scene.diagnosis.findings[index])
    };
    let step = match item {
        Item::Step(step) => scene.step(*step),
        _ => None,
    };
    let stale = StaleObjects::of(cluster);
    let mut sheet = sheet_for(area);
    let mut quoted = HashSet::new();
    let mut quote_each = |sheet: &mut Sheet, all: &'a [Evidence], stale_for: Option<Span>| {
        for quote in all {
            if !quoted.insert(&quote.text) {
                continue;
            }
            sheet.quote(quote, cluster.now, stale.age_of(quote).or(stale_for));
            let others = all
                .iter()
                .filter(|other| other.text == quote.text && other.source != quote.source);
            let others = text::some_of(others.map(|other| &other.source), 3);
            if !others.is_empty() {
                sheet.hanging(plain("  "), &[faint(format!("the same from {others}"))]);
            }
        }
    };

    // The details open with the first.
    for (at, finding) in findings().enumerate() {
        sheet.paragraph();
        if at > 0 {
            sheet.status(&groups::finding(finding));
        }
        quote_each(&mut sheet, &finding.evidence, None);
    }
    if let Some(&first) = indices.first() {
        consequences(&mut sheet, scene, first);
        let finding = &scene.diagnosis.findings[first];
        changes(
            sheet.heading("Changes that the evidence names"),
            finding,
            Relation::Implicated,
        );
        if with_every_change {
            changes(
                sheet.heading("Other changes shortly before, with no known link"),
                finding,
                Relation::Coincident,
            );
        }
    }
    if let Some(step) = step {
        sheet.heading(if indices.is_empty() {
            "What this step read"
        } else {
            "What else this step read"
        });
        let stale_for = step.stale_since.map(|since| cluster.clock - since);
        quote_each(&mut sheet, &step.evidence, stale_for);
        if sheet.lines.is_empty() {
            sheet
                .paragraph()
                .note(format!("Nothing to quote: {}.", step.summary));
        }
    }
    sheet
}

fn consequences(sheet: &mut Sheet, scene: &Scene<'_, '_>, cause: usize) {
    sheet.heading("What it explains");
    for symptom in scene.diagnosis.symptoms_of(cause) {
        sheet.status(&groups::finding(symptom));
    }
    for placed in scene
        .diagnosis
        .alerts
        .iter()
        .filter(|placed| placed.explained_by == Some(cause))
    {
        sheet.line(&[
            faint(format!("alert {}: ", placed.alert.name)),
            plain(&placed.alert.summary),
        ]);
    }
}

fn changes(sheet: &mut Sheet, finding: &Finding, relation: Relation) {
    let Some(onset) = finding.since else { return };
    for (at, change) in groups::changes(finding, relation) {
        let lead = faint(format!("{:>5} before  ", text::span(onset - at)));
        sheet.hanging(lead, &[plain(change)]);
    }
}
