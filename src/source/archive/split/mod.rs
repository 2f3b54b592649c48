//! Cuts text into documents, list items and dumped logs, without parsing it and without holding it.
//!
//! One rule decides: a line that starts with a bracket opens JSON, one that starts with a key or a dash opens YAML,
//! and any other line between documents is prose, such as a prompt, which is passed over.

mod anchors;
mod json;
mod line;
mod yaml;

use std::io::{self, Read};

use memchr::memmem;

use super::problem::Problem;
use crate::source::tail::Tail;

pub use line::{TextLine, unquoted};

const LOG_START: &[u8] = b"==== START logs for container ";
const LOG_END: &[u8] = b"==== END logs for container ";
/// Text is read in chunks of this size, and a longer line is handled in parts.
const CHUNK_BYTES: u64 = 64 << 10;
/// A document is given up after it has gone on for this many times the size of the largest object.
const ENDLESS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Syntax {
    #[default]
    Json,
    Yaml,
}

/// The text of one document or list item.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Text {
    pub syntax: Syntax,
    /// Where it starts in its file, counted from 1.
    pub line: usize,
    /// The earlier items of its YAML list that define the anchors that it uses.
    pub anchors: String,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Text {
    pub fn new(syntax: Syntax, line: usize) -> Self {
        Self {
            syntax,
            line,
            ..Self::default()
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Fragment {
    Document(Text),
    /// With the fields that the list has stated so far.
    ListStart(Text),
    Item(Text),
    /// With all of the list's fields but its items.
    ListEnd(Text),
    Log(DumpedLog),
    Lost(Problem),
}

#[derive(Clone, Copy)]
pub struct MaxSizes {
    pub object_bytes: usize,
    pub log_bytes: usize,
}

/// Hands over every part of `text`, which is UTF-8. After an error, all that came before it has been handed over.
pub fn split(
    mut text: impl Read,
    limits: MaxSizes,
    take: &mut dyn FnMut(Fragment),
) -> io::Result<()> {
    let mut splitter = Splitter {
        state: State::Between,
        is_line_start: true,
        output: Output {
            take,
            limits,
            line: 1,
            bytes_since_part: 0,
        },
    };
    let mut buffer = Vec::new();
    loop {
        let read = text.by_ref().take(CHUNK_BYTES).read_to_end(&mut buffer);
        let is_last = !matches!(read, Ok(count) if count as u64 == CHUNK_BYTES);
        undo_pasting(&mut buffer);
        let whole_lines = match memchr::memrchr(b'\n', &buffer) {
            Some(newline) if !is_last => newline + 1,
            _ => buffer.len(),
        };
        splitter.read_lines(&buffer[..whole_lines]);
        buffer.drain(..whole_lines);
        if is_last {
            splitter.finish();
            return read.map(drop);
        }
        if splitter.output.bytes_since_part > ENDLESS * limits.object_bytes {
            splitter.output.lose(Problem::Endless);
            return Ok(());
        }
    }
}

/// Text from a web page or a chat has no-break spaces, and joined files have byte-order marks between them.
fn undo_pasting(buffer: &mut Vec<u8>) {
    if !buffer.is_ascii() {
        replace(buffer, "\u{a0}", " ");
        replace(buffer, "\u{feff}", "");
    }
    if !buffer.contains(&b'\n') {
        replace(buffer, "\r", "\n");
    }
}

pub fn replace(bytes: &mut Vec<u8>, old: &str, new: &str) {
    let mut replaced = Vec::new();
    let mut copied = 0;
    for found in memmem::find_iter(bytes, old) {
        replaced.extend_from_slice(&bytes[copied..found]);
        replaced.extend_from_slice(new.as_bytes());
        copied = found + old.len();
    }
    if copied > 0 {
        replaced.extend_from_slice(&bytes[copied..]);
        *bytes = replaced;
    }
}

struct Splitter<'a> {
    state: State,
    is_line_start: bool,
    output: Output<'a>,
}

enum State {
    Between,
    /// Until the end of the line.
    Prose,
    Json(json::JsonReader),
    Yaml(yaml::YamlReader),
    Log(DumpedLog),
}

impl Splitter<'_> {
    fn read_lines(&mut self, mut lines: &[u8]) {
        while !lines.is_empty() {
            let end = memchr::memchr(b'\n', lines).map_or(lines.len(), |newline| newline + 1);
            let (line, rest) = lines.split_at(end);
            self.read_line(line);
            lines = rest;
        }
    }

    /// `bytes` is a line, or a part of a long one.
    fn read_line(&mut self, bytes: &[u8]) {
        self.output.bytes_since_part += bytes.len();
        let mut unread = bytes;
        while !unread.is_empty() {
            let starts_line = self.is_line_start && unread.len() == bytes.len();
            unread = self.step(unread, starts_line);
        }
        self.is_line_start = bytes.ends_with(b"\n");
        if self.is_line_start {
            self.output.line += 1;
            if matches!(self.state, State::Prose) {
                self.state = State::Between;
            }
        }
    }

    /// Returns what is left of `bytes` for the next state.
    fn step<'b>(&mut self, bytes: &'b [u8], starts_line: bool) -> &'b [u8] {
        let after_its_end = match &mut self.state {
            State::Between => return self.open(bytes),
            State::Prose => None,
            State::Json(document) => document.read(bytes, starts_line, &mut self.output),
            State::Yaml(document) => document.read(bytes, starts_line, &mut self.output),
            State::Log(log) => log.read(bytes, &mut self.output),
        };
        if after_its_end.is_some() {
            self.state = State::Between;
        }
        after_its_end.unwrap_or_default()
    }

    fn open<'b>(&mut self, bytes: &'b [u8]) -> &'b [u8] {
        let line = TextLine::new(bytes);
        if let Some(rest) = line.after_document_marker() {
            return rest.trim_ascii_start();
        }
        if let Some(title) = line.content.strip_prefix(LOG_START) {
            self.state = State::Log(DumpedLog::new(title));
            return &[];
        }
        if line.is_blank() {
            return &[];
        }
        self.state = if line.opens_json() {
            State::Json(json::JsonReader::new(line.indent, self.output.line))
        } else if line.is_dash() || line.key().is_some() {
            State::Yaml(yaml::YamlReader::new(&line, self.output.line))
        } else {
            State::Prose
        };
        bytes
    }

    fn finish(&mut self) {
        match &mut self.state {
            State::Between | State::Prose => {}
            State::Json(document) => document.cut_off(&mut self.output),
            State::Yaml(document) => document.end(&mut self.output),
            State::Log(log) => {
                log.end(&mut self.output);
                self.output.lose(Problem::CutOff);
            }
        }
    }
}

struct Output<'a> {
    take: &'a mut dyn FnMut(Fragment),
    limits: MaxSizes,
    line: usize,
    bytes_since_part: usize,
}

impl Output<'_> {
    /// A text stops growing once it is too large.
    fn append(&self, text: &mut Text, bytes: &[u8]) {
        if text.bytes.len() <= self.limits.object_bytes {
            text.bytes.extend_from_slice(bytes);
        }
    }

    fn send(&mut self, part: Fragment) {
        self.bytes_since_part = 0;
        match part {
            Fragment::Document(text) | Fragment::Item(text)
                if text.bytes.len() > self.limits.object_bytes =>
            {
                self.lose(Problem::TooLarge { line: text.line });
            }
            part => (self.take)(part),
        }
    }

    fn lose(&mut self, problem: Problem) {
        (self.take)(Fragment::Lost(problem));
    }
}

/// A log that `cluster-info dump` prints between its lists.
#[derive(Debug, Default, PartialEq)]
pub struct DumpedLog {
    /// `CONTAINER of pod NAMESPACE/NAME`.
    pub title: String,
    pub tail: Tail,
}

impl DumpedLog {
    fn new(title: &[u8]) -> Self {
        let title = String::from_utf8_lossy(title);
        Self {
            title: title.trim_end().trim_end_matches(" ====").to_owned(),
            tail: Tail::default(),
        }
    }

    fn read<'b>(&mut self, bytes: &'b [u8], output: &mut Output<'_>) -> Option<&'b [u8]> {
        output.bytes_since_part = 0;
        // A log need not end with a newline, so the mark may be anywhere in a line.
        let mark = memchr::memchr_iter(b'=', bytes).find(|at| bytes[*at..].starts_with(LOG_END));
        let logged = &bytes[..mark.unwrap_or(bytes.len())];
        self.tail.bytes.extend_from_slice(logged);
        if mark.is_some() {
            self.end(output);
            return Some(&[]);
        }
        if self.tail.bytes.len() > 2 * output.limits.log_bytes {
            self.tail.shorten(output.limits.log_bytes);
        }
        None
    }

    fn end(&mut self, output: &mut Output<'_>) {
        self.tail.shorten(output.limits.log_bytes);
        output.send(Fragment::Log(std::mem::take(self)));
    }
}

#[cfg(test)]
mod tests;
