//! The causes and the steps that need a look, over the decision for the selected one. The other steps are folded away.

use itertools::Itertools;

use super::Scene;
use crate::{
    diagnose::{
        Checklist,
        conclusions::status::groups,
        walkthrough::{Evaluated, Step, StepState},
    },
    ui::{
        page::{Border, Item, Page, Pane, Row, take_left, take_top},
        widgets::{Line, Tone, faint, fit, marked, plain, strong},
    },
};

const TITLE_WIDTH: usize = 16;

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let diagnosis = scene.diagnosis;
    let mut rows: Vec<_> = diagnosis.fixes_without_a_root().map(fix_row).collect();
    let start = match rows.first() {
        Some(fix) if diagnosis.root().is_none() => fix.item.clone(),
        _ => diagnosis
            .findings
            .first()
            .map(|_| Item::Step(diagnosis.step_of(0))),
    };
    let is_folded = (diagnosis.root().is_some() || !rows.is_empty()) && !scene.is_unfolded;

    let (mut steps, mut folds) = (scene.steps(), Vec::new());
    for (state, what) in [
        (StepState::Unknown, "could not be checked"),
        (StepState::Ok, "are fine"),
    ] {
        let can_fold = |evaluated: &&Evaluated| {
            evaluated.state == state
                && evaluated.findings.is_empty()
                && scene.asked_step != Some(evaluated.step)
        };
        if is_folded && steps.iter().copied().filter(can_fold).count() > 1 {
            let folded = steps.extract_if(.., |evaluated| can_fold(evaluated));
            folds.push(fold_row(
                state,
                what,
                folded.map(|evaluated| evaluated.step).collect(),
            ));
        }
    }
    let ranked = steps.iter().flat_map(|step| step_rows(scene, step));
    let ranked = ranked.sorted_by_key(|(cause, _)| cause.unwrap_or(usize::MAX));
    rows.extend(ranked.map(|(_, row)| row).chain(folds));

    let mut area = scene.area;
    let most = match usize::from(area.height) {
        height if !is_folded => height / 2,
        // On a small screen, a fix needs the room more than the list does.
        ..24 if !diagnosis.checklists.is_empty() => 2,
        height => (height / 6).max(2),
    };
    let list = Pane::of_rows(take_top(&mut area, rows.len().min(most) + 2), rows);
    let width = usize::from(area.width);
    let columns = if scene.is_wide() {
        width * 3 / 5
    } else {
        width
    };
    Page {
        panes: vec![list.bordered(Border::QUIET_BOX, vec![strong("Walkthrough")])],
        details: Some(take_left(&mut area, columns)),
        evidence: scene.is_wide().then_some(area),
        frame: Some(Border::QUIET_BOX),
        start: start.map(|item| item.key()).unwrap_or_default(),
    }
}

fn fold_row(state: StepState, what: &str, steps: Vec<Step>) -> Row {
    let count = plain(format!("{} steps {what}", steps.len()));
    let titles = steps.iter().map(|step| step.guide().title).join(", ");
    let line = vec![marked(state, ""), count, faint(format!(": {titles}"))];
    Row::new(line, Item::Steps(steps))
}

fn line(tone: Tone, title: &str, summary: &str) -> Line {
    let title = format!("{title:<TITLE_WIDTH$}");
    vec![marked(tone, ""), plain(title), plain(summary)]
}

fn fix_row(checklist: &Checklist) -> Row {
    let tone = checklist.fixed.map_or(Tone::Note, |_| Tone::Good);
    let line = line(tone, "Fix", &checklist.fix.title);
    Row::new(line, Item::Fix(checklist.key()))
}

/// The step's row, and one for each further cause that it holds. A cause's row comes with the cause's rank.
fn step_rows(scene: &Scene<'_, '_>, step: &Evaluated) -> Vec<(Option<usize>, Row)> {
    let is_a_symptom = |index| scene.finding(index).caused_by.is_some();
    let tone = |index| groups::finding(scene.finding(index)).tone;
    let is_a_cause = |&index: &usize| !is_a_symptom(index) && tone(index).is_fault();
    let row = |tone: Tone, summary: &str, index: Option<usize>, item| {
        let mut line = line(tone, step.step.guide().title, summary);
        let cause = index.filter(is_a_cause);
        if cause.is_some() || index.is_some_and(is_a_symptom) {
            line = fit(&line, scene.width().saturating_sub(10));
            line.push(cause.map_or(faint(" symptom"), |_| strong(" ◀ cause")));
        }
        (cause, Row::new(line, item))
    };
    let (first, item) = (step.findings.first().copied(), Item::Step(step.step));
    let mut rows = vec![match first.filter(is_a_cause) {
        // Its summary opens the details, which have room for all of it.
        Some(cause) => row(tone(cause), scene.finding(cause).rule.title, first, item),
        None => row(step.state.into(), &step.summary, first, item),
    }];
    let further = step.findings.iter().copied().skip(1).filter(is_a_cause);
    for group in groups::fold(scene.diagnosis, further) {
        let status = group.status(scene.diagnosis);
        let item = Item::findings(scene.diagnosis, &group.0);
        rows.push(row(status.tone, &status.text, Some(group.0[0]), item));
    }
    rows
}
