//! The evidence behind a finding or a step. Each quotation stands once, and says if it is stale.

use std::collections::HashSet;

use ratatui::layout::Rect;

use super::{Extent, findings_of, sheet_for};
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

/// Empty for an item that is neither a finding nor a step. Only the whole of it has the changes that the evidence
/// does not name.
pub fn evidence<'a>(scene: &Scene<'_, 'a>, item: &Item, area: Rect, extent: Extent) -> Sheet {
    let cluster = scene.cluster;
    let indices = findings_of(scene, item);
    let stale = StaleObjects::of(cluster);
    let mut sheet = sheet_for(area);
    let mut quoted = HashSet::new();
    let mut quote_each = |sheet: &mut Sheet, all: &'a [Evidence], stale_for: Option<Span>| {
        for quote in all.iter().filter(|quote| quoted.insert(&quote.text)) {
            sheet.quote(quote, cluster.now, stale.age_of(quote).or(stale_for));
            let is_a_copy =
                |other: &&Evidence| other.text == quote.text && other.source != quote.source;
            let others = text::some_of(all.iter().filter(is_a_copy).map(|other| &other.source), 3);
            if !others.is_empty() {
                sheet.hanging(plain("  "), &[faint(format!("the same from {others}"))]);
            }
        }
    };
    for (at, finding) in indices.iter().map(|&at| scene.finding(at)).enumerate() {
        sheet.paragraph();
        // The details open with the first.
        if at > 0 {
            sheet.status(&groups::finding(finding));
        }
        quote_each(&mut sheet, &finding.evidence, None);
    }
    if let Some(&first) = indices.first() {
        consequences(&mut sheet, scene, first);
        sheet.heading("Changes that the evidence names");
        changes(&mut sheet, scene.finding(first), Relation::Implicated);
        if extent == Extent::Whole {
            sheet.heading("Other changes shortly before, with no known link");
            changes(&mut sheet, scene.finding(first), Relation::Coincident);
        }
    }
    if let Item::Step(step) = item
        && let Some(step) = scene.step(*step)
    {
        sheet.heading(match indices[..] {
            [] => "What this step read",
            _ => "What else this step read",
        });
        let stale_for = step.stale_since.map(|since| cluster.clock - since);
        quote_each(&mut sheet, &step.evidence, stale_for);
        if sheet.lines.is_empty() {
            let note = format!("Nothing to quote: {}.", step.summary);
            sheet.paragraph().note(note);
        }
    }
    sheet
}

fn consequences(sheet: &mut Sheet, scene: &Scene<'_, '_>, cause: usize) {
    sheet.heading("What it explains");
    for symptom in scene.diagnosis.symptoms_of(cause) {
        sheet.status(&groups::finding(symptom));
    }
    for placed in &scene.diagnosis.alerts {
        if placed.explained_by == Some(cause) {
            let name = format!("alert {}: ", placed.alert.name);
            sheet.line(&[faint(name), plain(&placed.alert.summary)]);
        }
    }
}

fn changes(sheet: &mut Sheet, finding: &Finding, relation: Relation) {
    let Some(onset) = finding.since else { return };
    for (at, change) in groups::changes(finding, relation) {
        let lead = faint(format!("{:>5} before  ", text::span(onset - at)));
        sheet.hanging(lead, &[plain(change)]);
    }
}
