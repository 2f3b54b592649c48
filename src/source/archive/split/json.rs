//! Finds the end of a JSON value, and of each item of its list, by counting brackets. YAML's flow style passes too.

use super::{
    Fragment, LOG_START, Output, Syntax, Text,
    line::{self, TextLine},
};
use crate::source::{archive::problem::Problem, brackets::Scanner};

#[derive(Default)]
pub struct JsonReader {
    indent: usize,
    /// All that is not an item.
    text: Text,
    /// The brackets that are open, the innermost last.
    open: Vec<u8>,
    scanner: Scanner,
    list: List,
    item: Option<Text>,
    /// Of the line on which the item starts.
    item_indent: usize,
    line_indent: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum List {
    #[default]
    NotSeen,
    /// This many brackets are open between its items.
    Open(usize),
    Closed,
}

impl JsonReader {
    pub fn new(indent: usize, line: usize) -> Self {
        Self {
            indent,
            text: Text::new(Syntax::Json, line),
            line_indent: indent,
            ..Self::default()
        }
    }

    /// Returns the rest of `bytes` if the document ends within them.
    pub fn read<'b>(
        &mut self,
        bytes: &'b [u8],
        starts_line: bool,
        output: &mut Output<'_>,
    ) -> Option<&'b [u8]> {
        let mut at = 0;
        if starts_line && !self.open.is_empty() {
            let line = TextLine::new(bytes);
            if self.start_line(&line, output) {
                return Some(bytes);
            }
            at = if line.is_blank() {
                bytes.len()
            } else {
                line.indent
            };
        }
        let mut stored = 0;
        while let Some(bracket) = self.scanner.next_bracket(bytes, at) {
            at = bracket + 1;
            self.store(&bytes[stored..bracket], output);
            stored = at;
            match bytes[bracket] {
                opening @ (b'{' | b'[') => self.open_bracket(opening, output),
                closing => self.close_bracket(closing, output),
            }
            if self.open.is_empty() {
                self.end(output);
                return Some(bytes[at..].strip_prefix(b",").unwrap_or(&bytes[at..]));
            }
        }
        self.store(&bytes[stored..], output);
        None
    }

    /// Recovers from a lost quotation mark or bracket. Returns whether the whole document is over.
    fn start_line(&mut self, line: &TextLine<'_>, output: &mut Output<'_>) -> bool {
        self.line_indent = line.indent;
        self.scanner.leave_string();
        // No valid JSON has an object in the place of a key.
        let is_misplaced = line.content.starts_with(b"{")
            && self.open.last() == Some(&b'{')
            && self.scanner.last != b':';
        let is_of_another = line.content.starts_with(LOG_START)
            || line.after_document_marker().is_some()
            || (is_misplaced && line.indent <= self.indent);
        if let (List::Open(depth), Some(_)) = (self.list, &self.item)
            && is_misplaced
            && line.indent == self.item_indent
        {
            self.open.truncate(depth);
            self.end_item(output);
        } else if is_of_another {
            self.cut_off(output);
            return true;
        }
        false
    }

    /// What stands between two items is dropped.
    fn store(&mut self, bytes: &[u8], output: &Output<'_>) {
        match (&mut self.item, self.list) {
            (Some(item), _) => output.append(item, bytes),
            (None, List::Open(_)) => {}
            (None, _) => output.append(&mut self.text, bytes),
        }
    }

    fn open_bracket(&mut self, bracket: u8, output: &mut Output<'_>) {
        let starts_list = bracket == b'[' && self.list == List::NotSeen && self.expects_items();
        if bracket == b'{' && self.item.is_none() && matches!(self.list, List::Open(_)) {
            self.list = List::Open(self.open.len());
            self.item = Some(Text::new(Syntax::Json, output.line));
            self.item_indent = self.line_indent;
        }
        self.store(&[bracket], output);
        self.open.push(bracket);
        if starts_list {
            let mut so_far = self.text.clone();
            let closing = if self.open.len() == 1 { "]" } else { "]}" };
            so_far.bytes.extend_from_slice(closing.as_bytes());
            output.send(Fragment::ListStart(so_far));
            self.list = List::Open(self.open.len());
        }
    }

    /// Whether the next value is the whole document, or that of its key `items`.
    fn expects_items(&self) -> bool {
        if self.open.len() != 1 {
            return self.open.is_empty();
        }
        let Some(key) = self.text.bytes.trim_ascii_end().strip_suffix(b":") else {
            return false;
        };
        let is_before_a_key = |byte: &u8| matches!(byte, b',' | b'{' | b'\n');
        let key = key.rsplit(is_before_a_key).next().unwrap_or_default();
        line::unquoted(key.trim_ascii()) == b"items"
    }

    fn close_bracket(&mut self, bracket: u8, output: &mut Output<'_>) {
        let List::Open(depth) = self.list else {
            self.store(&[bracket], output);
            self.open.pop();
            return;
        };
        if self.item.is_some() {
            self.store(&[bracket], output);
            self.open.pop();
            if self.open.len() <= depth {
                self.end_item(output);
            }
        } else if bracket == b']' {
            self.open.pop();
            if self.open.iter().all(|open| *open != b'[') {
                self.list = List::Closed;
                self.store(&[bracket], output);
            }
        }
    }

    fn end_item(&mut self, output: &mut Output<'_>) {
        if let Some(item) = self.item.take() {
            output.send(Fragment::Item(item));
        }
    }

    fn end(&mut self, output: &mut Output<'_>) {
        let text = std::mem::take(&mut self.text);
        output.send(match self.list {
            List::NotSeen => Fragment::Document(text),
            List::Open(_) | List::Closed => Fragment::ListEnd(text),
        });
    }

    /// A document that is no list goes to the parser, whose error says where it stops.
    pub fn cut_off(&mut self, output: &mut Output<'_>) {
        self.end(output);
        if self.list != List::NotSeen {
            output.lose(Problem::CutOff);
        }
    }
}
