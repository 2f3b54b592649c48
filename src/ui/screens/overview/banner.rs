//! The box at the top: the verdict, and then the cause, its impact, what to do and what not to do.

use ratatui::layout::Rect;

use crate::{
    diagnose::{
        Banner, Checklist, Evidence, Finding, Topology,
        alerts::Placed,
        conclusions::status::{self, groups},
        walkthrough::{Evaluated, StepState},
    },
    model::{
        sync_state::{SourceId, SyncState},
        text,
    },
    report::decision::{self, Statement, Topic},
    ui::{
        page::{Border, Item, Pane, Row, lines_in, take_top},
        screens::Scene,
        widgets::{
            Cell, Emphasis, LABEL_WIDTH, Line, Sheet, Tone, at_most, faint, marked, plain,
            sentence, side_by_side, strong, styled, toned, wrap,
        },
    },
};

pub fn pane(scene: &Scene<'_, '_>, area: &mut Rect) -> Pane {
    let diagnosis = scene.diagnosis;
    let has_a_fix = diagnosis.checklists.iter().any(|fix| fix.started.is_some())
        || diagnosis
            .root()
            .is_some_and(|root| diagnosis.checklist_of(root).is_some());
    let room = match area.height {
        _ if scene.is_tall() && has_a_fix => 15,
        _ if scene.is_tall() => 9,
        // Machines alone have no table of masters and no vitals to leave room for.
        19.. if scene.cluster.has_only_machines() => 15,
        19.. if has_a_fix => 11,
        19.. => 9,
        _ => 7,
    };
    let width = scene.width() - 2;
    let root = if diagnosis.settled {
        diagnosis.root()
    } else {
        None
    };
    let rows = match root {
        Some(root) => of_an_incident(scene, root, width, room),
        None if diagnosis
            .fixes_without_a_root()
            .any(|fix| fix.fixed.is_none()) =>
        {
            during_a_fix(scene, width, room)
        }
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
    if diagnosis.checklists.iter().any(Checklist::is_under_way) {
        title.push(toned(Tone::Note, " · a fix is under way"));
    }
    let mut pane = Pane::of_rows(take_top(area, height), rows)
        .bordered(Border::Box(Emphasis::Tone(tone)), title);
    pane.note = Line::from_iter(root.and_then(decision::sureness).map(plain));
    pane
}

fn label(text: &str) -> Cell {
    strong(format!("{text:<LABEL_WIDTH$}"))
}

/// Puts `text` beside the first row, and indents the others.
fn labelled(text: &str, mut rows: Vec<Row>) -> Vec<Row> {
    for (at, row) in rows.iter_mut().enumerate() {
        row.lines[0].insert(0, label(if at == 0 { text } else { "" }));
    }
    rows
}

fn of_an_incident<'a>(
    scene: &Scene<'_, 'a>,
    root: &'a Finding,
    width: usize,
    room: usize,
) -> Vec<Row> {
    let diagnosis = scene.diagnosis;
    let (alarms, notes): (Vec<_>, Vec<_>) = (1..diagnosis.findings.len())
        .filter(|&index| diagnosis.findings[index].caused_by.is_none())
        .partition(|&index| groups::finding(&diagnosis.findings[index]).tone.is_fault());
    let under_way = diagnosis
        .fixes_without_a_root()
        .filter(|fix| fix.fixed.is_none());
    let mut rest: Vec<_> = under_way
        .map(|fix| fix_row("Ongoing", fix, width, 0))
        .collect();
    rest.extend(outcomes(scene, width));
    rest.extend(labelled("Also", scene.finding_rows(alarms)));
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

/// The impact and the steps that are not next have what is left of `room`. All else is whole.
fn answers<'a>(scene: &Scene<'_, 'a>, root: &'a Finding, width: usize, room: usize) -> Row {
    let emphasis = match scene.acknowledged.covers(root) {
        true => Emphasis::Faint,
        false => Emphasis::Strong,
    };
    let mut advice = Sheet::new(width);
    for topic in [Topic::Check, Topic::Caution, Topic::Runbook] {
        let mut statements = match topic {
            Topic::Check => scene.check(root),
            _ => topic.of(scene.diagnosis, root),
        };
        statements.truncate(1);
        if let Some(first) = statements.first_mut().filter(|_| !scene.is_tall()) {
            first.why.clear();
        }
        advice.section(topic.label()).statements(&statements);
    }
    let mut sheet = Sheet::new(width);
    sheet
        .section(decision::standing(root))
        .line(&[styled(emphasis, groups::finding(root).text)]);
    let checklist = scene.diagnosis.checklist_of(root);
    let fix = |room| {
        checklist.map_or(Vec::new(), |checklist| {
            fix_row(Topic::Fix.label(), checklist, width, room).lines
        })
    };
    let left = |sheet: &Sheet| room.saturating_sub(sheet.lines.len() + advice.lines.len());
    for impact in Topic::Impact.of(scene.diagnosis, root) {
        let most = left(&sheet).saturating_sub(fix(0).len()).max(1);
        sheet
            .section(Topic::Impact.label())
            .clipped(plain(""), &[plain(impact.text)], most);
    }
    let fix = fix(left(&sheet));
    Row {
        lines: [sheet.lines, fix, advice.lines].concat(),
        item: Some(Item::findings(scene.diagnosis, &[0])),
    }
}

/// The title and the next step, whole, and as much of the steps around it as there is room for.
fn fix_row(label: &'static str, checklist: &Checklist, width: usize, room: usize) -> Row {
    let lines = |statements: &[Statement<'_>]| {
        let mut sheet = Sheet::new(width);
        sheet.section(label).statements(statements);
        sheet.lines
    };
    let mut shown = decision::fix(checklist);
    // The title stands first, so a step's place is its number.
    let next = checklist.next() + 1;
    // A step for a person is never ticked by itself, so it is shown with the command that follows it.
    let is_by_hand = |at: &usize| shown[*at].command.is_none() && shown[*at].why.is_empty();
    let last = next + (next..shown.len()).take_while(is_by_hand).count();
    let distance = |statement: &Statement<'_>| {
        statement.step.map_or(0, |(number, _)| {
            next.saturating_sub(number) + number.saturating_sub(last)
        })
    };
    for at in (last + 1..shown.len()).rev() {
        shown[at].is_folded |= lines(&shown).len() > room;
    }
    while lines(&shown).len() > room
        && let Some(furthest) = (1..shown.len())
            .filter(|&at| distance(&shown[at]) > 0)
            .max_by_key(|&at| distance(&shown[at]))
    {
        shown.remove(furthest);
    }
    Row {
        lines: lines(&shown),
        item: Some(Item::Fix(checklist.key())),
    }
}

/// The cause is gone, and the cure has yet to show in full.
fn during_a_fix(scene: &Scene<'_, '_>, width: usize, room: usize) -> Vec<Row> {
    let findings = &scene.diagnosis.findings;
    // That its cause has cleared, the ticks say already.
    let is_told = |finding: &Finding| {
        scene
            .diagnosis
            .fixes_without_a_root()
            .any(|fix| fix.cause == finding.rule.id && !finding.awaits_a_fix)
    };
    let roots = (0..findings.len())
        .filter(|&index| findings[index].caused_by.is_none() && !is_told(&findings[index]));
    let (expected, notes): (Vec<_>, Vec<_>) =
        roots.partition(|&index| findings[index].awaits_a_fix);
    let under_way = scene
        .diagnosis
        .fixes_without_a_root()
        .filter(|fix| fix.fixed.is_none());
    let mut rows: Vec<_> = under_way
        .map(|fix| fix_row(Topic::Fix.label(), fix, width, room - 1))
        .collect();
    rows.extend(outcomes(scene, width));
    if scene.diagnosis.banner() == Banner::Unknown {
        rows.push(Row::fixed(vec![
            label("Unknown"),
            plain(&scene.diagnosis.headline),
        ]));
    }
    rows.extend(labelled("For now", scene.finding_rows(expected)));
    rows.extend(labelled("Note", remarks(scene, notes)));
    rows
}

/// What has come of each fix.
fn outcomes(scene: &Scene<'_, '_>, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for checklist in scene.diagnosis.checklists.iter().rev() {
        for status in decision::outcome(checklist) {
            rows.push(Row {
                lines: wrap(&[marked(status.tone, "")], &[strong(&status.text)], width),
                item: Some(Item::Fix(checklist.key())),
            });
        }
    }
    rows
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
    let mut rows = outcomes(scene, width);
    if let Some(checklist) = diagnosis.fixes_without_a_root().next() {
        headline.lines = at_most(headline.lines, 1, width);
        let mut later = Sheet::new(width);
        later
            .section(Topic::Later.label())
            .statements(&decision::afterwards(checklist, true));
        let left = room.saturating_sub(lines_in(&rows) + later.lines.len() + 1);
        let mut fix = fix_row(Topic::Fix.label(), checklist, width, left);
        fix.lines.extend(later.lines);
        rows.push(fix);
    }
    rows.push(headline);
    rows.extend(remarks(scene, roots.collect()));

    let left = room.saturating_sub(lines_in(&rows));
    if diagnosis.fixes_without_a_root().next().is_some() {
        return rows;
    }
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
