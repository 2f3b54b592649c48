//! The broken path, from the caller on the left to the fault. Without an incident, the path of every request.

use ratatui::layout::Rect;

use crate::{
    diagnose::conclusions::path::{self, Hop},
    ui::{
        page::{Border, FindingRef, Item, Pane, Row, take_left, take_top},
        screens::Scene,
        widgets::{self, Emphasis, Line, Tone, faint, marked, plain, short_name, toned},
    },
};

const ARROW: usize = 2;
const NARROWEST_HOP: usize = 16;

pub fn panes(scene: &Scene<'_, '_>, area: &mut Rect) -> Vec<Pane> {
    let mut hops = match scene.diagnosis.paths.get(&0) {
        Some(hops) if scene.diagnosis.settled => hops.clone(),
        _ => path::usual(scene.cluster),
    };
    let is_unseen = |hop: &Hop| hop.tone == Tone::Unknown;
    if !scene.cluster.is_live()
        && hops.iter().all(|hop| hop.findings.is_empty())
        && hops.iter().skip(1).all(is_unseen)
    {
        return Vec::new();
    }
    let is_boxed = scene.is_tall() && scene.is_wide();
    let mut area = take_top(area, if is_boxed { 4 } else { 2 });
    // The hops nearest the fault matter most, and each needs room for a name.
    hops.drain(
        ..hops
            .len()
            .saturating_sub(usize::from(area.width) / NARROWEST_HOP),
    );
    let lines: Vec<_> = hops.iter().map(|hop| lines(scene, hop)).collect();
    let margins = if is_boxed { 6 } else { 2 };
    let room = usize::from(area.width)
        .saturating_sub(hops.len() * margins + hops.len().saturating_sub(1) * ARROW);
    let widths = share_out(&lines, room);

    let mut panes = Vec::new();
    for (at, ((hop, lines), width)) in hops.iter().zip(lines).zip(widths).enumerate() {
        if at > 0 {
            panes.push(arrow(take_left(&mut area, ARROW), is_boxed));
        }
        let is_known = !hop.findings.is_empty() || hop.step.is_some();
        let item = is_known.then(|| Item::Part {
            name: format!("{} {at}", hop.kind),
            findings: FindingRef::all(scene.diagnosis, &hop.findings),
            step: hop.step,
        });
        let mut pane = Pane::of_rows(
            take_left(&mut area, width + margins),
            vec![Row { lines, item }],
        );
        if is_boxed {
            pane.border = Border::Box(if hop.is_cause {
                Emphasis::Tone(hop.tone)
            } else {
                Emphasis::Faint
            });
        }
        panes.push(pane);
    }
    panes
}

fn lines(scene: &Scene<'_, '_>, hop: &Hop) -> Vec<Line> {
    if hop.findings.is_empty() && hop.step.is_none() {
        return vec![vec![faint(&hop.label)]];
    }

    let mut title = vec![marked(hop.tone, hop.kind)];
    if hop.is_cause && hop.tone.is_fault() {
        title.push(toned(hop.tone, " ◀ cause"));
    }
    let is_a_node = scene.cluster.node(&hop.label).is_some();
    vec![
        title,
        vec![plain(if is_a_node {
            short_name(&hop.label)
        } else {
            &hop.label
        })],
    ]
}

/// A pane keeps a margin on each side, so its area is made that much wider than the arrow.
fn arrow(mut area: Rect, is_boxed: bool) -> Pane {
    if is_boxed {
        take_top(&mut area, 1);
    }
    let area = Rect {
        x: area.x.saturating_sub(1),
        width: area.width + 2,
        ..area
    };
    Pane::of_lines(area, vec![vec![faint("─▶")]])
}

/// A width for each hop's lines, so that all fit in `room`. Names give way before titles do, the longest first.
fn share_out(hops: &[Vec<Line>], room: usize) -> Vec<usize> {
    let titles: Vec<_> = hops.iter().map(|lines| widgets::width(&lines[0])).collect();
    let mut widths: Vec<_> = hops
        .iter()
        .map(|lines| {
            lines
                .iter()
                .map(|line| widgets::width(line))
                .fold(0, usize::max)
        })
        .collect();
    for _ in room..widths.iter().sum() {
        let widest = widths
            .iter_mut()
            .zip(&titles)
            .max_by_key(|(width, title)| (**width > **title, **width));
        if let Some((width, _)) = widest {
            *width -= 1;
        }
    }
    widths
}
