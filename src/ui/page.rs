//! What a screen consists of: panes, each with fixed lines over rows that can be selected.

use std::fmt::Display;

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};

use super::widgets::{Emphasis, Line, faint, strong, text_of};
use crate::{
    diagnose::{
        Command, Diagnosis, Evidence, Finding, preflight::Check, timeline::Entry, walkthrough::Step,
    },
    model::{ObjectId, episode::Episode, probe::ProbeTarget, view::Operand},
};

/// Fewer lines than this are not worth showing details in.
const LEAST_DETAILS: usize = 5;

#[derive(Default)]
pub struct Page {
    /// The cursor passes through them in this order.
    pub panes: Vec<Pane>,
    /// Where the selection's details go, if anywhere.
    pub details: Option<Rect>,
    /// Around the details and the evidence.
    pub frame: Option<Border>,
    /// Where its evidence goes, if anywhere.
    pub evidence: Option<Rect>,
    /// The key of the row that is selected until the user moves. If no row has it, the first row is.
    pub start: String,
}

#[derive(Default)]
pub struct Pane {
    pub area: Rect,
    pub border: Border,
    pub title: Line,
    /// At the right end of the top border.
    pub note: Line,
    /// These lines do not scroll.
    pub head: Vec<Line>,
    pub rows: Vec<Row>,
    /// How many more rows there are, too far below the cursor to have been built.
    pub unbuilt: usize,
    /// The first row that is shown.
    pub top: usize,
    pub selected: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub enum Border {
    #[default]
    None,
    Top,
    Box(Emphasis),
}

pub struct Row {
    pub lines: Vec<Line>,
    pub item: Option<Item>,
}

/// What a row stands for. It stays valid from one snapshot to the next.
#[derive(Clone)]
pub enum Item {
    /// A finding, or like ones that are folded into one row.
    Findings(Vec<FindingRef>),
    /// A fix that has outlived its cause, by its key.
    Fix(String),
    Step(Step),
    /// Steps that are folded into one row.
    Steps(Vec<Step>),
    Object(ObjectId),
    Server(ProbeTarget),
    Rollout(&'static Operand),
    Extension(String),
    Entry(Box<Entry>),
    Episode(Box<Episode>),
    Sources,
    Check(Box<Check>),
    /// A key, quotations, and the command that shows more.
    Quotes(String, Vec<Evidence>, Option<Command>),
}

/// A finding, whose index changes when a worse one arrives.
#[derive(Clone)]
pub struct FindingRef {
    key: String,
    index: usize,
}

impl FindingRef {
    pub fn all(diagnosis: &Diagnosis, indices: &[usize]) -> Vec<Self> {
        let one = |&index: &usize| Self {
            key: diagnosis.findings[index].key(),
            index,
        };
        indices.iter().map(one).collect()
    }

    /// `None` once it has cleared.
    pub fn index_in(&self, diagnosis: &Diagnosis) -> Option<usize> {
        let is_it = |finding: &Finding| finding.key() == self.key;
        match diagnosis.findings.get(self.index) {
            Some(finding) if is_it(finding) => Some(self.index),
            _ => diagnosis.findings.iter().position(is_it),
        }
    }
}

impl Item {
    pub fn findings(diagnosis: &Diagnosis, indices: &[usize]) -> Self {
        Self::Findings(FindingRef::all(diagnosis, indices))
    }

    /// By this the cursor stays on its row while the rows around it change.
    pub fn key(&self) -> String {
        match self {
            Self::Findings(all) => all.first().map_or(String::new(), |first| first.key.clone()),
            Self::Fix(key) => format!("fix {key}"),
            Self::Step(step) => step.guide().id.to_owned(),
            Self::Steps(all) => all
                .first()
                .map_or("steps", |first| first.guide().id)
                .to_owned(),
            Self::Object(id) => id.to_string(),
            Self::Server(target) => format!("server {}", target.address().unwrap_or("endpoint")),
            Self::Rollout(operand) => format!("rollout {}", operand.name),
            Self::Extension(group) => group.clone(),
            Self::Entry(entry) => match &entry.object {
                // An event that repeats moves in time, and is still the same event.
                Some(id) if entry.is_event => id.path(),
                _ => format!("{} {} {}", entry.at, entry.subject, entry.text),
            },
            Self::Episode(episode) => format!("incident {} {}", episode.noticed, episode.id),
            Self::Check(check) => format!("check {} {:?}", check.id, check.object),
            Self::Sources => "sources".to_owned(),
            Self::Quotes(key, ..) => key.clone(),
        }
    }
}

impl Row {
    pub fn new(line: Line, item: Item) -> Self {
        Self::of_lines(vec![line], item)
    }

    /// Without an item, it cannot be selected.
    pub fn of_lines(lines: Vec<Line>, item: impl Into<Option<Item>>) -> Self {
        let item = item.into();
        Self { lines, item }
    }

    pub fn fixed(line: Line) -> Self {
        Self::of_lines(vec![line], None)
    }

    pub fn note(text: impl Display) -> Self {
        Self::fixed(vec![faint(text)])
    }

    fn matches(&self, lowercase: &str) -> bool {
        let Some(item) = &self.item else { return false };
        let mut texts = self
            .lines
            .iter()
            .map(|line| text_of(line))
            .chain([item.key()]);
        texts.any(|text| text.to_lowercase().contains(lowercase))
    }
}

pub fn lines_in(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.lines.len()).sum()
}

/// The sections that have rows, with a blank row between each two.
pub fn sections(sections: impl IntoIterator<Item = Vec<Row>>) -> Vec<Row> {
    let sections = sections.into_iter().filter(|rows| !rows.is_empty());
    let blank = || vec![Row::fixed(Line::new())];
    Itertools::intersperse_with(sections, blank).concat()
}

/// Cuts up to `rows` rows off the top of `area`.
pub fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = u16::try_from(rows).unwrap_or(u16::MAX).min(area.height);
    let taken = Rect { height, ..*area };
    area.y += height;
    area.height -= height;
    taken
}

/// Cuts up to `columns` columns off the left of `area`.
pub fn take_left(area: &mut Rect, columns: usize) -> Rect {
    let width = u16::try_from(columns).unwrap_or(u16::MAX).min(area.width);
    let taken = Rect { width, ..*area };
    area.x += width;
    area.width -= width;
    taken
}

impl Border {
    pub const QUIET_BOX: Self = Self::Box(Emphasis::Faint);

    /// Where text goes. The column to its left is kept for the cursor.
    pub fn inside(self, mut area: Rect) -> Rect {
        match self {
            Self::None => area.inner(Margin::new(1, 0)),
            Self::Top => {
                take_top(&mut area, 1);
                area.inner(Margin::new(1, 0))
            }
            Self::Box(_) => area.inner(Margin::new(2, 1)),
        }
    }
}

impl Pane {
    pub fn of_rows(area: Rect, rows: Vec<Row>) -> Self {
        Self {
            area,
            rows,
            ..Self::default()
        }
    }

    pub fn of_lines(area: Rect, head: Vec<Line>) -> Self {
        Self {
            area,
            head,
            ..Self::default()
        }
    }

    pub fn bordered(self, border: Border, title: Line) -> Self {
        Self {
            border,
            title,
            ..self
        }
    }

    pub fn titled(self, title: &str) -> Self {
        self.bordered(Border::Top, vec![strong(title)])
    }

    /// How many lines its rows can take.
    pub fn room(&self) -> usize {
        usize::from(self.border.inside(self.area).height).saturating_sub(self.head.len())
    }

    /// Selects a row, and scrolls from `top` no further than it takes to show it.
    pub fn select(&mut self, row: usize, top: usize) {
        let room = self.room();
        // The row above comes into view too, since it may be a heading.
        let mut top = top.min(row.saturating_sub(1)).max(row.saturating_sub(room));
        while top < row && lines_in(&self.rows[top..=row]) > room {
            top += 1;
        }
        while top > 0 && lines_in(&self.rows[top - 1..]) <= room {
            top -= 1;
        }
        self.top = top;
        self.selected = Some(row);
    }
}

impl Page {
    /// One list, with the selection's details in the room that it leaves.
    pub fn list(mut area: Rect, head: Vec<Line>, rows: Vec<Row>) -> Self {
        let height = usize::from(area.height);
        let needed = (head.len() + lines_in(&rows).max(1)).min(height * 7 / 10);
        let has_details =
            height - needed >= LEAST_DETAILS && rows.iter().any(|row| row.item.is_some());
        let list = take_top(&mut area, if has_details { needed } else { height });
        let mut pane = Pane::of_rows(list, rows);
        pane.head = head;
        Self {
            panes: vec![pane],
            details: has_details.then_some(area),
            ..Self::default()
        }
    }

    pub fn keep_matches(&mut self, filter: &str) {
        let lowercase = filter.to_lowercase();
        for pane in &mut self.panes {
            pane.rows.retain(|row| row.matches(&lowercase));
        }
    }

    /// The pane, the row and the item of all that can be selected.
    pub fn choices(&self) -> impl Iterator<Item = (usize, usize, &Item)> {
        let panes = self.panes.iter().enumerate();
        let shown = panes.filter(|(_, pane)| pane.room() > 0);
        shown.flat_map(|(index, pane)| {
            let rows = pane.rows.iter().enumerate();
            rows.filter_map(move |(at, row)| Some((index, at, row.item.as_ref()?)))
        })
    }

    /// Where `key` is among the choices. Of two rows with one key, the one at `last` is meant.
    pub fn position(&self, key: &str, last: usize) -> Option<usize> {
        let has_the_key = |(.., item): (usize, usize, &Item)| item.key() == key;
        if self.choices().nth(last).is_some_and(has_the_key) {
            return Some(last);
        }
        self.choices().position(has_the_key)
    }
}
