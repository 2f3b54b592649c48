//! A document as Markdown that no text in it can break out of.

use std::fmt::Write;

use super::document::{Block, Document, Tone};
use crate::model::text::printable;

pub fn render(document: &Document) -> String {
    let mut out = String::new();
    let is_item = |block: &Block| {
        !matches!(
            block,
            Block::Title(_) | Block::Heading(_) | Block::Text(_) | Block::Table(..)
        )
    };
    for (at, block) in document.0.iter().enumerate() {
        if at > 0 && !(is_item(block) && is_item(&document.0[at - 1])) {
            out.push('\n');
        }
        let _ = match block {
            Block::Title(title) => writeln!(out, "# {}", escape(title)),
            // Within a heading, "1." starts no list.
            Block::Heading(heading) => match heading.split_once(". ") {
                Some((number, rest)) if number.parse::<u8>().is_ok() => {
                    writeln!(out, "## {number}. {}", escape(rest))
                }
                _ => writeln!(out, "## {}", escape(heading)),
            },
            Block::Text(text) => writeln!(out, "{}", escape(text)),
            Block::Status { tone, depth, text } => {
                let indent = "  ".repeat(*depth);
                match tone {
                    Tone::Quiet => writeln!(out, "{indent}- {}", escape(text)),
                    _ => writeln!(out, "{indent}- {} {}", tone.glyph(), escape(text)),
                }
            }
            Block::Field(label, value) => writeln!(out, "- **{label}:** {}", escape(value)),
            Block::Bullet(text) => writeln!(out, "- {}", escape(text)),
            Block::Quote { source, text } => writeln!(out, "- {}: {}", escape(source), code(text)),
            Block::Command(next) if next.why.is_empty() => {
                writeln!(out, "- {}", code(&next.command))
            }
            Block::Command(next) => writeln!(out, "- {} {}", code(&next.command), escape(next.why)),
            Block::Link(label, url) => {
                writeln!(
                    out,
                    "- **{label}:** <{}>",
                    printable(url).replace(['<', '>', ' '], "")
                )
            }
            Block::Table(header, rows) => {
                let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
                let rows = rows
                    .iter()
                    .map(|cells| row(cells.iter().map(|cell| escape(cell)).collect()));
                let head = row(header.iter().map(ToString::to_string).collect())
                    + &row(vec!["---".to_owned(); header.len()]);
                write!(out, "{head}{}", rows.collect::<String>())
            }
        };
    }
    out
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
    let padding = if fence.len() > 1 || line.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{padding}{line}{padding}{fence}")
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
            Block::Quote {
                source: text.into(),
                text: text.into(),
            },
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
