//! The incidents, and under them every transition and event, newest first.

use super::Scene;
use crate::report::episodes::availability;
use crate::{
    diagnose::{
        Cluster, Snapshot,
        conclusions::status,
        timeline::{self, Entry},
    },
    model::{Span, Time, episode::Episode, text},
    ui::{
        Mode,
        page::{Item, Page, Pane, Row, take_top},
        widgets::{Cell, Line, faint, marked, plain, strong},
    },
};

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let mut all = timeline::entries(scene.cluster);
    let entries: Vec<_> = all.by_ref().take(scene.depth).collect();
    let longest_subject = entries
        .iter()
        .take(200)
        .map(|entry| entry.subject.len())
        .max();
    let subject_width = longest_subject.unwrap_or(0).min(scene.width() * 2 / 5);
    let mut rows: Vec<_> = entries
        .into_iter()
        .map(|entry| {
            Row::new(
                line(scene.cluster, &entry, subject_width),
                Item::Entry(Box::new(entry)),
            )
        })
        .collect();
    if rows.is_empty() {
        rows.push(Row::note("No event or change has been seen."));
    }

    let mut area = scene.area;
    let mut panes = Vec::new();
    if scene.mode != Mode::Capture {
        // From the past, the later incidents must stay within reach.
        let rows = incidents(scene.latest);
        let place = take_top(
            &mut area,
            rows.len().min(usize::from(scene.area.height) / 4) + 1,
        );
        panes.push(Pane::of_rows(place, rows).titled("Incidents"));
    }
    let height = usize::from(area.height);
    let place = take_top(
        &mut area,
        if height >= 12 {
            height - (height / 4).max(5)
        } else {
            height
        },
    );
    let changes = Pane {
        unbuilt: all.len(),
        ..Pane::of_rows(place, rows)
    };
    panes.push(changes.titled("Changes and events"));
    Page {
        panes,
        details: (!area.is_empty()).then_some(area),
        ..Page::default()
    }
}

/// Those that go on, and then the newest first.
pub fn incidents(snapshot: &Snapshot) -> Vec<Row> {
    let mut episodes: Vec<_> = snapshot.episodes.iter().rev().collect();
    if episodes.is_empty() {
        return vec![Row::note("No incident so far.")];
    }
    episodes.sort_by_key(|episode| !episode.is_ongoing());
    let row = |episode: &Episode| {
        Row::new(
            incident(episode, snapshot.at),
            Item::Episode(Box::new(episode.clone())),
        )
    };
    episodes.into_iter().map(row).collect()
}

fn incident(episode: &Episode, now: Time) -> Line {
    let state = status::groups::episode(episode);
    let length = format!(
        "{} {}{}",
        state.text,
        text::span(episode.duration(now)),
        availability(episode, now)
    );
    vec![
        time(episode.began, now),
        marked(state.tone, length),
        plain(format!("  {}", episode.summary)),
    ]
}

fn time(time: Time, now: Time) -> Cell {
    faint(time.format(if now - time < Span::hours(20) {
        "%H:%M:%S "
    } else {
        "%y-%m-%d "
    }))
}

pub fn line(cluster: &Cluster<'_>, entry: &Entry, subject_width: usize) -> Line {
    let subject = match subject_width {
        0 => format!("{}  ", entry.subject),
        _ => format!(
            "{:<subject_width$}  ",
            text::brief(&entry.subject, subject_width)
        ),
    };
    vec![
        time(entry.at, cluster.now),
        marked(entry.trend, ""),
        if entry.is_event {
            plain(subject)
        } else {
            strong(subject)
        },
        plain(&entry.text[..entry.text.floor_char_boundary(400)]),
    ]
}
