//! The full-screen reader: details, evidence, YAML, logs, a revision's diff, the vitals, the sources and the help.

mod contents;
mod log;

use ratatui::layout::Rect;

use super::{
    details::{self, Details, Extent},
    draw::View,
    keys::{self, Intent},
    page::{Border, Item, Pane, take_top},
    screens::Scene,
    widgets::{self, Line, Offer, Sheet, faint, strong, text_of, vitals::Vitals},
};
use crate::{
    diagnose::revisions::revisions,
    model::{ObjectId, log::LogId, view::Operand},
};

const FRAME: Border = Border::QUIET_BOX;
const SIDEWAYS_STEP: isize = 20;

pub enum Content {
    /// All there is to say of an item, its evidence too.
    Details(Item),
    Evidence(Item),
    Objects(Vec<ObjectId>),
    Logs(Vec<LogId>),
    Revisions(&'static Operand),
    Vitals,
    Sources,
    Help,
}

/// How logs and YAML are shown.
#[derive(Clone, Copy)]
pub struct Style {
    pub wraps: bool,
    pub errors_only: bool,
    pub is_raw: bool,
}

pub struct Viewer {
    content: Content,
    /// Which of several objects, logs or revisions.
    choice: usize,
    /// The first line shown. Past the end, it follows the end.
    top: usize,
    /// The first column shown, while lines are not wrapped.
    left: usize,
    pub search: String,
    pub style: Style,

    // The rest is the result of the last layout.
    lines: Vec<Line>,
    pub commands: Vec<Offer>,
    choices: usize,
    height: usize,
}

impl Viewer {
    pub fn new(content: Content) -> Self {
        let mut viewer = Self {
            content,
            choice: 0,
            top: 0,
            left: 0,
            search: String::new(),
            style: Style {
                wraps: true,
                errors_only: false,
                is_raw: false,
            },
            lines: Vec::new(),
            commands: Vec::new(),
            choices: 1,
            height: 1,
        };
        viewer.rewind();
        viewer
    }

    pub fn has_choices(&self) -> bool {
        self.choices > 1
    }

    pub fn can_unwrap(&self) -> bool {
        matches!(self.content, Content::Logs(_) | Content::Objects(_))
    }

    pub fn is_prose(&self) -> bool {
        matches!(self.content, Content::Details(_) | Content::Evidence(_))
    }

    pub fn is_of_the_selection(&self) -> bool {
        !matches!(
            self.content,
            Content::Vitals | Content::Sources | Content::Help
        )
    }

    pub fn log(&self) -> Option<&LogId> {
        match &self.content {
            Content::Logs(logs) => logs.get(self.choice),
            _ => None,
        }
    }

    /// Returns what to tell the user, if anything.
    pub fn update(&mut self, intent: Intent) -> Option<String> {
        match intent {
            Intent::Move(by) | Intent::ScrollDetails(by) => self.scroll(by),
            Intent::Page(by) => self.scroll(by * self.height.cast_signed()),
            Intent::First => self.top = 0,
            Intent::Last => self.top = usize::MAX,
            Intent::Match(by) if !self.find(by) => return Some("No match; / searches.".to_owned()),
            Intent::Sideways(by) if !self.style.wraps => {
                self.left = self.left.saturating_add_signed(by * SIDEWAYS_STEP)
            }
            Intent::Tab(by) | Intent::Sideways(by) => {
                self.choice = (self.choice + self.choices).saturating_add_signed(by) % self.choices;
                self.rewind();
            }
            Intent::ToggleWrap if self.can_unwrap() => {
                self.style.wraps = !self.style.wraps;
                self.rewind();
            }
            Intent::ToggleErrorsOnly if self.log().is_some() => {
                self.style.errors_only = !self.style.errors_only;
                self.rewind();
            }
            Intent::ToggleRaw if self.log().is_some() => {
                self.style.is_raw = !self.style.is_raw;
                self.rewind();
            }
            _ => {}
        }
        None
    }

    /// A log is read from its end, and anything else from its start.
    fn rewind(&mut self) {
        self.top = if self.log().is_some() { usize::MAX } else { 0 };
        self.left = 0;
    }

    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.height)
    }

    fn scroll(&mut self, by: isize) {
        self.top = self
            .top
            .min(self.last_top())
            .saturating_add_signed(by)
            .min(self.last_top());
    }

    fn matches(&self, line: &Line) -> bool {
        !self.search.is_empty()
            && text_of(line)
                .to_lowercase()
                .contains(&self.search.to_lowercase())
    }

    /// Goes to the next match, the previous one, or with 0 the first from here. Returns whether there is any.
    pub fn find(&mut self, by: isize) -> bool {
        let found: Vec<_> = (0..self.lines.len())
            .filter(|&at| self.matches(&self.lines[at]))
            .collect();
        let next = match by {
            ..0 => found.iter().rfind(|&&at| at < self.top).or(found.last()),
            0 => found.iter().find(|&&at| at >= self.top).or(found.last()),
            1.. => found.iter().find(|&&at| at > self.top).or(found.first()),
        };
        if let Some(&at) = next {
            self.top = at;
        }
        next.is_some()
    }

    pub fn lay_out(&mut self, scene: &Scene<'_, '_>, view: &mut View) {
        let mut inside = FRAME.inside(scene.area);
        let (mut title, sheet) = self.content(scene, inside);
        self.lines = sheet.lines;
        self.commands = sheet.commands;
        self.height = usize::from(inside.height).max(1);
        if self.has_choices() {
            title.push(faint(format!(" ({} of {})", self.choice + 1, self.choices)));
        }

        let top = self.top.min(self.last_top());
        let mut shown = Vec::new();
        for line in self.lines.iter().skip(top).take(self.height) {
            let place = take_top(&mut inside, 1);
            if self.matches(line) {
                view.highlights.push(place);
            }
            shown.push(widgets::columns(line, self.left, usize::MAX));
        }
        let mut pane = Pane::of_lines(scene.area, shown).bordered(FRAME, title);
        if self.lines.len() > self.height {
            pane.note = vec![faint(format!(
                "{}-{} of {}",
                top + 1,
                top + self.height,
                self.lines.len()
            ))];
        }
        view.panes.push(pane);
    }

    /// The title, and what stands under it.
    fn content(&mut self, scene: &Scene<'_, '_>, area: Rect) -> (Line, Sheet) {
        let cluster = scene.cluster;
        let width = usize::from(area.width);
        let titled = |title: &dyn std::fmt::Display, sheet| (vec![strong(title)], sheet);
        match &self.content {
            Content::Details(item) => {
                let mut details = Details::of(scene, item, area, Extent::Whole);
                let evidence = details::evidence(scene, item, area, true).lines;
                if !evidence.is_empty() {
                    details
                        .sheet
                        .lines
                        .extend([Line::new(), vec![strong("Evidence")]]);
                    details.sheet.lines.extend(evidence);
                }
                (details.title, details.sheet)
            }
            Content::Evidence(item) => {
                let mut sheet = details::evidence(scene, item, area, false);
                sheet.commands = Details::of(scene, item, area, Extent::Brief).sheet.commands;
                titled(&"Evidence", sheet)
            }
            Content::Objects(ids) => {
                self.choices = ids.len();
                let id = &ids[self.choice];
                titled(id, contents::yaml(cluster, id, self.style, width))
            }
            Content::Logs(logs) => {
                self.choices = logs.len();
                let id = &logs[self.choice];
                let run = if id.previous { ", previous run" } else { "" };
                titled(
                    &format!("{} [{}]{run}", id.pod, id.container),
                    log::sheet(cluster, id, self.style, width),
                )
            }
            Content::Revisions(operand) => {
                let mut newest_first = revisions(cluster, operand);
                newest_first.reverse();
                self.choices = newest_first.len().saturating_sub(1).max(1);
                let (title, sheet) = contents::revision(
                    cluster,
                    operand,
                    newest_first.get(self.choice).copied(),
                    width,
                );
                titled(&title, sheet)
            }
            Content::Vitals => {
                let vitals = Vitals::of(cluster).with_all_history();
                let lines = vitals.in_full(width, area.height.into());
                titled(&"Vitals", Sheet::of_lines(lines))
            }
            Content::Sources => titled(&"Sources", contents::sources(cluster, width)),
            Content::Help => titled(&"Keys", Sheet::of_lines(keys::help(width))),
        }
    }
}
