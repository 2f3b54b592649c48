//! Finds the end of a YAML document, and of each item of its list, by indentation alone.

use super::{
    Fragment, LOG_START, Output, Syntax, Text,
    anchors::Anchors,
    line::{self, TextLine},
};
use crate::source::archive::problem::Problem;

/// A document has each of these once, so a second one starts the next document, as after `>>`.
const SINGLE_KEYS: [&[u8]; 4] = [b"apiVersion", b"kind", b"metadata", b"items"];
/// Lines of prose beyond this many bytes are not kept.
const MAX_STRAY_BYTES: usize = 4096;

#[derive(Default)]
pub struct YamlReader {
    /// The indentation of its keys.
    margin: usize,
    /// All that is not an item.
    text: Text,
    /// The `apiVersion` and `kind` lines, which are all that matters of a list's own fields.
    type_lines: Text,
    keys: Vec<&'static [u8]>,
    /// It has no keys, only items.
    is_sequence: bool,
    /// The last key was `items`, with nothing after it on its line.
    expects_items: bool,
    /// The indentation of the items' dashes, once there has been one.
    dash_indent: Option<usize>,
    item: Option<Text>,
    anchors: Anchors,
    /// Lines at the margin that are no YAML. They are prose, unless the object goes on after them.
    stray: Vec<u8>,
}

impl YamlReader {
    pub fn new(first: &TextLine<'_>, line: usize) -> Self {
        Self {
            margin: first.indent,
            text: Text::new(Syntax::Yaml, line),
            type_lines: Text::new(Syntax::Yaml, line),
            is_sequence: first.is_dash(),
            expects_items: first.is_dash(),
            ..Self::default()
        }
    }

    /// Returns `bytes` if the document ended before them.
    pub fn read<'b>(
        &mut self,
        bytes: &'b [u8],
        starts_line: bool,
        output: &mut Output<'_>,
    ) -> Option<&'b [u8]> {
        let line = TextLine::new(bytes);
        let is_first = self.text.bytes.is_empty() && self.dash_indent.is_none();
        if !(starts_line || is_first) || line.is_blank() {
            if self.stray.is_empty() {
                self.append(bytes, output);
            }
        } else if self.is_next_item(&line) {
            self.start_item(&line, bytes, output);
        } else if line.indent > self.margin || matches!(line.content, [b'}' | b']', ..]) {
            self.go_on(bytes, output);
        } else if !is_first && self.ends_before(&line) {
            self.end(output);
            return Some(bytes);
        } else if let Some((key, value)) = line.key() {
            self.read_key(key, value, bytes, output);
        } else if line.is_dash() {
            self.go_on(bytes, output);
        } else {
            self.set_aside(bytes);
        }
        None
    }

    fn is_next_item(&self, line: &TextLine<'_>) -> bool {
        let is_in_place = match self.dash_indent {
            Some(indent) => line.indent == indent,
            None => self.expects_items && line.indent >= self.margin,
        };
        is_in_place && line.is_dash()
    }

    /// For a line that is not indented past the margin.
    fn ends_before(&self, line: &TextLine<'_>) -> bool {
        let follows_prose = !self.stray.is_empty() && self.has_key(b"kind");
        let is_of_another = line.indent < self.margin || follows_prose;
        match line.key() {
            Some((key, _)) => is_of_another || self.is_sequence || self.has_key(key),
            None if line.is_dash() => is_of_another,
            None => {
                line.opens_json()
                    || line.after_document_marker().is_some()
                    || line.content.starts_with(LOG_START)
            }
        }
    }

    fn has_key(&self, key: &[u8]) -> bool {
        self.keys.contains(&key)
    }

    fn read_key(&mut self, key: &[u8], value: &[u8], bytes: &[u8], output: &mut Output<'_>) {
        let single_key = SINGLE_KEYS.into_iter().find(|single| *single == key);
        if single_key.is_none() && self.item.is_some() {
            // Among a list's items, this is a line that has lost its indentation.
            self.set_aside(bytes);
            return;
        }
        self.end_item(output);
        self.stray.clear();
        self.keys.extend(single_key);
        self.expects_items = key == b"items" && line::is_blank(value);
        if matches!(key, b"apiVersion" | b"kind") {
            output.append(&mut self.type_lines, bytes);
        }
        output.append(&mut self.text, bytes);
    }

    fn set_aside(&mut self, bytes: &[u8]) {
        let room = MAX_STRAY_BYTES.saturating_sub(self.stray.len());
        self.stray.extend(bytes.iter().take(room));
    }

    /// Stray lines are put back, for the parser to judge.
    fn go_on(&mut self, bytes: &[u8], output: &Output<'_>) {
        if !self.stray.is_empty() {
            let stray = std::mem::take(&mut self.stray);
            self.append(&stray, output);
        }
        self.expects_items = false;
        self.append(bytes, output);
    }

    fn append(&mut self, bytes: &[u8], output: &Output<'_>) {
        output.append(self.item.as_mut().unwrap_or(&mut self.text), bytes);
    }

    fn start_item(&mut self, line: &TextLine<'_>, bytes: &[u8], output: &mut Output<'_>) {
        self.end_item(output);
        if self.dash_indent.is_none() {
            self.dash_indent = Some(line.indent);
            output.send(Fragment::ListStart(self.type_lines.clone()));
        }
        self.stray.clear();
        self.item = Some(Text::new(Syntax::Yaml, output.line));
        self.append(bytes, output);
    }

    fn end_item(&mut self, output: &mut Output<'_>) {
        if let Some(mut item) = self.item.take() {
            self.anchors.share(&mut item);
            output.send(Fragment::Item(item));
        }
    }

    pub fn end(&mut self, output: &mut Output<'_>) {
        self.end_item(output);
        if self.dash_indent.is_some() {
            output.send(Fragment::ListEnd(self.type_lines.clone()));
        } else {
            output.send(Fragment::Document(std::mem::take(&mut self.text)));
        }
        // kubectl sorts the keys, so a list's kind comes after its items.
        if self.has_key(b"apiVersion") && self.has_key(b"items") && !self.has_key(b"kind") {
            output.lose(Problem::ListCutOff);
        }
    }
}
