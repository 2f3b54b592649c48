//! The box at the top: the verdict, and then the cause, its impact, what to do and what not to do.

use ratatui::layout::Rect;

use crate::{
    diagnose::{
        Banner, Evidence, Finding, Topology,
        alerts::Placed,
        conclusions::status::{self, groups},
        walkthrough::{Evaluated, StepState},
    },
    model::{
        sync_state::{SourceId, SyncState},
        text,
    },
    report::decision::{self, Topic},
    ui::{
        page::{Border, Item, Pane, Row, lines_in, take_top},
        screens::Scene,
        widgets::{
            Cell, Emphasis, Line, Tone, at_most, faint, marked, plain, sentence, side_by_side,
            strong, styled, wrap,
        },
    },
};

const LABEL_WIDTH: usize = 8;

pub fn pane(scene: &Scene<'_, '_>, area: &mut Rect) -> Pane {
    let diagnosis = scene.diagnosis;
    let room = match area.height {
        _ if scene.is_tall() => 10,
        // Machines alone have no table of masters and no vitals to leave room for.
        19.. if scene.cluster.has_only_machines() => 12,
        19.. => 8,
        _ => 6,
    };
    let width = scene.width() - 2;
    let root = if diagnosis.settled {
        diagnosis.root()
    } else {
        None
    };
    let rows = match root {
        Some(root) => of_an_incident(scene, root, width, room),
        None => without_an_incident(scene, width, room),
    };
    // A cause, a command or a warning is never cut, so a very long one makes the box grow.
    let height = room.max(lines_in(&rows[..rows.len().min(2)])) + 2;

    let banner = diagnosis.banner();
    let tone = Tone::from(banner);
    let mut title = vec![marked(tone, banner.word())];
    if let Some(root) = root {
        title.push(plain(scene.cluster.for_how_long(root.since)));
    }
    let mut pane = Pane::of_rows(take_top(area, height), rows)
        .bordered(Border::Box(Emphasis::Tone(tone)), title);
    pane.note = Line::from_iter(root.and_then(decision::sureness).map(plain));
    pane
}

fn label(text: &str) -> Cell {
    faint(format!("{text:<LABEL_WIDTH$}"))
}

/// Puts `text` beside the first row, and indents the others.
fn labelled(text: &str, mut rows: Vec<Row>) -> Vec<Row> {
    for (at, row) in rows.iter_mut().enumerate() {
        row.lines[0].insert(0, label(if at == 0 { text } else { "" }));
    }
    rows
}

fn of_an_incident(scene: &Scene<'_, '_>, root: &Finding, width: usize, room: usize) -> Vec<Row> {
    let diagnosis = scene.diagnosis;
    let (alarms, notes): (Vec<_>, Vec<_>) = (1..diagnosis.findings.len())
        .filter(|&index| diagnosis.findings[index].caused_by.is_none())
        .partition(|&index| groups::finding(&diagnosis.findings[index]).tone.is_fault());
    let mut rest = labelled("Also", scene.finding_rows(alarms));
    rest.extend(upgrade(scene));
    let kept_for_the_rest = 1 + usize::from(!rest.is_empty());
    let mut symptoms = scene.finding_rows(groups::symptoms(diagnosis, 0));
    symptoms.extend(alerts(scene, "firing", |alert| {
        alert.explained_by.is_some()
    }));
    rest.extend(labelled("Effects", symptoms));
    rest.extend(labelled("Note", remarks(scene, notes)));

    let mut rows = vec![answers(
        scene,
        root,
        width,
        room - kept_for_the_rest.min(rest.len()),
    )];
    rows.extend(rest);
    rows
}

/// The impact has what is left of `room`. All else is whole.
fn answers(scene: &Scene<'_, '_>, root: &Finding, width: usize, room: usize) -> Row {
    let field = |name: &str, value: Cell| wrap(&[label(name)], &[value], width);
    let answer = |topic: Topic| {
        let Some(first) = topic.of(scene.diagnosis, root).into_iter().next() else {
            return Vec::new();
        };
        let Some(command) = first.command else {
            return field(topic.label(), plain(first.text));
        };
        let mut lines = field(topic.label(), styled(Emphasis::Command, command));
        if scene.is_tall() {
            lines.extend(field("", faint(first.why)));
        }
        lines
    };
    let emphasis = match scene.acknowledged.covers(root) {
        true => Emphasis::Faint,
        false => Emphasis::Strong,
    };
    let summary = styled(emphasis, groups::finding(root).text);
    let cause = field(decision::standing(root), summary);
    let [impact, advice @ ..] = Topic::ANSWERS.map(answer);
    let advice = advice.concat();
    let left = room.saturating_sub(cause.len() + advice.len());
    Row {
        lines: [cause, at_most(impact, left.max(1), width), advice].concat(),
        item: Some(Item::findings(scene.diagnosis, &[0])),
    }
}

fn upgrade(scene: &Scene<'_, '_>) -> Option<Row> {
    let upgrade = scene.diagnosis.upgrade.as_ref()?;
    let tone = status::upgrade::upgrade(upgrade).tone;
    Some(Row::fixed(vec![
        label("Upgrade"),
        marked(tone, ""),
        plain(upgrade.progress()),
    ]))
}

fn without_an_incident(scene: &Scene<'_, '_>, width: usize, room: usize) -> Vec<Row> {
    let diagnosis = scene.diagnosis;
    let mut headline = Row {
        lines: wrap(&[], &[strong(&diagnosis.headline)], width),
        item: Some(Item::Steps(Vec::new())),
    };
    if !diagnosis.settled {
        return vec![headline];
    }
    // The headline is then the first pending finding's summary.
    let pending = match diagnosis.banner() {
        Banner::Checking => diagnosis
            .findings
            .iter()
            .position(|finding| finding.is_pending()),
        _ => None,
    };
    if let Some(index) = pending {
        headline.item = Some(Item::findings(diagnosis, &[index]));
    }
    let roots = (0..diagnosis.findings.len())
        .filter(|&index| diagnosis.findings[index].caused_by.is_none() && Some(index) != pending);
    let mut rows = vec![headline];
    rows.extend(remarks(scene, roots.collect()));

    let left = room.saturating_sub(lines_in(&rows));
    let checklist = checklist(scene, width, left);
    if checklist.len() < left {
        rows.push(Row::fixed(Line::new()));
    }
    rows.extend(checklist.into_iter().map(Row::fixed));
    // A wide screen has these under the table of masters, and a managed cluster in place of the masters.
    let has_them_below = scene.is_wide() || scene.cluster.topology() == Topology::Managed;
    if !has_them_below && lines_in(&rows) + 2 <= room {
        rows.extend([Row::fixed(Line::new()), Row::fixed(super::tallies(scene))]);
    }
    rows
}

/// Each step that was checked. They have their summaries if there is room for that.
fn checklist(scene: &Scene<'_, '_>, width: usize, room: usize) -> Vec<Line> {
    let steps = scene.steps();
    let has_summaries = scene.is_wide() && steps.len() <= room * 2;
    let columns = if has_summaries {
        2
    } else {
        (width / 18).max(1)
    };
    let line = |step: &&Evaluated| {
        let title = format!("{:<17}", step.step.guide().title);
        let mut line = vec![
            marked(step.state, ""),
            if step.state == StepState::Ok {
                plain(title)
            } else {
                faint(title)
            },
        ];
        if has_summaries {
            line.push(faint(&step.summary));
        }
        line
    };
    let blocks: Vec<Vec<_>> = steps
        .chunks(steps.len().div_ceil(columns).max(1))
        .map(|column| column.iter().map(line).collect())
        .collect();
    side_by_side(&blocks, width / columns - 1, 1)
}

/// What is worth knowing, and is no alarm.
fn remarks(scene: &Scene<'_, '_>, findings: Vec<usize>) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(notice) = scene.cluster.state.notices().iter().next() {
        rows.push(Row::new(
            vec![marked(Tone::Warning, ""), plain(notice)],
            Item::Sources,
        ));
    }
    rows.extend(scene.finding_rows(findings));
    rows.extend(alerts(
        scene,
        "firing, and no finding explains it",
        |alert| alert.explained_by.is_none(),
    ));
    rows.extend(unreadable(scene));
    rows
}

fn alerts(scene: &Scene<'_, '_>, what: &str, is_wanted: fn(&Placed) -> bool) -> Option<Row> {
    let alerts: Vec<_> = scene
        .diagnosis
        .alerts
        .iter()
        .filter(|placed| is_wanted(placed))
        .map(|placed| &placed.alert)
        .collect();
    if alerts.is_empty() {
        return None;
    }
    let names = text::some_of(alerts.iter().map(|alert| &alert.name), 4);
    let evidence = alerts.iter().map(|alert| {
        Evidence::new(
            format!("alert {} ({})", alert.name, alert.severity),
            &alert.summary,
            None,
        )
    });
    let item = Item::Quotes(what.to_owned(), evidence.collect(), None);
    Some(Row::new(
        vec![marked(Tone::Note, ""), plain(format!("{what}: {names}"))],
        item,
    ))
}

/// A missing right has a finding of its own, and the header has the age of stale data.
fn unreadable(scene: &Scene<'_, '_>) -> Option<Row> {
    if !scene.cluster.is_live() {
        return None;
    }
    let sources = scene.cluster.state.sources().iter();
    // A log fails whenever its node does, and its viewer says why.
    let failed = sources.filter(|(id, source)| {
        source.state == SyncState::Failed && !matches!(id, SourceId::Log(_))
    });
    let names = text::some_of(failed.map(|(id, _)| id.to_string()), 2);
    if names.is_empty() {
        return None;
    }
    let gap = Tone::Unknown.saying(format!("could not read {names}"));
    Some(Row::new(sentence(&gap), Item::Sources))
}
