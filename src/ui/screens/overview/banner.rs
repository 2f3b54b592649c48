//! The box at the top: the verdict, and then the cause, its impact, what to do and what not to do.

use ratatui::layout::Rect;

use crate::{
    diagnose::{
        Banner, Checklist, Evidence, Finding, Topology,
        alerts::Placed,
        conclusions::status::{self, Status, groups},
        walkthrough::{Evaluated, StepState},
    },
    model::text,
    report::decision::{self, Topic},
    ui::{
        page::{Border, Item, Pane, Row, lines_in, take_top},
        screens::Scene,
        widgets::{
            Emphasis, LABEL_WIDTH, Line, Sheet, Tone, at_most, faint, marked, plain, sentence,
            side_by_side, strong, toned, wrap,
        },
    },
};

pub fn pane(scene: &Scene<'_, '_>, area: &mut Rect) -> Pane {
    let diagnosis = scene.diagnosis;
    let fixes = || diagnosis.checklists.iter();
    let offered = diagnosis
        .root()
        .and_then(|root| diagnosis.checklist_of(root));
    let has_a_fix = offered.is_some() || fixes().any(|fix| fix.started.is_some());
    let room = match area.height {
        _ if scene.is_tall() && has_a_fix => 15,
        _ if scene.is_tall() => 9,
        // Machines alone have no table of masters and no vitals to leave room for.
        19.. if scene.cluster.has_only_machines() => 15,
        19.. if has_a_fix => 11,
        19.. => 9,
        _ => 7,
    };
    let root = diagnosis.root().filter(|_| diagnosis.settled);
    let rows = match root {
        Some(root) => of_an_incident(scene, root, room),
        None if unfinished(scene).next().is_some() => during_a_fix(scene, room),
        None => without_an_incident(scene, room),
    };
    // A cause, a command or a warning is never cut, so a very long one makes the box grow.
    let height = room.max(lines_in(&rows[..rows.len().min(2)])) + 2;

    let banner = diagnosis.banner();
    let mut title = vec![marked(banner, banner.word())];
    title.extend(root.map(|root| plain(scene.cluster.for_how_long(root.since))));
    if fixes().any(Checklist::is_under_way) {
        title.push(toned(Tone::Note, " · a fix is under way"));
    }
    let border = Border::Box(Emphasis::Tone(banner.into()));
    let mut pane = Pane::of_rows(take_top(area, height), rows).bordered(border, title);
    pane.note = Line::from_iter(root.and_then(decision::sureness).map(plain));
    pane
}

/// Within the box.
fn width(scene: &Scene<'_, '_>) -> usize {
    scene.width() - 2
}

/// The fixes whose cause is gone, and whose cure has yet to show in full.
fn unfinished<'a>(scene: &Scene<'_, 'a>) -> impl Iterator<Item = &'a Checklist> + use<'a> {
    let fixes = scene.diagnosis.fixes_without_a_root();
    fixes.filter(|fix| fix.fixed.is_none())
}

/// Puts `text` beside the first row, and indents the others.
fn labelled(text: &str, mut rows: Vec<Row>) -> Vec<Row> {
    for (at, row) in rows.iter_mut().enumerate() {
        let label = if at == 0 { text } else { "" };
        row.lines[0].insert(0, strong(format!("{label:<LABEL_WIDTH$}")));
    }
    rows
}

fn of_an_incident<'a>(scene: &Scene<'_, 'a>, root: &'a Finding, room: usize) -> Vec<Row> {
    let others = scene
        .indices(|finding| finding.caused_by.is_none())
        .into_iter()
        .filter(|&at| at > 0);
    let is_an_alarm = |&index: &usize| groups::finding(scene.finding(index)).tone.is_fault();
    let (alarms, notes): (Vec<_>, Vec<_>) = others.partition(is_an_alarm);
    let ongoing = unfinished(scene).map(|fix| fix_row(scene, "Ongoing", fix, 0));
    let mut rows: Vec<_> = ongoing.chain(outcomes(scene)).collect();
    rows.extend(labelled("Also", scene.finding_rows(alarms)));
    if let Some(upgrade) = &scene.diagnosis.upgrade {
        let tone = status::upgrade::upgrade(upgrade).tone;
        let progress = sentence(&tone.saying(upgrade.progress()));
        rows.extend(labelled("Upgrade", vec![Row::fixed(progress)]));
    }
    let kept_for_the_rest = 1 + usize::from(!rows.is_empty());
    let mut symptoms = scene.finding_rows(groups::symptoms(scene.diagnosis, 0));
    symptoms.extend(alerts(scene, true));
    rows.extend(labelled("Effects", symptoms));
    rows.extend(labelled("Note", remarks(scene, notes)));

    let room = room - kept_for_the_rest.min(rows.len());
    rows.insert(0, answers(scene, root, room));
    rows
}

/// The impact and the steps that are not next have what is left of `room`. All else is whole.
fn answers<'a>(scene: &Scene<'_, 'a>, root: &'a Finding, room: usize) -> Row {
    let mut advice = Sheet::new(width(scene));
    for topic in [Topic::Check, Topic::Caution, Topic::Runbook] {
        let mut statements = match topic {
            Topic::Check => scene.check(root),
            _ => topic.of(scene.diagnosis, root),
        };
        statements.truncate(1);
        if let Some(first) = statements.first_mut().filter(|_| !scene.is_tall()) {
            first.why.clear();
        }
        advice.statements(topic.label(), &statements);
    }
    let room = room.saturating_sub(advice.lines.len());
    let add_the_fix = |sheet: &mut Sheet, room| {
        if let Some(checklist) = scene.diagnosis.checklist_of(root) {
            sheet.fix(Topic::Fix.label(), checklist, scene.copied, room);
        }
    };

    let mut sheet = Sheet::new(width(scene));
    let is_acknowledged = scene.acknowledged.covers(root);
    let style = if is_acknowledged { faint } else { strong };
    let cause = style(groups::finding(root).text);
    sheet.section(decision::standing(root)).line(&[cause]);
    for impact in Topic::Impact.of(scene.diagnosis, root) {
        let mut least = sheet.clone();
        add_the_fix(&mut least, 0);
        let left = room.saturating_sub(least.lines.len()).max(1);
        sheet.section(Topic::Impact.label());
        sheet.clipped(plain(""), &[plain(impact.text)], left);
    }
    add_the_fix(&mut sheet, room);
    sheet.lines.extend(advice.lines);
    Row::of_lines(sheet.lines, Item::findings(scene.diagnosis, &[0]))
}

fn fix_row(scene: &Scene<'_, '_>, label: &'static str, fix: &Checklist, room: usize) -> Row {
    let mut sheet = Sheet::new(width(scene));
    sheet.fix(label, fix, scene.copied, room);
    Row::of_lines(sheet.lines, Item::Fix(fix.key()))
}

/// No cause is left, but a fix is unfinished.
fn during_a_fix(scene: &Scene<'_, '_>, room: usize) -> Vec<Row> {
    let diagnosis = scene.diagnosis;
    let fixes = unfinished(scene).map(|fix| fix_row(scene, Topic::Fix.label(), fix, room - 1));
    let mut rows: Vec<_> = fixes.chain(outcomes(scene)).collect();
    if diagnosis.banner() == Banner::Unknown {
        let headline = Row::fixed(vec![plain(&diagnosis.headline)]);
        rows.extend(labelled("Unknown", vec![headline]));
    }
    let expected = scene.indices(|finding| finding.caused_by.is_none() && finding.awaits_a_fix);
    rows.extend(labelled("For now", scene.finding_rows(expected)));
    // That its cause has cleared, the ticks say already.
    let is_told = |id| diagnosis.fixes_without_a_root().any(|fix| fix.cause == id);
    let notes = scene.indices(|finding| {
        finding.caused_by.is_none() && !finding.awaits_a_fix && !is_told(finding.rule.id)
    });
    rows.extend(labelled("Note", remarks(scene, notes)));
    rows
}

/// What has come of each fix.
fn outcomes(scene: &Scene<'_, '_>) -> Vec<Row> {
    let mut rows = Vec::new();
    for (age, checklist) in scene.diagnosis.checklists.iter().rev().enumerate() {
        let mut outcome = decision::outcome(checklist);
        // Beside another incident or a later fix, "Fixed" would be taken to mean that one.
        if age > 0 || scene.diagnosis.root().is_some() {
            outcome.retain(|status| status.tone != Tone::Good);
        }
        for Status { tone, text } in outcome {
            let lines = wrap(&[marked(tone, "")], &[strong(text)], width(scene));
            rows.push(Row::of_lines(lines, Item::Fix(checklist.key())));
        }
    }
    rows
}

fn without_an_incident(scene: &Scene<'_, '_>, room: usize) -> Vec<Row> {
    let (diagnosis, width) = (scene.diagnosis, width(scene));
    let lines = wrap(&[], &[strong(&diagnosis.headline)], width);
    let mut headline = Row::of_lines(lines, Item::Steps(Vec::new()));
    if !diagnosis.settled {
        return vec![headline];
    }
    let mut roots = scene.indices(|finding| finding.caused_by.is_none());
    // The headline is then the first pending finding's summary.
    if diagnosis.banner() == Banner::Checking
        && let Some(pending) = diagnosis.findings.iter().position(Finding::is_pending)
    {
        headline.item = Some(Item::findings(diagnosis, &[pending]));
        roots.retain(|&index| index != pending);
    }
    let mut rows = outcomes(scene);
    let fix = diagnosis.fixes_without_a_root().next();
    if let Some(fix) = fix {
        headline.lines = at_most(headline.lines, 1, width);
        let mut later = Sheet::new(width);
        later.statements(Topic::Later.label(), &decision::afterwards(fix, true));
        let left = room.saturating_sub(lines_in(&rows) + later.lines.len() + 1);
        let mut row = fix_row(scene, Topic::Fix.label(), fix, left);
        row.lines.extend(later.lines);
        rows.push(row);
    }
    rows.push(headline);
    rows.extend(remarks(scene, roots));
    if fix.is_some() {
        return rows;
    }

    let left = room.saturating_sub(lines_in(&rows));
    let checked = checked_steps(scene, left);
    rows.extend((checked.len() < left).then(|| Row::note("")));
    rows.extend(checked.into_iter().map(Row::fixed));
    // A wide screen has these under the table of masters, and a managed cluster in place of the masters.
    let has_them_below = scene.is_wide() || scene.cluster.topology() == Topology::Managed;
    if !has_them_below && lines_in(&rows) + 2 <= room {
        rows.extend([Row::note(""), Row::fixed(super::tallies(scene))]);
    }
    rows
}

/// Each step that was checked. They have their summaries if there is room for that.
fn checked_steps(scene: &Scene<'_, '_>, room: usize) -> Vec<Line> {
    let (steps, width) = (scene.steps(), width(scene));
    let has_summaries = scene.is_wide() && steps.len() <= room * 2;
    let columns = if has_summaries { 2 } else { width / 18 };
    let line = |step: &&Evaluated| {
        let is_fine = step.state == StepState::Ok;
        let style = if is_fine { plain } else { faint };
        let title = style(format!("{:<17}", step.step.guide().title));
        let summary = if has_summaries { &step.summary } else { "" };
        vec![marked(step.state, ""), title, faint(summary)]
    };
    let blocks = steps.chunks(steps.len().div_ceil(columns).max(1));
    let blocks = blocks.map(|column| column.iter().map(line).collect());
    side_by_side(&Vec::from_iter(blocks), width / columns - 1, 1)
}

/// What is worth knowing, and is no alarm.
fn remarks(scene: &Scene<'_, '_>, findings: Vec<usize>) -> Vec<Row> {
    let of_sources = |status| Row::new(sentence(&status), Item::Sources);
    let notice = scene.cluster.state.notices().iter().next();
    let mut rows = Vec::from_iter(notice.map(|notice| of_sources(Tone::Warning.saying(notice))));
    rows.extend(scene.finding_rows(findings));
    rows.extend(alerts(scene, false));
    rows.extend(status::freshness::unreadable(scene.cluster).map(of_sources));
    rows
}

/// Those that a finding explains, or else the others.
fn alerts(scene: &Scene<'_, '_>, are_explained: bool) -> Option<Row> {
    let what = if are_explained {
        "firing"
    } else {
        "firing, and no finding explains it"
    };
    let (mut names, mut evidence) = (Vec::new(), Vec::new());
    for Placed {
        alert,
        explained_by,
        ..
    } in &scene.diagnosis.alerts
    {
        if explained_by.is_some() == are_explained {
            let source = format!("alert {} ({})", alert.name, alert.severity);
            evidence.push(Evidence::new(source, &alert.summary, None));
            names.push(&alert.name);
        }
    }
    let status = Tone::Note.saying(format!("{what}: {}", text::some_of(&names, 4)));
    let item = Item::Quotes(what.to_owned(), evidence, None);
    (!names.is_empty()).then(|| Row::new(sentence(&status), item))
}
