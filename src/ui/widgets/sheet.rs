//! Wrapped prose under labels at the left margin, and the commands in it.

use std::fmt::Display;

use super::{
    Cell, Emphasis, Line, Tone, faint, marked, plain, sentence, spaces, strong, styled, toned, wrap,
};
use crate::{
    diagnose::{Command, Evidence, conclusions::status::Status},
    model::{Span, Time, text},
    report::decision::{Mark, Statement},
};

pub const LABEL_WIDTH: usize = 9;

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
    pub mark: Option<Mark>,
    /// Its number, if it is a step of a fix.
    pub step: Option<usize>,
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
            step: None,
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

    pub fn statements(&mut self, statements: &[Statement<'_>]) {
        for statement in statements {
            let Statement {
                when,
                text,
                why,
                mark,
                ..
            } = statement;
            let is_listed = statements.len() > 1 && when.is_empty() && !text.is_empty();
            let lead = match (statement.step, &statement.letter) {
                (Some((number, tone)), _) => marked(tone, format!("{number} ")),
                (None, Some(letter)) => faint(letter),
                (None, None) => faint(if is_listed { "- " } else { "" }),
            };
            // On a small screen, a step says what it waits for only once its turn has come.
            let is_to_come = statement.step.is_some_and(|(_, tone)| tone == Tone::Quiet);
            let why = if is_to_come && !self.is_airy { "" } else { why };
            let indent = " ".repeat(super::width(std::slice::from_ref(&lead)));
            let warning = mark.filter(|_| !statement.is_folded).map(|mark| {
                let tone = if mark == Mark::Irreversible {
                    Tone::Critical
                } else {
                    Tone::Warning
                };
                toned(tone, format!("[{}]", mark.words()))
            });
            let has_words = !(when.is_empty() && text.is_empty());
            if has_words {
                let pieces = [strong(when), plain(text)]
                    .into_iter()
                    .chain(warning)
                    .chain([faint(why)]);
                let pieces = pieces.filter(|(_, piece)| !piece.is_empty());
                let sentence: Line = pieces
                    .flat_map(|piece| [spaces(1), piece])
                    .skip(1)
                    .collect();
                self.clipped(
                    lead,
                    &sentence,
                    if statement.is_folded { 1 } else { usize::MAX },
                );
            }
            if let Some(command) = statement.command {
                if !statement.is_folded {
                    self.hanging(
                        faint(format!("{indent}$ ")),
                        &[styled(Emphasis::Command, command)],
                    );
                }
                self.commands.push(Offer {
                    // A recording may hold any text as a command, and what is copied must be what is shown.
                    command: text::printable(command).into_owned(),
                    mark: *mark,
                    step: statement.step.map(|(number, _)| number),
                });
            }
            if !has_words && !why.is_empty() {
                self.hanging(spaces(2), &[faint(why)]);
            }
        }
    }
}
