//! The incidents, and under them every transition and event, newest first.

use itertools::Itertools;

use super::Scene;
use crate::{
    diagnose::{
        Cluster, Snapshot,
        conclusions::status::{self, Status},
        timeline::{self, Entry},
    },
    model::{Span, Time, episode::Episode, text},
    report::episodes::availability,
    ui::{
        Mode,
        page::{Item, Page, Pane, Row, take_top},
        widgets::{Cell, Line, faint, marked, plain, strong},
    },
};

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let mut all = timeline::entries(scene.cluster);
    let entries: Vec<_> = all.by_ref().take(scene.depth).collect();
    let subjects = entries.iter().take(200).map(|entry| entry.subject.len());
    let subject_width = subjects.max().unwrap_or(0).min(scene.width() * 2 / 5);
    let mut rows = Vec::new();
    for entry in entries {
        let line = line(scene.cluster, &entry, subject_width);
        rows.push(Row::new(line, Item::Entry(Box::new(entry))));
    }
    if rows.is_empty() {
        rows.push(Row::note("No event or change has been seen."));
    }

    let (mut page, mut area) = (Page::default(), scene.area);
    if scene.mode != Mode::Capture {
        // From the past, the later incidents must stay within reach.
        let rows = incidents(scene.latest);
        let height = rows.len().min(usize::from(area.height) / 4) + 1;
        let incidents = Pane::of_rows(take_top(&mut area, height), rows);
        page.panes.push(incidents.titled("Incidents"));
    }
    let height = usize::from(area.height);
    let for_details = if height < 12 { 0 } else { (height / 4).max(5) };
    let mut changes = Pane::of_rows(take_top(&mut area, height - for_details), rows);
    changes.unbuilt = all.len();
    page.panes.push(changes.titled("Changes and events"));
    page.details = (!area.is_empty()).then_some(area);
    page
}

/// Those that go on, and then the newest first.
pub fn incidents(snapshot: &Snapshot) -> Vec<Row> {
    if snapshot.episodes.is_empty() {
        return vec![Row::note("No incident so far.")];
    }
    let now = snapshot.at;
    let row = |episode: &Episode| {
        let Status { tone, text } = status::groups::episode(episode);
        let length = text::span(episode.duration(now)) + &availability(episode, now);
        let line = vec![
            time(episode.began, now),
            marked(tone, format!("{text} {length}")),
            plain(format!("  {}", episode.summary)),
        ];
        Row::new(line, Item::Episode(Box::new(episode.clone())))
    };
    let episodes = snapshot.episodes.iter().rev();
    episodes
        .sorted_by_key(|episode| !episode.is_ongoing())
        .map(row)
        .collect()
}

fn time(time: Time, now: Time) -> Cell {
    let is_recent = now - time < Span::hours(20);
    faint(time.format(if is_recent { "%H:%M:%S " } else { "%y-%m-%d " }))
}

pub fn line(cluster: &Cluster<'_>, entry: &Entry, subject_width: usize) -> Line {
    let subject = match subject_width {
        0 => format!("{}  ", entry.subject),
        width => format!("{:<width$}  ", text::brief(&entry.subject, width)),
    };
    let style = if entry.is_event { plain } else { strong };
    vec![
        time(entry.at, cluster.now),
        marked(entry.trend, ""),
        style(subject),
        plain(&entry.text[..entry.text.floor_char_boundary(400)]),
    ]
}
