//! The causes and the steps that need a look, over the decision for the selected one. The other steps are folded away.

use super::Scene;
use crate::{
    diagnose::{
        Checklist,
        conclusions::status::groups,
        walkthrough::{Evaluated, StepState},
    },
    model::text,
    ui::{
        page::{Border, Item, Page, Pane, Row, take_left, take_top},
        widgets::{Tone, faint, fit, marked, plain, strong},
    },
};

const TITLE_WIDTH: usize = 16;

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let diagnosis = scene.diagnosis;
    let steps = scene.steps();
    let has_an_incident =
        diagnosis.root().is_some() || diagnosis.fixes_without_a_root().next().is_some();
    let folded_in = |state: StepState| {
        let can_fold = |step: &&&Evaluated| {
            step.state == state && step.findings.is_empty() && scene.asked_step != Some(step.step)
        };
        let folded: Vec<_> = steps
            .iter()
            .filter(can_fold)
            .map(|step| step.step)
            .collect();
        if has_an_incident && !scene.is_unfolded && folded.len() > 1 {
            folded
        } else {
            Vec::new()
        }
    };
    let folds = [
        (
            Tone::Unknown,
            "could not be checked",
            folded_in(StepState::Unknown),
        ),
        (Tone::Good, "are fine", folded_in(StepState::Ok)),
    ];

    let mut ranked = Vec::new();
    for step in &steps {
        if !folds.iter().any(|(.., folded)| folded.contains(&step.step)) {
            ranked.extend(step_rows(scene, step));
        }
    }
    ranked.sort_by_key(|(cause, _)| cause.unwrap_or(usize::MAX));
    let mut rows: Vec<_> = diagnosis.fixes_without_a_root().map(fix_row).collect();
    let start = match rows.first() {
        Some(fix) if diagnosis.root().is_none() => fix.item.clone(),
        _ => diagnosis
            .findings
            .first()
            .map(|_| Item::Step(diagnosis.step_of(0))),
    };
    rows.extend(ranked.into_iter().map(|(_, row)| row));
    for (tone, what, folded) in folds {
        if !folded.is_empty() {
            let titles = text::some_of(folded.iter().map(|step| step.guide().title), usize::MAX);
            let line = vec![
                marked(tone, ""),
                plain(format!("{} steps {what}", folded.len())),
                faint(format!(": {titles}")),
            ];
            rows.push(Row::new(line, Item::Steps(folded)));
        }
    }

    let mut area = scene.area;
    let height = usize::from(area.height);
    let most = if has_an_incident && !scene.is_unfolded {
        height / 6
    } else {
        height / 2
    };
    let list = take_top(&mut area, rows.len().min(most.max(2)) + 2);
    let mut page = Page {
        panes: vec![
            Pane::of_rows(list, rows).bordered(Border::QUIET_BOX, vec![strong("Walkthrough")]),
        ],
        details: Some(area),
        frame: Some(Border::QUIET_BOX),
        evidence: None,
        start: start.map(|item| item.key()),
    };
    if scene.is_wide() {
        let columns = usize::from(area.width) * 3 / 5;
        page.details = Some(take_left(&mut area, columns));
        page.evidence = Some(area);
    }
    page
}

fn fix_row(checklist: &Checklist) -> Row {
    let tone = if checklist.fixed.is_some() {
        Tone::Good
    } else {
        Tone::Note
    };
    let title = format!("{:<TITLE_WIDTH$}", "Fix");
    let line = vec![marked(tone, ""), plain(title), plain(&checklist.fix.title)];
    Row::new(line, Item::Fix(checklist.key()))
}

/// The step's row, and one for each further cause that it holds. A cause's row comes with the cause's rank.
fn step_rows(scene: &Scene<'_, '_>, step: &Evaluated) -> Vec<(Option<usize>, Row)> {
    let findings = &scene.diagnosis.findings;
    let is_a_cause = |index: &usize| {
        findings[*index].caused_by.is_none() && groups::finding(&findings[*index]).tone.is_fault()
    };
    let row = |tone: Tone, summary: &str, index: Option<usize>, item| {
        let title = format!("{:<TITLE_WIDTH$}", step.step.guide().title);
        let line = [marked(tone, ""), plain(title), plain(summary)];
        let cause = index.filter(is_a_cause);
        let role = match index {
            _ if cause.is_some() => Some(strong(" ◀ cause")),
            Some(index) if findings[index].caused_by.is_some() => Some(faint(" symptom")),
            _ => None,
        };
        let line = match role {
            Some(role) => [fit(&line, scene.width().saturating_sub(10)), vec![role]].concat(),
            None => line.to_vec(),
        };
        (cause, Row::new(line, item))
    };

    let first = step.findings.first().copied();
    let mut rows = vec![match first.filter(is_a_cause) {
        Some(cause) => {
            // Its summary opens the details, which have room for all of it.
            let tone = groups::finding(&findings[cause]).tone;
            row(
                tone,
                findings[cause].rule.title,
                first,
                Item::Step(step.step),
            )
        }
        None => row(
            step.state.into(),
            &step.summary,
            first,
            Item::Step(step.step),
        ),
    }];
    for group in groups::fold(
        scene.diagnosis,
        step.findings.iter().copied().skip(1).filter(is_a_cause),
    ) {
        let status = group.status(scene.diagnosis);
        let item = Item::findings(scene.diagnosis, &group.0);
        rows.push(row(status.tone, &status.text, Some(group.0[0]), item));
    }
    rows
}
