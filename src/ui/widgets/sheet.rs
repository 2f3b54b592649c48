//! Wrapped prose under labels at the left margin, and the commands in it.

use std::fmt::Display;

use itertools::Itertools;

use super::{
    Cell, Emphasis, Line, Tone, faint, marked, plain, spaces, strong, styled, toned, wrap,
};
use crate::{
    diagnose::{Checklist, Command, Evidence, conclusions::status::Status},
    model::{Span, Time, text},
    report::decision::{self, Mark, Statement},
};

pub const LABEL_WIDTH: usize = 9;

#[derive(Clone, Default)]
pub struct Sheet {
    pub lines: Vec<Line>,
    /// In the order in which they are shown.
    pub commands: Vec<Offer>,
    pub width: usize,
    margin: usize,
    /// It is written with the next line, so a section that stays empty leaves no trace.
    opening: Option<Opening>,
    is_airy: bool,
}

#[derive(Clone)]
enum Opening {
    /// At the left margin, beside the section's lines.
    Label(&'static str),
    /// On a line of its own.
    Heading(&'static str),
    Paragraph,
}

/// A command that can be copied.
#[derive(Clone, PartialEq)]
pub struct Offer {
    pub command: String,
    /// What is said of it, if it changes something.
    pub mark: Option<Mark>,
    /// Its number, if it is a step of a fix.
    pub step: Option<usize>,
}

impl Offer {
    fn of(statement: &Statement<'_>) -> Option<Self> {
        Some(Self {
            // A recording may hold any text as a command, and what is copied must be what is shown.
            command: text::printable(statement.command?).into_owned(),
            mark: statement.mark,
            step: statement.step.map(|(number, _)| number),
        })
    }
}

impl Sheet {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }

    /// Lets `command` be copied, without showing it.
    pub fn copies(&mut self, command: &Command) {
        self.commands.extend(Offer::of(&command.into()));
    }

    /// With a blank line between sections, where there is room for that.
    pub fn airy(mut self, is_airy: bool) -> Self {
        self.is_airy = is_airy;
        self
    }

    pub fn section(&mut self, label: &'static str) -> &mut Self {
        self.open(Opening::Label(label), LABEL_WIDTH)
    }

    pub fn heading(&mut self, heading: &'static str) -> &mut Self {
        self.open(Opening::Heading(heading), 0)
    }

    pub fn paragraph(&mut self) -> &mut Self {
        self.open(Opening::Paragraph, 0)
    }

    fn open(&mut self, opening: Opening, margin: usize) -> &mut Self {
        self.opening = Some(opening);
        self.margin = margin;
        self
    }

    /// Wraps `body`, and hangs it under the end of `lead`.
    pub fn hanging(&mut self, lead: Cell, body: &[Cell]) {
        self.clipped(lead, body, usize::MAX);
    }

    /// Like `hanging`, on at most `most` lines.
    pub fn clipped(&mut self, lead: Cell, body: &[Cell], most: usize) {
        let mut margin = spaces(self.margin);
        if let Some(opening) = self.opening.take() {
            let is_set_apart = self.is_airy || !matches!(opening, Opening::Label(_));
            if is_set_apart && !self.lines.is_empty() {
                self.lines.push(Line::new());
            }
            match opening {
                Opening::Label(label) => margin = strong(format!("{label:<LABEL_WIDTH$}")),
                Opening::Heading(heading) => self.lines.push(vec![strong(heading)]),
                Opening::Paragraph => {}
            }
        }
        let lines = wrap(&[margin, lead], body, self.width);
        self.lines.extend(super::at_most(lines, most, self.width));
    }

    /// Outside any section. What is not wrapped is scrolled sideways.
    pub fn wrap_if(&mut self, wraps: bool, lead: &[Cell], body: &[Cell]) {
        if wraps {
            self.lines.extend(wrap(lead, body, self.width));
        } else {
            self.lines.push([lead, body].concat());
        }
    }

    pub fn line(&mut self, body: &[Cell]) {
        self.hanging(plain(""), body);
    }

    pub fn text(&mut self, text: impl Display) {
        self.line(&[plain(text)]);
    }

    pub fn note(&mut self, text: impl Display) {
        self.line(&[faint(text)]);
    }

    pub fn status(&mut self, status: &Status) {
        self.marked(status.tone, &status.text);
    }

    /// A sentence after its tone's glyph.
    pub fn marked(&mut self, tone: impl Into<Tone>, text: impl Display) {
        self.hanging(marked(tone, ""), &[plain(text)]);
    }

    /// Someone else's words, indented, with their line breaks kept.
    pub fn verbatim(&mut self, text: &str) {
        for line in text.trim_end().lines() {
            self.hanging(spaces(2), &[plain(line)]);
        }
    }

    /// `stale_for` is how long ago the source was last read, if it is stale.
    pub fn quote(&mut self, evidence: &Evidence, now: Time, stale_for: Option<Span>) {
        let mut source = vec![faint(&evidence.source)];
        if let Some(at) = evidence.at {
            source.push(faint(format!(", {} ago", text::span(now - at))));
            if now - at < Span::hours(20) {
                source.push(faint(at.format(" (%H:%M:%SZ)")));
            }
        }
        if let Some(age) = stale_for {
            let note = format!("  stale: last read {} ago", text::span(age));
            source.push(toned(Tone::Unknown, note));
        }
        self.line(&source);
        self.verbatim(&evidence.text);
    }

    pub fn quotes(&mut self, all: &[Evidence], now: Time) {
        for evidence in all {
            self.quote(evidence, now, None);
        }
    }

    pub fn command(&mut self, command: &Command) {
        self.copies(command);
        self.statement(&command.into(), false);
    }

    /// A section of statements, whose commands can be copied.
    pub fn statements(&mut self, label: &'static str, statements: &[Statement<'_>]) {
        let offers = statements.iter().filter_map(Offer::of);
        self.commands.extend(offers);
        self.section(label);
        for statement in statements {
            self.statement(statement, statements.len() > 1);
        }
    }

    /// The step that is due is whole. So that the sheet keeps to `room` lines, the others are folded to one line each,
    /// and then left out, the furthest first. All can still be copied. Returns whether any had to give way.
    pub fn fix(
        &mut self,
        label: &'static str,
        checklist: &Checklist,
        copied: Option<&str>,
        room: usize,
    ) -> bool {
        let mut shown = decision::fix(checklist);
        let mut commands = self.commands.clone();
        commands.extend(shown.iter().filter_map(Offer::of));
        let is_too_long = |shown: &[Statement<'_>]| {
            let mut trial = self.clone();
            trial.statements(label, shown);
            trial.lines.len() > room
        };
        let is_abridged = is_too_long(&shown);

        // Nothing ticks in a capture, so there the step that was copied is due. A step's place is its number.
        let copied = copied.filter(|_| checklist.started.is_none());
        let copied = copied.and_then(|command| checklist.step_with(command));
        let first = copied.unwrap_or(checklist.next()) + 1;
        // A step for a person is never ticked by itself, so it is shown with the command that follows it.
        let is_by_hand = |at: &usize| shown[*at].command.is_none() && shown[*at].why.is_empty();
        let last = first + (first..shown.len()).take_while(is_by_hand).count();
        let mut others = Vec::from_iter((1..shown.len()).filter(|&at| at < first || at > last));
        others.sort_by_key(|&at| first.saturating_sub(at) + at.saturating_sub(last));

        for &at in others.iter().rev() {
            shown[at].is_folded |= is_too_long(&shown);
        }
        while is_too_long(&shown)
            && let Some(furthest) = others.pop()
        {
            shown.retain(|statement| statement.step.is_none_or(|(number, _)| number != furthest));
        }
        self.statements(label, &shown);
        self.commands = commands;
        is_abridged
    }

    fn statement(&mut self, statement: &Statement<'_>, has_others: bool) {
        let Statement {
            when, text, why, ..
        } = statement;
        let is_listed = has_others && when.is_empty() && !text.is_empty();
        let lead = match (statement.step, &statement.letter) {
            (Some((number, tone)), _) => marked(tone, format!("{number} ")),
            (None, Some(letter)) => faint(letter),
            (None, None) => faint(if is_listed { "- " } else { "" }),
        };
        // On a small screen, a step says what it waits for only once its turn has come.
        let is_to_come = statement.step.is_some_and(|(_, tone)| tone == Tone::Quiet);
        let why = if is_to_come && !self.is_airy { "" } else { why };
        let indent = super::width(std::slice::from_ref(&lead));
        let has_words = !(when.is_empty() && text.is_empty());
        if has_words {
            let warning = match statement.mark.filter(|_| !statement.is_folded) {
                Some(mark @ Mark::Irreversible) => {
                    toned(Tone::Critical, format!("[{}]", mark.words()))
                }
                Some(mark) => toned(Tone::Warning, format!("[{}]", mark.words())),
                None => plain(""),
            };
            let mut pieces = vec![strong(when), plain(text), warning, faint(why)];
            pieces.retain(|(_, piece)| !piece.is_empty());
            let sentence = Vec::from_iter(Itertools::intersperse(pieces.into_iter(), spaces(1)));
            let most = if statement.is_folded { 1 } else { usize::MAX };
            self.clipped(lead, &sentence, most);
        }
        if let Some(command) = statement.command.filter(|_| !statement.is_folded) {
            let body = [styled(Emphasis::Command, command)];
            // A long one takes fewer lines if it has the margin too.
            if has_words && command.len() > 2 * self.width {
                self.lines.extend(wrap(&[faint("$ ")], &body, self.width));
            } else {
                self.hanging(faint(format!("{:indent$}$ ", "")), &body);
            }
        }
        if !has_words && !why.is_empty() {
            self.hanging(spaces(2), &[faint(why)]);
        }
    }
}
