//! The full-screen reader: details, evidence, YAML, logs, a revision's diff, the vitals, the sources and the help.

mod contents;
mod log;

use itertools::Itertools;
use ratatui::layout::Rect;

use super::{
    details::{self, Details, Extent},
    draw::View,
    keys::{self, Intent},
    page::{Border, Item, Pane, take_top},
    screens::Scene,
    widgets::{Line, Sheet, columns, faint, strong, text_of, vitals::Vitals},
};
use crate::{
    diagnose::revisions::revisions,
    model::{ObjectId, log::LogId, view::Operand},
};

const FRAME: Border = Border::QUIET_BOX;
const SIDEWAYS_STEP: isize = 20;

#[derive(Default)]
pub enum Content {
    /// All there is to say of an item, its evidence too.
    Details(Item),
    Evidence(Item),
    Objects(Vec<ObjectId>),
    Logs(Vec<LogId>),
    Revisions(&'static Operand),
    Vitals,
    Sources,
    #[default]
    Help,
}

/// How logs and YAML are shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style {
    pub wraps: bool,
    pub errors_only: bool,
    pub is_raw: bool,
}

#[derive(Default)]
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
    pub sheet: Sheet,
    choices: usize,
    height: usize,
}

impl Viewer {
    pub fn new(content: Content) -> Self {
        let mut viewer = Self {
            content,
            choices: 1,
            ..Self::default()
        };
        viewer.style.wraps = true;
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
        self.is_prose() || self.can_unwrap() || matches!(self.content, Content::Revisions(_))
    }

    pub fn log(&self) -> Option<&LogId> {
        match &self.content {
            Content::Logs(logs) => logs.get(self.choice),
            _ => None,
        }
    }

    /// Returns what to tell the user, if anything.
    pub fn update(&mut self, intent: Intent) -> Option<String> {
        let shown = (self.choice, self.style);
        let is_a_log = self.log().is_some();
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
            }
            Intent::ToggleWrap if self.can_unwrap() => self.style.wraps = !self.style.wraps,
            Intent::ToggleErrorsOnly if is_a_log => {
                self.style.errors_only = !self.style.errors_only
            }
            Intent::ToggleRaw if is_a_log => self.style.is_raw = !self.style.is_raw,
            _ => {}
        }
        if shown != (self.choice, self.style) {
            self.rewind();
        }
        None
    }

    /// A log is read from its end, and anything else from its start.
    fn rewind(&mut self) {
        self.top = if self.log().is_some() { usize::MAX } else { 0 };
        self.left = 0;
    }

    fn last_top(&self) -> usize {
        self.sheet.lines.len().saturating_sub(self.height)
    }

    fn scroll(&mut self, by: isize) {
        let top = self.top.min(self.last_top()).saturating_add_signed(by);
        self.top = top.min(self.last_top());
    }

    fn matches(&self, line: &Line) -> bool {
        !self.search.is_empty()
            && text_of(line)
                .to_lowercase()
                .contains(&self.search.to_lowercase())
    }

    /// Goes to the next match, the previous one, or with 0 the first from here. Returns whether there is any.
    pub fn find(&mut self, by: isize) -> bool {
        let lines = self.sheet.lines.iter();
        let found: Vec<_> = lines.positions(|line| self.matches(line)).collect();
        let next = match by {
            ..0 => found.iter().rfind(|&&at| at < self.top).or(found.last()),
            0 => found.iter().find_or_last(|&&at| at >= self.top),
            1.. => found.iter().find_or_first(|&&at| at > self.top),
        };
        self.top = next.copied().unwrap_or(self.top);
        next.is_some()
    }

    pub fn lay_out(&mut self, scene: &Scene<'_, '_>, view: &mut View) {
        let mut inside = FRAME.inside(scene.area);
        let mut title = self.fill(scene, inside);
        self.height = usize::from(inside.height).max(1);
        if self.has_choices() {
            title.push(faint(format!(" ({} of {})", self.choice + 1, self.choices)));
        }
        let mut pane = Pane::of_lines(scene.area, Vec::new()).bordered(FRAME, title);
        let top = self.top.min(self.last_top());
        for line in self.sheet.lines.iter().skip(top).take(self.height) {
            let place = take_top(&mut inside, 1);
            view.highlights.extend(self.matches(line).then_some(place));
            pane.head.push(columns(line, self.left, usize::MAX));
        }
        let (last, all) = (top + self.height, self.sheet.lines.len());
        if all > self.height {
            pane.note = vec![faint(format!("{}-{last} of {all}", top + 1))];
        }
        view.panes.push(pane);
    }

    /// Writes the sheet, and returns its title.
    fn fill(&mut self, scene: &Scene<'_, '_>, area: Rect) -> Line {
        let (cluster, width) = (scene.cluster, usize::from(area.width));
        let sheet = &mut self.sheet;
        *sheet = Sheet::new(width);
        let title = match &self.content {
            Content::Details(item) => {
                let details = Details::of(scene, item, area, Extent::Whole);
                let evidence = details::evidence(scene, item, area, Extent::Whole).lines;
                *sheet = details.sheet;
                if !evidence.is_empty() {
                    sheet.lines.extend([Line::new(), vec![strong("Evidence")]]);
                    sheet.lines.extend(evidence);
                }
                return details.title;
            }
            Content::Evidence(item) => {
                *sheet = Details::of(scene, item, area, Extent::Brief).sheet;
                sheet.lines = details::evidence(scene, item, area, Extent::Brief).lines;
                "Evidence".to_owned()
            }
            Content::Objects(ids) => {
                self.choices = ids.len();
                contents::yaml(sheet, cluster, &ids[self.choice], self.style);
                ids[self.choice].to_string()
            }
            Content::Logs(logs) => {
                self.choices = logs.len();
                let id = &logs[self.choice];
                log::write(sheet, cluster, id, self.style);
                let run = if id.previous { ", previous run" } else { "" };
                format!("{} [{}]{run}", id.pod, id.container)
            }
            Content::Revisions(operand) => {
                let all = revisions(cluster, operand);
                self.choices = all.len().saturating_sub(1).max(1);
                let chosen = all.into_iter().nth_back(self.choice);
                contents::revision(sheet, cluster, operand, chosen)
            }
            Content::Vitals => {
                let vitals = Vitals::of(cluster).with_all_history();
                sheet.lines = vitals.in_full(width, area.height.into());
                "Vitals".to_owned()
            }
            Content::Sources => {
                contents::sources(sheet, cluster);
                "Sources".to_owned()
            }
            Content::Help => {
                sheet.lines = keys::help(width);
                "Keys".to_owned()
            }
        };
        vec![strong(title)]
    }
}
