//! Is it broken, why, and what do I do: without a key press.
//!
//! The regions are sized by the terminal and by the number of masters, so they stay in place whatever is wrong.

mod banner;

use itertools::chain;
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
    let (mut page, mut area) = (Page::default(), scene.area);
    let panes = &mut page.panes;
    panes.push(banner::pane(scene, &mut area));

    let mut rows = masters::rows(scene);
    let standing = if scene.cluster.topology() == Topology::Managed {
        // The provider runs the masters, so the nodes take their place.
        rows.truncate(2);
        let most = if scene.is_tall() { 6 } else { 4 } - rows.len();
        rows.extend(masters::nodes(scene, most));
        let versions = scene.step(Step::Versions).filter(|step| step.applies());
        chain(tallies(scene), versions.map(|step| plain(&step.summary))).collect()
    } else {
        may_reboot(scene)
    };
    let table = take_top(&mut area, 1 + lines_in(&rows).min(7));
    panes.push(Pane::of_rows(table, rows).bordered(Border::Top, path(scene)));
    panes.push(Pane::of_lines(take_top(&mut area, 1), vec![standing]));

    let vitals = Vitals::of(scene.cluster);
    let height = usize::from(area.height);
    let has_incidents = scene.mode != Mode::Capture;
    let incidents = timeline::incidents(scene.snapshot);
    if height < 10 {
        // The last line is the incidents'. In the tightest spot, only one that is over is worth it.
        let has_a_past = scene
            .snapshot
            .episodes
            .iter()
            .any(|episode| !episode.is_ongoing());
        let kept = usize::from(has_incidents && (height > 2 || (height > 0 && has_a_past)));
        let lines = vitals.lines(scene.width(), height - kept);
        panes.push(Pane::of_lines(take_top(&mut area, lines.len()), lines));
        if has_incidents {
            let place = take_top(&mut area, incidents.len());
            panes.push(Pane::of_rows(place, incidents));
        }
        panes.extend((!area.is_empty()).then(|| latest_changes(scene, area)));
        return page;
    }

    let wanted = if vitals.has_history() || has_incidents {
        height - (height / 4).clamp(3, 8)
    } else {
        1 + vitals.lines(scene.width(), 2).len()
    };
    let lines = vitals.lines(scene.width(), wanted - 1);
    panes.push(Pane::of_lines(take_top(&mut area, wanted), lines).titled("Vitals"));
    if has_incidents {
        let columns = usize::from(area.width) / if scene.is_wide() { 2 } else { 1 };
        panes.push(Pane::of_rows(take_left(&mut area, columns), incidents).titled("Incidents"));
    } else if scene.diagnosis.root().is_some() {
        page.evidence = Some(area);
        return page;
    }
    panes.push(latest_changes(scene, area).titled("Latest changes"));
    page
}

/// From the caller to etcd.
fn path(scene: &Scene<'_, '_>) -> Line {
    let mut line = vec![faint("clients")];
    for hop in path::of_a_request(scene.cluster, &scene.diagnosis.findings) {
        let share = plain(format!(" {}", hop.share).trim_end());
        line.extend([faint(" ─▶ "), marked(hop.tone, hop.name), share]);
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
    let tallies = platform::tallies(scene.cluster);
    joined(tallies.map(|tally| vec![badge(&tally)]), 2, usize::MAX)
}

fn latest_changes(scene: &Scene<'_, '_>, area: Rect) -> Pane {
    // Applications can raise thousands of warnings, and each entry that is looked at is put into words.
    let entries = diagnose::timeline::entries(scene.cluster).take(300);
    let of_the_platform = entries.filter(|entry| entry.is_about_the_platform);
    let lines = of_the_platform.map(|entry| timeline::line(scene.cluster, &entry, 0));
    Pane::of_lines(area, lines.take(area.height.into()).collect())
}
