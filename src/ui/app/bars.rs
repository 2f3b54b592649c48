//! The lines above and below every screen: the header, the tabs, the scrubber and the footer.

use itertools::Itertools;
use ratatui::layout::Rect;

use super::App;
use crate::{
    diagnose::{Verdict, conclusions::status},
    model::{Time, text},
    ui::{
        Mode, Travel,
        keys::{self, Intent, Jump},
        page::{Item, take_left},
        screens::{Scene, Screen},
        widgets::{self, Cell, Line, Tone, faint, joined, marked, plain, spaces, strong, toned},
    },
};

pub fn header(app: &App, scene: &Scene<'_, '_>, width: usize) -> Line {
    let diagnosis = scene.diagnosis;
    let mut right = vec![spaces(1)];
    // The Overview has the verdict in its banner, unless a filter has taken that away.
    if app.screen != Screen::Overview || app.viewer.is_some() || !app.typed().is_empty() {
        let banner = diagnosis.banner();
        right.extend([marked(banner, banner.word()), spaces(2)]);
    }
    match app.recording {
        Some(Ok(())) => right.push(toned(Tone::Note, "rec  ")),
        Some(Err(_)) => right.push(toned(Tone::Critical, "rec failed  ")),
        None => {}
    }
    right.push(clock(&app.travel, scene));

    let name = strong(&scene.snapshot.state.identity().name);
    let distribution = format!(" · {}", diagnosis.distribution.name());
    let product = faint(match (&diagnosis.upgrade, scene.cluster.version()) {
        (Some(upgrade), _) => format!("{distribution} {} → {}", upgrade.from, upgrade.to),
        (None, Some(version)) => format!("{distribution} {version}"),
        (None, None) => String::new(),
    });
    // The cluster's name is the last thing to give way.
    let whole = [faint("kubevitals  "), name, product, faint(" · read-only")];
    let short = [whole[1].clone(), faint(distribution)];
    let room = width.saturating_sub(widgets::width(&right));
    let forms = [&whole[..], &whole[1..3], &short];
    let left = forms.into_iter().find(|form| widgets::width(form) <= room);
    [widgets::fit(left.unwrap_or(&short[..1]), room), right].concat()
}

fn clock(travel: &Travel, scene: &Scene<'_, '_>) -> Cell {
    let time = scene.snapshot.at.format("%H:%M:%SZ");
    let date = text::timestamp(scene.snapshot.at);
    let motion = match travel.position {
        _ if travel.is_playing => format!("▶ ×{}", travel.speed()),
        Some(_) => "paused".to_owned(),
        None => "ended".to_owned(),
    };
    match travel.mode {
        Mode::Demo => toned(
            Tone::Warning,
            format!("demo, not your cluster · {motion} {time}"),
        ),
        Mode::Replay => toned(Tone::Note, format!("recording · {motion} {date}")),
        Mode::Capture => toned(Tone::Note, format!("capture of {date}")),
        Mode::Live if travel.position.is_some() => {
            toned(Tone::Warning, format!("◀ the past {time}"))
        }
        Mode::Live => {
            let connection = status::freshness::connection(scene.cluster);
            toned(connection.tone, format!("● {} {time}", connection.text))
        }
    }
}

/// The tabs, and where the current one is within `area`.
pub fn tabs(app: &App, scene: &Scene<'_, '_>, area: Rect) -> (Line, Rect) {
    let label = |screen: &Screen, form| match screen.titles(scene.cluster).get(form) {
        Some(title) => format!("{} {title}", screen.number()),
        None => screen.number().to_string(),
    };
    let length = |form| {
        app.screens
            .iter()
            .map(|screen| label(screen, form))
            .join("  ")
            .len()
    };
    let form = (0..3).find(|&form| length(form) <= area.width.into());

    // The highlight takes in a space at either end.
    let mut rest = Rect {
        x: area.x.saturating_sub(1),
        ..area
    };
    let (mut line, mut highlight) = (Line::new(), Rect::ZERO);
    for screen in &app.screens {
        let label = label(screen, form.unwrap_or(3));
        let place = take_left(&mut rest, label.len() + 2);
        if *screen == app.screen {
            highlight = place;
            line.extend([strong(label), spaces(2)]);
        } else {
            line.extend([faint(label), spaces(2)]);
        }
    }
    (line, highlight)
}

/// The verdict over the whole history, and where in it the screen stands.
pub fn scrubber(travel: &Travel, width: usize) -> Line {
    let (Some((parts, here)), Some((start, end))) =
        (travel.scrubber(width.saturating_sub(18)), travel.span)
    else {
        return Line::new();
    };
    let time = |time: Time| faint(time.format("%H:%M:%S"));
    let mut line = vec![time(start), spaces(1)];
    for (at, verdict) in parts.into_iter().enumerate() {
        line.push(match verdict {
            _ if at == here => strong("█"),
            Verdict::Healthy => toned(Tone::Good, "─"),
            Verdict::Critical => toned(Tone::Critical, "×"),
            other => toned(other, Tone::from(other).glyph()),
        });
    }
    line.extend([spaces(1), time(end)]);
    line
}

pub fn footer(app: &App, width: usize) -> Line {
    let typed = app.typed();
    let prompt = |text: &str, help| vec![plain(format!("{text}█")), faint(help)];
    if app.ssh.is_asking() {
        let user = ("USER@", " at the end logs in as that user");
        let answers = [("Enter", " yes"), ("Esc", " no"), user];
        let answers = answers.map(|(key, what)| vec![strong(key), faint(what)]);
        return joined(answers, 2, width);
    }
    if let Some(note) = &app.note {
        // The end of a long note is what is being typed.
        let shown = note.floor_char_boundary(note.len().saturating_sub(width.saturating_sub(30)));
        return prompt(&format!("Note: {}", &note[shown..]), "  Enter adds it");
    }
    if app.is_typing {
        return prompt(&format!("/{typed}"), "   Enter keeps it, Esc clears it");
    }
    if let Some(message) = &app.message {
        return vec![toned(Tone::Note, message)];
    }
    if let Some(Err(problem)) = &app.recording {
        return vec![toned(Tone::Critical, problem)];
    }

    let way_out = match app.viewer {
        Some(_) => keys::hint(Intent::Back, "close"),
        None => keys::hint(Intent::Quit, "quit"),
    };
    let always = joined([keys::hint(Intent::Help, "help"), way_out], 2, width);
    let room = width.saturating_sub(widgets::width(&always));
    let filter = (!typed.is_empty()).then(|| vec![toned(Tone::Note, format!("/{typed}"))]);
    let offered = offered(app).into_iter().filter(|(applies, ..)| *applies);
    let hints = offered.map(|(_, intent, what)| keys::hint(intent, what));
    let hints = joined(filter.into_iter().chain(hints), 2, room);
    [widgets::fit(&hints, room), vec![spaces(2)], always].concat()
}

/// Each hint, the most useful first, with whether its key does something now.
fn offered(app: &App) -> Vec<(bool, Intent, &'static str)> {
    let (travel, details) = (&app.travel, &app.details);
    let is_in_the_past = travel.mode == Mode::Live && travel.position.is_some();
    let (has_logs, has_objects) = (!details.logs.is_empty(), !details.objects.is_empty());
    if let Some(viewer) = &app.viewer {
        let (is_a_log, style) = (viewer.log().is_some(), viewer.style);
        let lines = if style.errors_only {
            "all lines"
        } else {
            "errors only"
        };
        let wrap = if style.wraps { "no wrap" } else { "wrap" };
        let raw = if style.is_raw { "parsed" } else { "raw" };
        return vec![
            (is_in_the_past, Intent::Travel(Jump::Now), "now"),
            (viewer.has_choices(), Intent::Tab(1), "next"),
            (true, Intent::Search, "search"),
            (!viewer.search.is_empty(), Intent::Match(1), "next match"),
            (is_a_log, Intent::ToggleErrorsOnly, lines),
            (viewer.can_unwrap(), Intent::ToggleWrap, wrap),
            (!style.wraps, Intent::Sideways(1), "scroll"),
            (
                !viewer.sheet.commands.is_empty(),
                Intent::CopyCommand,
                "copy",
            ),
            (is_a_log, Intent::ToggleRaw, raw),
            (viewer.is_prose() && has_logs, Intent::Logs, "logs"),
            (viewer.is_prose() && has_objects, Intent::Yaml, "YAML"),
        ];
    }
    let is_replay = travel.mode.is_recorded() || is_in_the_past;
    let has_a_history = travel.mode != Mode::Capture;
    let commands = &details.sheet.commands;
    let has_steps = commands.iter().any(|offer| offer.step.is_some());
    let copy = if has_steps { "copy next step" } else { "copy" };
    let mut findings = app.snapshot().diagnosis.findings.iter();
    let needs_a_machine =
        travel.mode == Mode::Live && findings.any(|finding| finding.needs_a_machine);
    let has_findings = !details.findings.is_empty();
    let pause = if travel.is_playing { "pause" } else { "play" };
    vec![
        (is_in_the_past, Intent::Travel(Jump::Now), "now"),
        (app.selection.is_some(), Intent::Open, opening(app)),
        (is_replay, Intent::Travel(Jump::Pause), pause),
        (needs_a_machine, Intent::ReadMachines, "read masters"),
        (!commands.is_empty(), Intent::CopyCommand, copy),
        (has_logs, Intent::Logs, "logs"),
        (has_objects, Intent::Yaml, "YAML"),
        (true, Intent::CopySummary, "summary"),
        (app.screen == Screen::Overview, Intent::Vitals, "vitals"),
        (app.selection.is_some(), Intent::Details, "details"),
        (has_a_history, Intent::Travel(Jump::Step(1)), "time"),
        (details.operand.is_some(), Intent::RevisionDiff, "diff"),
        (true, Intent::Search, "filter"),
        (true, Intent::Export, "handover"),
        (has_findings, Intent::Acknowledge, "acknowledge"),
        (is_replay, Intent::Travel(Jump::Speed(1)), "speed"),
        (true, Intent::Sources, "sources"),
    ]
}

fn opening(app: &App) -> &'static str {
    match (&app.selection, app.screen) {
        (Some(Item::Episode(_)), _) => "go back to it",
        (Some(Item::Steps(_)), Screen::Walkthrough) => "unfold",
        (Some(Item::Findings(findings)), Screen::Overview) if findings.len() == 1 => "diagnose",
        (Some(Item::Step(_) | Item::Steps(_)), Screen::Overview) => "diagnose",
        (Some(Item::Fix(_)), _) => "open",
        (_, Screen::Walkthrough) => "evidence",
        _ => "open",
    }
}

/// What to press next in the demo.
pub fn demo_hint(app: &App) -> Line {
    let diagnosis = &app.snapshot().diagnosis;
    let mut fixes = diagnosis.checklists.iter();
    let fix = fixes.find(|fix| fix.started.is_some());
    let hint = match (fix, diagnosis.root()) {
        _ if app.viewer.is_some() => "Esc goes back.",
        (Some(fix), _) if fix.fixed.is_some() => {
            "It is fixed. 7 shows the incident's timeline, and C copies a summary."
        }
        (Some(_), _) => {
            "The engineer runs the fix. Each step ticks itself as the cluster shows it."
        }
        (None, Some(_)) if app.screen == Screen::Overview => {
            "Press Enter to see why, or Space to watch the engineer run the fix."
        }
        (None, Some(_)) => "Enter shows the evidence, and l the logs. Space plays on.",
        (None, None) => "All is well, for now. Keep watching.",
    };
    vec![toned(Tone::Note, format!("▶ {hint}"))]
}
