//! A document as Markdown that no text in it can break out of.

use itertools::Itertools;

use super::document::{Block, Document, Tone};
use crate::model::text::printable;

pub fn render(document: &Document) -> String {
    let mut out = String::new();
    let mut is_in_a_list = false;
    for markdown in document.0.iter().map(block) {
        // No other block starts with a bare dash, since `escape` hides it.
        let is_an_item = markdown.trim_start().starts_with("- ");
        if !(out.is_empty() || (is_in_a_list && is_an_item)) {
            out.push('\n');
        }
        is_in_a_list = is_an_item;
        out += &markdown;
        out.push('\n');
    }
    out
}

fn block(block: &Block) -> String {
    match block {
        Block::Title(title) => format!("# {}", escape(title)),
        // Within a heading, "1." starts no list.
        Block::Heading(heading) => match heading.split_once(". ") {
            Some((number, rest)) if number.parse::<u8>().is_ok() => {
                format!("## {number}. {}", escape(rest))
            }
            _ => format!("## {}", escape(heading)),
        },
        Block::Text(text) => escape(text),
        Block::Status { tone, depth, text } => {
            let indent = "  ".repeat(*depth);
            match tone {
                Tone::Quiet => format!("{indent}- {}", escape(text)),
                _ => format!("{indent}- {} {}", tone.glyph(), escape(text)),
            }
        }
        Block::Field(label, value) => format!("- **{label}:** {}", escape(value)),
        Block::Bullet(text) => format!("- {}", escape(text)),
        Block::Quote(source, text) => format!("- {}: {}", escape(source), code(text)),
        Block::Command(command, "") => format!("- {}", code(command)),
        Block::Command(command, why) => format!("- {} {}", code(command), escape(why)),
        Block::Link(label, url) => {
            let url = printable(url).replace(['<', '>', ' '], "");
            format!("- **{label}:** <{url}>")
        }
        Block::Table(header, rows) => {
            let head = [header.join(" | "), vec!["---"; header.len()].join(" | ")];
            let rows = rows
                .iter()
                .map(|row| row.iter().map(|cell| escape(cell)).join(" | "));
            head.into_iter()
                .chain(rows)
                .map(|row| format!("| {row} |"))
                .join("\n")
        }
    }
}

/// Also keeps a chat from turning cluster text into a link or a mention.
pub fn escape(text: &str) -> String {
    let line = printable(text);
    let line = line.trim();
    let digits = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let mut escaped = String::new();
    for (at, c) in line.char_indices() {
        let starts_a_block = at == digits
            && matches!((digits, c), (0, '-' | '+' | '=' | '#') | (1.., '.' | ')'))
            && !line[at + 1..].starts_with(char::is_alphanumeric);
        if starts_a_block || "\\`*_[]<>|~&@".contains(c) || line[at..].starts_with("://") {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn code(text: &str) -> String {
    let line = printable(text);
    let fence = "`".repeat(line.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    if fence.len() > 1 || line.is_empty() {
        return format!("{fence} {line} {fence}");
    }
    format!("`{line}`")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    fn structure(text: &str) -> Vec<String> {
        let blocks = [
            Block::Text(text.into()),
            Block::Bullet(text.into()),
            Block::Quote(text.into(), text.into()),
            Block::Table(vec!["a"], vec![vec![text.into()]]),
        ];
        let markdown = render(&Document(blocks.into()));
        let events = Parser::new_ext(
            &markdown,
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
        );
        events
            .filter(|event| !matches!(event, Event::Text(_)))
            .map(|event| {
                if let Event::Code(_) = event {
                    "code".into()
                } else {
                    format!("{event:?}")
                }
            })
            .collect()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_text_changes_the_structure(
            text in "(#|-|1\\.|>|```|\\+|===)? ?([`*_|<>\\[\\]()!#~ \n\\\\-]|<b>|http://a){0,12}x"
        ) {
            prop_assert_eq!(structure(&text), structure("plain"));
        }
    }
}
