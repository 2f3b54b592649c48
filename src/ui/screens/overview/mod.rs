//! Is it broken, why, and what do I do: without a key press.
//!
//! The regions are sized by the terminal and by the number of masters, so they stay in place whatever is wrong.

mod banner;

use ratatui::layout::Rect;

use super::{Scene, masters, timeline};
use crate::{
    diagnose::{
        self, Topology,
        conclusions::{path, status::platform},
        safety::Answer,
        walkthrough::Step,
    },
    ui::{
        Mode,
        page::{Border, Page, Pane, lines_in, take_left, take_top},
        widgets::{Line, badge, faint, joined, marked, plain, spread, vitals::Vitals},
    },
};

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let mut area = scene.area;
    let mut page = Page::default();
    page.panes.push(banner::pane(scene, &mut area));

    let is_managed = scene.cluster.topology() == Topology::Managed;
    let mut rows = masters::rows(scene);
    if is_managed {
        rows = masters::with_nodes(scene, rows, if scene.is_tall() { 4 } else { 2 });
    }
    let table = take_top(&mut area, 1 + lines_in(&rows).min(7));
    page.panes
        .push(Pane::of_rows(table, rows).bordered(Border::Top, path(scene)));
    let standing = if is_managed {
        nodes_and_versions(scene)
    } else {
        may_reboot(scene)
    };
    page.panes
        .push(Pane::of_lines(take_top(&mut area, 1), vec![standing]));

    let vitals = Vitals::of(scene.cluster);
    let height = usize::from(area.height);
    if height < 10 {
        // The last line is the incidents'. In the tightest spot, only one that is over is worth it.
        let has_a_past = scene
            .snapshot
            .episodes
            .iter()
            .any(|episode| !episode.is_ongoing());
        let kept =
            usize::from(scene.mode != Mode::Capture && (height > 2 || (height > 0 && has_a_past)));
        let lines = vitals.lines(scene.width(), height - kept);
        page.panes
            .push(Pane::of_lines(take_top(&mut area, lines.len()), lines));
        page.panes.extend(brief_history(scene, area));
        return page;
    }

    let history = (height / 4).clamp(3, 8);
    let wanted = if vitals.has_history() || scene.mode != Mode::Capture {
        height - history
    } else {
        1 + vitals.lines(scene.width(), 2).len()
    };
    let place = take_top(&mut area, wanted);
    let lines = vitals.lines(scene.width(), wanted - 1);
    page.panes
        .push(Pane::of_lines(place, lines).titled("Vitals"));
    if scene.mode == Mode::Capture && scene.diagnosis.root().is_some() {
        page.evidence = Some(area);
        return page;
    }
    if scene.mode != Mode::Capture {
        let columns = usize::from(area.width) / if scene.is_wide() { 2 } else { 1 };
        let incidents = Pane::of_rows(
            take_left(&mut area, columns),
            timeline::incidents(scene.snapshot),
        );
        page.panes.push(incidents.titled("Incidents"));
    }
    let changes = latest_changes(scene, area.height.into());
    page.panes
        .push(Pane::of_lines(area, changes).titled("Latest changes"));
    page
}

/// From the caller to etcd.
fn path(scene: &Scene<'_, '_>) -> Line {
    let mut line = vec![faint("clients")];
    for hop in path::of_a_request(scene.cluster, &scene.diagnosis.findings) {
        let share = format!(" {}", hop.share);
        line.extend([
            faint(" ─▶ "),
            marked(hop.tone, hop.name),
            plain(share.trim_end()),
        ]);
    }
    line
}

fn may_reboot(scene: &Scene<'_, '_>) -> Line {
    let advice = &scene.diagnosis.reboot;
    if !scene.diagnosis.settled || advice.answer == Answer::NotApplicable {
        return Line::new();
    }
    let question = vec![faint("Reboot a master? "), plain(advice)];
    if scene.is_wide() {
        return spread(&question, &tallies(scene), scene.width());
    }
    question
}

fn tallies(scene: &Scene<'_, '_>) -> Line {
    let tallies = [
        platform::nodes(scene.cluster),
        platform::operators(scene.cluster),
    ];
    joined(
        tallies.iter().flatten().map(|tally| vec![badge(tally)]),
        2,
        usize::MAX,
    )
}

fn nodes_and_versions(scene: &Scene<'_, '_>) -> Line {
    let mut line = tallies(scene);
    if let Some(versions) = scene.step(Step::Versions)
        && versions.applies()
    {
        line.push(plain(&versions.summary));
    }
    line
}

/// The incidents, and the latest changes in what room they leave.
fn brief_history(scene: &Scene<'_, '_>, mut area: Rect) -> Vec<Pane> {
    let mut panes = Vec::new();
    if scene.mode != Mode::Capture {
        let incidents = timeline::incidents(scene.snapshot);
        panes.push(Pane::of_rows(
            take_top(&mut area, incidents.len()),
            incidents,
        ));
    }
    if !area.is_empty() {
        panes.push(Pane::of_lines(
            area,
            latest_changes(scene, area.height.into()),
        ));
    }
    panes
}

fn latest_changes(scene: &Scene<'_, '_>, most: usize) -> Vec<Line> {
    // Applications can raise thousands of warnings, and each entry that is looked at is put into words.
    let entries = diagnose::timeline::entries(scene.cluster).take(300);
    let of_the_platform = entries.filter(|entry| entry.is_about_the_platform);
    of_the_platform
        .take(most)
        .map(|entry| timeline::line(scene.cluster, &entry, 0))
        .collect()
}
