//! Turns the state and a snapshot into what is on screen.

use ratatui::layout::Rect;

use super::{Anchor, App, bars};
use crate::ui::{
    Mode,
    details::{self, Details, Extent},
    draw::{self, View},
    keys::{self, Intent},
    page::{Border, Page, Pane, take_top},
    screens::{Scene, Screen},
    widgets::{Cell, Line, faint, marked, strong},
};

const SMALLEST: (u16, u16) = (50, 12);

/// A long list is built this far below the cursor.
const ROWS_AHEAD: usize = 200;

impl App {
    pub fn draw(&self, frame: &mut ratatui::Frame<'_>) {
        draw::draw(frame, &self.view, self.theme);
    }

    /// Call it before `draw`, with the frame's area.
    pub fn lay_out(&mut self, area: Rect) {
        self.area = area;
        self.is_laid_out = true;
        self.view = View::default();
        let snapshot = self.snapshot().clone();
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            let banner = snapshot.diagnosis.banner();
            let needs = faint(format!("too small; needs {}x{}", SMALLEST.0, SMALLEST.1));
            let lines = vec![vec![marked(banner, banner.word())], vec![needs]];
            self.view.panes.push(Pane::of_lines(area, lines));
            return;
        }

        let width = usize::from(Border::None.inside(area).width);
        let mut below = self.lines_above_the_footer(width);
        let mut rest = area;
        let header = take_top(&mut rest, 1);
        let tabs = take_top(&mut rest, 1);
        let body = take_top(&mut rest, usize::from(area.height) - 3 - below.len());

        let copied = self.copied.as_ref().map(|offer| offer.command.clone());
        let scene = Scene {
            snapshot: &snapshot,
            diagnosis: &snapshot.diagnosis,
            cluster: &snapshot.cluster(),
            latest: &self.latest.clone(),
            acknowledged: &self.acknowledged.clone(),
            mode: self.travel.mode,
            area: body,
            is_unfolded: self.is_unfolded,
            asked_step: self.asked_step,
            copied: copied.as_deref(),
            depth: usize::MAX,
        };

        self.screens = Screen::shown(scene.cluster).collect();
        let page = self.page(&scene);
        self.lay_out_body(&scene, page);

        let (tab_line, current) = bars::tabs(self, &scene, Border::None.inside(tabs));
        self.view.highlights.push(current);
        below.push(bars::footer(self, width));
        let header_line = bars::header(self, &scene, width);
        self.view.panes.extend([
            Pane::of_lines(header, vec![header_line]),
            Pane::of_lines(tabs, vec![tab_line]),
            Pane::of_lines(rest, below),
        ]);
    }

    fn lines_above_the_footer(&self, width: usize) -> Vec<Line> {
        let travel = &self.travel;
        let mut lines = self.ssh.lines(width);
        lines.truncate(5);
        if self.viewer.is_some() && self.area.height < 30 {
            return lines;
        }
        let is_about_time = travel.position.is_some()
            || travel.mode.is_recorded()
            || self.screen == Screen::Timeline;
        // On a small screen, the demo's hint is worth more than its scrubber.
        let gives_way =
            travel.mode == Mode::Demo && self.area.height < 30 && self.screen != Screen::Timeline;
        if is_about_time && travel.span.is_some() && !gives_way {
            lines.push(bars::scrubber(travel, width));
        }
        if travel.mode == Mode::Demo {
            lines.push(bars::demo_hint(self));
        }
        lines
    }

    /// Builds the screen's page, and puts the cursor on it.
    fn page(&mut self, scene: &Scene<'_, '_>) -> Page {
        let cursor = self.cursor().clone();
        let build = |depth| {
            let mut page = self.screen.page(&Scene { depth, ..*scene });
            if !cursor.filter.is_empty() {
                page.keep_matches(&cursor.filter);
            }
            page
        };
        let mut page = build(match cursor.filter.as_str() {
            "" => cursor.index.saturating_add(ROWS_AHEAD),
            _ => usize::MAX,
        });
        let index = match &cursor.anchor {
            Anchor::Start => Some(page.position(&page.start, 0).unwrap_or(0)),
            Anchor::Row(key) => page.position(key, cursor.index).or_else(|| {
                // New rows may have pushed the selected one far down.
                if page.panes.iter().any(|pane| pane.unbuilt > 0) {
                    page = build(usize::MAX);
                }
                page.position(key, cursor.index)
            }),
            Anchor::Index => None,
        };
        let last = page.choices().count().saturating_sub(1);
        let index = index.unwrap_or(cursor.index).min(last);
        self.selection = None;
        let Some((pane, row, item)) = page.choices().nth(index) else {
            return page;
        };
        // A row that was asked for by name may not have been read yet.
        if cursor.anchor != Anchor::Start && scene.diagnosis.settled {
            self.cursor_mut().anchor = Anchor::Row(item.key());
        }
        self.selection = Some(item.clone());
        let pane = &mut page.panes[pane];
        pane.select(row, cursor.top);
        self.page_rows = pane.room();
        self.cursor_mut().top = pane.top;
        self.cursor_mut().index = index;
        page
    }

    fn lay_out_body(&mut self, scene: &Scene<'_, '_>, page: Page) {
        let frame = page.frame.unwrap_or(Border::Top);
        let inside = frame.inside(page.details.unwrap_or(scene.area));
        let extent = match page.evidence {
            Some(_) => Extent::BesideEvidence,
            None => Extent::Brief,
        };
        self.details = match &self.selection {
            Some(item) => Details::of(scene, item, inside, extent),
            None => Details::default(),
        };
        if let Some(viewer) = &mut self.viewer {
            return viewer.lay_out(scene, &mut self.view);
        }
        self.view.panes = page.panes;
        let Some(item) = &self.selection else {
            if !self.cursor().filter.is_empty() {
                let notice = vec![faint("Nothing matches; Esc clears the filter.")];
                self.view.panes = vec![Pane::of_lines(scene.area, vec![notice])];
            }
            return;
        };
        // As much of `lines` as fits, and the key that shows the rest.
        let mut excerpt = |area, title: &[Cell], lines: &[Line], more| {
            let mut pane = Pane::of_lines(area, lines.to_vec()).bordered(frame, title.to_vec());
            let hidden = lines.len().saturating_sub(frame.inside(area).height.into());
            if hidden > 0 {
                pane.note = vec![strong(format!("↓ {hidden} more: {}", keys::label(more)))];
            }
            self.view.panes.push(pane);
        };
        let (title, lines) = (&self.details.title, &self.details.sheet.lines);
        if let Some(area) = page.evidence {
            let evidence = details::evidence(scene, item, frame.inside(area), extent).lines;
            if evidence.is_empty() && page.details.is_none() {
                excerpt(area, title, lines, Intent::Details);
            } else {
                excerpt(area, &[strong("Evidence")], &evidence, Intent::Details);
            }
        }
        if let Some(area) = page.details {
            let last_top = lines.len().saturating_sub(inside.height.into());
            self.details_top = self.details_top.min(last_top);
            let lines = &lines[self.details_top..];
            excerpt(area, title, lines, Intent::ScrollDetails(3));
        }
    }
}
