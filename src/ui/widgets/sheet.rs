//! Wrapped prose under labels at the left margin, and the commands in it.

use std::fmt::Display;

use super::{
    Cell, Emphasis, Line, Tone, faint, plain, sentence, spaces, strong, styled, toned, wrap,
};
use crate::{
    diagnose::{Command, Evidence, conclusions::status::Status},
    model::{Span, Time, text},
    report::decision::Statement,
};

const LABEL_WIDTH: usize = 9;

#[derive(Default)]
pub struct Sheet {
    pub lines: Vec<Line>,
    /// In the order in which they are shown.
    pub commands: Vec<Offer>,
    width: usize,
    margin: usize,
    /// It is written with the next line, so a section that stays empty leaves no trace.
    opening: Option<Opening>,
    is_airy: bool,
}

enum Opening {
    /// At the left margin, beside the section's lines.
    Label(&'static str),
    /// On a line of its own.
    Heading(&'static str),
    Paragraph,
}

/// A command that can be copied.
#[derive(Clone)]
pub struct Offer {
    pub command: String,
    /// What is said of it, if it changes something.
    pub mark: Option<&'static str>,
}

impl Sheet {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }

    pub fn of_lines(lines: Vec<Line>) -> Self {
        Self {
            lines,
            ..Self::default()
        }
    }

    /// Lets `command` be copied, without showing it.
    pub fn copies(mut self, command: Command) -> Self {
        self.commands.push(Offer {
            command: command.command,
            mark: None,
        });
        self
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
        let line = sentence(status);
        self.hanging(line[0].clone(), &line[1..]);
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

    pub fn command(&mut self, command: &Command) {
        self.statements(&[command.into()]);
    }

    /// Those that depend on what the engineer sees are numbered.
    pub fn statements(&mut self, statements: &[Statement<'_>]) {
        for (number, statement) in (1..).zip(statements) {
            let Statement { text, mark, .. } = statement;
            let (lead, when) = match statement.when {
                Some(when) => (format!("{number} "), format!("{when}: ")),
                None if statements.len() > 1 => ("- ".to_owned(), String::new()),
                None => Default::default(),
            };
            let indent = if when.is_empty() { 0 } else { 2 };
            if !text.is_empty() {
                let warning = mark.map(|mark| format!(" [{mark}]")).unwrap_or_default();
                let sentence = [strong(when), plain(text), toned(Tone::Warning, warning)];
                self.hanging(faint(lead), &sentence);
            }
            if let Some(command) = statement.command.map(str::to_owned) {
                let prompt = faint(format!("{:indent$}$ ", ""));
                self.hanging(prompt, &[styled(Emphasis::Command, &command)]);
                self.commands.push(Offer {
                    command,
                    mark: *mark,
                });
            }
            if !statement.why.is_empty() {
                self.hanging(spaces(2), &[faint(statement.why)]);
            }
        }
    }
}
