//! Styled text: making it, measuring it, cutting it and wrapping it.

use std::fmt::Display;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use super::document::Tone;
use crate::{diagnose::conclusions::status::Status, model::text};

const COLUMN_GAP: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Emphasis {
    Plain,
    Strong,
    Faint,
    Command,
    Tone(Tone),
}

/// A piece of a line, in one style.
pub type Cell = (Emphasis, String);

/// Pieces of text that are safe to print.
pub type Line = Vec<Cell>;

/// Control characters are spelt out here, so that a cell's width is what it will take on screen.
pub fn styled(emphasis: Emphasis, text: impl Display) -> Cell {
    (emphasis, text::printable(&text.to_string()).into_owned())
}

pub fn plain(text: impl Display) -> Cell {
    styled(Emphasis::Plain, text)
}

pub fn strong(text: impl Display) -> Cell {
    styled(Emphasis::Strong, text)
}

pub fn faint(text: impl Display) -> Cell {
    styled(Emphasis::Faint, text)
}

pub fn toned(tone: impl Into<Tone>, text: impl Display) -> Cell {
    styled(Emphasis::Tone(tone.into()), text)
}

pub fn spaces(count: usize) -> Cell {
    plain(" ".repeat(count))
}

/// A glyph and a word, as well as a colour.
pub fn marked(tone: impl Into<Tone>, word: impl Display) -> Cell {
    let tone = tone.into();
    toned(tone, format!("{} {word}", tone.glyph()))
}

pub fn badge(status: &Status) -> Cell {
    marked(status.tone, &status.text)
}

/// For a status that is a whole sentence: only its glyph is coloured.
pub fn sentence(status: &Status) -> Line {
    vec![marked(status.tone, ""), plain(&status.text)]
}

pub fn width(line: &[Cell]) -> usize {
    line.iter().map(|(_, text)| text.width()).sum()
}

pub fn text_of(line: &[Cell]) -> String {
    line.iter().map(|(_, text)| text.as_str()).collect()
}

/// The characters that lie wholly within the columns from `start` up to `end`.
pub fn columns(line: &[Cell], start: usize, end: usize) -> Line {
    let mut column = 0;
    let mut kept = Line::new();
    for (emphasis, text) in line {
        let mut piece = String::new();
        for character in text.chars() {
            let next = column + character.width().unwrap_or(0);
            if column >= start && next <= end {
                piece.push(character);
            }
            column = next;
        }
        kept.push((*emphasis, piece));
    }
    kept
}

/// Ends with an ellipsis if anything but spaces had to go.
pub fn cut(line: &[Cell], room: usize) -> Line {
    if text_of(line).trim_end().width() <= room {
        return columns(line, 0, room);
    }
    let mut kept = columns(line, 0, room.saturating_sub(1));
    kept.push(plain("…"));
    kept
}

/// Cut or padded to exactly `room` columns.
pub fn fit(line: &[Cell], room: usize) -> Line {
    let mut fitted = cut(line, room);
    fitted.push(spaces(room.saturating_sub(width(&fitted))));
    fitted
}

/// `left` and `right` at either end of `room` columns. `right` goes if both do not fit.
pub fn spread(left: &[Cell], right: &[Cell], room: usize) -> Line {
    if width(left) + width(right) >= room {
        return fit(left, room);
    }
    [fit(left, room - width(right)), right.to_vec()].concat()
}

/// As many of `items` as fit on one line, in order.
pub fn joined(items: impl IntoIterator<Item = Line>, gap: usize, room: usize) -> Line {
    let mut line = Line::new();
    for item in items {
        if width(&line) + width(&item) <= room {
            line.extend(item);
            line.push(spaces(gap));
        }
    }
    line
}

/// Blocks of lines next to each other, each `room` columns wide.
pub fn side_by_side(blocks: &[Vec<Line>], room: usize, gap: usize) -> Vec<Line> {
    let height = blocks.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines = vec![Line::new(); height];
    for block in blocks {
        for (at, line) in lines.iter_mut().enumerate() {
            line.extend(fit(block.get(at).map_or(&[], Vec::as_slice), room));
            line.push(spaces(gap));
        }
    }
    lines
}

/// Pads each cell to the widest of its column. A column without any text takes no room.
pub fn align(mut rows: Vec<&mut Line>) {
    let columns = rows.iter().map(|row| row.len()).max().unwrap_or(0);
    let widest = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column..=column));
        cells.map(width).max()
    };
    let widths: Vec<_> = (0..columns).filter_map(widest).collect();
    for row in &mut rows {
        let cells = row.drain(..).zip(&widths).filter(|(_, room)| **room > 0);
        let padded = cells.flat_map(|(cell, room)| {
            let padding = spaces(room + COLUMN_GAP - cell.1.width());
            [cell, padding]
        });
        **row = padded.collect();
    }
}

/// Breaks `body` at spaces. The first line starts with `lead`, and the others hang under its end.
pub fn wrap(lead: &[Cell], body: &[Cell], room: usize) -> Vec<Line> {
    let indent = width(lead);
    let whole = text_of(body);
    let options = textwrap::Options::new(room.saturating_sub(indent).max(8))
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    let mut lines = Vec::new();
    let mut offset = 0;
    for row in textwrap::wrap(&whole, options) {
        let start = offset + whole[offset..].find(&*row).unwrap_or(0);
        offset = start + row.len();
        let mut line = if lines.is_empty() {
            lead.to_vec()
        } else {
            vec![spaces(indent)]
        };
        line.extend(bytes(body, start, offset));
        lines.push(line);
    }
    lines
}

/// The part of `line` between two offsets into its text.
fn bytes(line: &[Cell], start: usize, end: usize) -> Line {
    let mut kept = Line::new();
    let mut offset = 0;
    for (emphasis, text) in line {
        let range = start.saturating_sub(offset)..end.saturating_sub(offset).min(text.len());
        if let Some(piece) = text.get(range) {
            kept.push((*emphasis, piece.to_owned()));
        }
        offset += text.len();
    }
    kept
}

/// The first `most` lines, with an ellipsis if there were more.
pub fn at_most(mut lines: Vec<Line>, most: usize, room: usize) -> Vec<Line> {
    if lines.len() > most {
        lines.truncate(most);
        if let Some(last) = lines.last_mut() {
            *last = columns(last, 0, room.saturating_sub(1));
            last.push(plain("…"));
        }
    }
    lines
}

/// A node's name without its domain. An address stays whole.
pub fn short_name(name: &str) -> &str {
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        return name;
    }
    name.split('.').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn wrapping_loses_nothing_but_spaces(
            first in "[a-c 漢é]{0,60}",
            second in "[x-z ]{0,60}",
            room in 12..50_usize,
        ) {
            let lines = wrap(&[spaces(2)], &[plain(&first), faint(&second)], room);
            let shown: String = lines.iter().map(|line| text_of(line)).collect();
            prop_assert_eq!(shown.replace(' ', ""), format!("{first}{second}").replace(' ', ""));
            prop_assert!(lines.iter().all(|line| text_of(line).trim_end().width() <= room));
        }
    }
}
