//! Splits a response into its items as the bytes arrive, so that no list is ever held whole.

use crate::source::brackets::Scanner;

/// Twice what etcd stores in one value by default, as JSON.
pub const MAX_ITEM_BYTES: usize = 8 << 20;
const MAX_ENVELOPE_BYTES: usize = 64 << 10;

/// Takes a JSON list apart into its `items` and the envelope around them.
#[derive(Default)]
pub struct ListSplitter {
    depth: u32,
    scanner: Scanner,
    in_items: bool,
    item: Vec<u8>,
    envelope: Vec<u8>,
}

impl ListSplitter {
    /// An item that is too long is handed over cut, so that it fails to parse like any other bad one.
    pub fn push(&mut self, chunk: &[u8], mut take: impl FnMut(&[u8])) {
        let mut unread = 0;
        // Where the bytes begin that belong to the current item, or else to the envelope.
        let mut start = 0;
        while let Some(at) = self.scanner.next_bracket(chunk, unread) {
            unread = at + 1;
            match (chunk[at], self.depth) {
                (b'[', 1) => {
                    self.keep(&chunk[start..=at]);
                    self.in_items = self.envelope_ends_with(b"\"items\":[");
                    self.depth = 2;
                    start = at + 1;
                }
                (b'{', 2) if self.in_items => {
                    self.depth = 3;
                    start = at;
                }
                (b'}', 3) if self.in_items => {
                    if self.item.is_empty() {
                        take(&chunk[start..=at]);
                    } else {
                        self.keep(&chunk[start..=at]);
                        take(&self.item);
                        self.item.clear();
                    }
                    self.depth = 2;
                }
                (b']', 2) if self.in_items => {
                    self.in_items = false;
                    self.depth = 1;
                    start = at;
                }
                (b'{' | b'[', _) => self.depth = self.depth.saturating_add(1),
                _ => self.depth = self.depth.saturating_sub(1),
            }
        }
        if !self.in_items || self.depth > 2 {
            self.keep(&chunk[start..]);
        }
    }

    /// White space aside.
    fn envelope_ends_with(&self, ending: &[u8]) -> bool {
        let written = self.envelope.iter().filter(|c| !c.is_ascii_whitespace());
        written.rev().take(ending.len()).eq(ending.iter().rev())
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.in_items {
            append(&mut self.item, bytes, MAX_ITEM_BYTES);
        } else {
            append(&mut self.envelope, bytes, MAX_ENVELOPE_BYTES);
        }
    }

    /// The list's metadata. `None` if it was cut off, or was no list.
    pub fn finish(self) -> Option<serde_json::Value> {
        let mut envelope: serde_json::Value = serde_json::from_slice(&self.envelope).ok()?;
        envelope.get("items")?;
        Some(envelope.get_mut("metadata")?.take())
    }
}

/// Splits a stream into lines of bounded length.
pub struct JsonLines {
    partial: Vec<u8>,
    longest: usize,
}

impl JsonLines {
    pub fn new(longest: usize) -> Self {
        let partial = Vec::new();
        Self { partial, longest }
    }

    pub fn push(&mut self, mut chunk: &[u8], mut take: impl FnMut(&[u8])) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if !self.partial.is_empty() {
                append(&mut self.partial, &chunk[..end], self.longest);
                take(&std::mem::take(&mut self.partial));
            } else if end > 0 {
                take(&chunk[..end.min(self.longest)]);
            }
            chunk = &chunk[end + 1..];
        }
        append(&mut self.partial, chunk, self.longest);
    }
}

fn append(buffer: &mut Vec<u8>, bytes: &[u8], most: usize) {
    buffer.extend_from_slice(&bytes[..bytes.len().min(most.saturating_sub(buffer.len()))]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_chunking_gives_the_same_items(
            texts in prop::collection::vec(r#"[{}\[\]"\\a,:]{0,9}"#, 0..5),
            size in 1..40_usize,
            pretty: bool,
        ) {
            let items: Vec<_> = texts.iter().map(|text| json!({"a": text, "items": [{"b": [text]}]})).collect();
            let list = json!({"columns": [{"x": 1}], "items": items, "metadata": {"resourceVersion": "7"}});
            let bytes = if pretty { format!("{list:#}") } else { list.to_string() };
            let (mut splitter, mut found) = (ListSplitter::default(), Vec::<Value>::new());
            for chunk in bytes.as_bytes().chunks(size) {
                splitter.push(chunk, |item| found.push(serde_json::from_slice(item).unwrap()));
            }
            prop_assert_eq!(found, items);
            prop_assert_eq!(&splitter.finish().unwrap(), &list["metadata"]);
        }
    }

    #[test]
    fn a_cut_off_list_is_not_complete() {
        let mut splitter = ListSplitter::default();
        splitter.push(br#"{"metadata":{},"items":[{"a":1},"#, |_| {});
        assert_eq!(splitter.finish(), None);
    }

    #[test]
    fn a_line_without_end_stays_bounded() {
        let mut lines = JsonLines::new(10);
        for _ in 0..1000 {
            lines.push(b"0123456", |_| panic!("no line has ended"));
        }
        let mut seen = Vec::new();
        lines.push(b"\nnext\n", |line| seen.push(line.len()));
        assert_eq!(seen, [10, 4]);
    }
}
