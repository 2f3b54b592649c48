//! Lays a document out in lines of a given width, for standard output.

use super::{
    document::{Block, Document, Tone},
    line::{self, Cell, Emphasis, Line, align, faint, marked, plain, spaces, styled, wrap},
};

/// Commands, links and tables are not wrapped, so that they can be pasted.
fn layout(block: &Block, width: usize) -> Vec<Line> {
    use Emphasis::{Command, Faint, Plain, Strong};
    let wrapped = |lead: Cell, emphasis, text: &str| {
        let indent = spaces(line::width(std::slice::from_ref(&lead)));
        let leads = std::iter::once(lead).chain(std::iter::repeat(indent));
        let paragraphs = text.trim_end().split('\n').zip(leads);
        paragraphs
            .flat_map(|(text, lead)| wrap(&[lead], &[styled(emphasis, text)], width))
            .collect()
    };
    match block {
        Block::Title(title) | Block::Heading(title) => wrapped(spaces(0), Strong, title),
        Block::Text(text) => wrapped(spaces(0), Plain, text),
        Block::Status { tone, depth, text } => {
            let mut lead = marked(*tone, "");
            lead.1.insert_str(0, &"  ".repeat((*depth).min(6)));
            wrapped(lead, Plain, text)
        }
        Block::Field(label, value) => wrapped(faint(format!("{label}: ")), Plain, value),
        Block::Link(label, url) => vec![vec![faint(format!("{label}: ")), plain(url)]],
        Block::Bullet(text) => wrapped(faint("- "), Plain, text),
        Block::Quote(source, text) => [
            wrapped(spaces(0), Faint, source),
            wrapped(spaces(2), Plain, text),
        ]
        .concat(),
        Block::Command(command, why) => {
            let mut lines = vec![vec![faint("$ "), styled(Command, command)]];
            if !why.is_empty() {
                lines.extend(wrapped(spaces(2), Faint, why));
            }
            lines
        }
        Block::Table(header, rows) => {
            let mut lines: Vec<Line> = vec![header.iter().map(faint).collect()];
            lines.extend(rows.iter().map(|row| row.iter().map(plain).collect()));
            align(lines.iter_mut().collect());
            lines
        }
    }
}

#[derive(Clone, Copy)]
pub struct Look {
    pub width: usize,
    pub color: bool,
    pub ascii: bool,
}

pub fn render(document: &Document, look: Look) -> String {
    let piece = |(emphasis, mut text): Cell| {
        if look.ascii {
            text = text.chars().map(to_ascii).collect();
        }
        let code = match emphasis {
            _ if !look.color || text.trim().is_empty() => return text,
            Emphasis::Plain => return text,
            Emphasis::Strong => "1",
            Emphasis::Faint | Emphasis::Tone(Tone::Quiet) => "2",
            Emphasis::Command => "94",
            Emphasis::Tone(Tone::Note) => "36",
            Emphasis::Tone(Tone::Good) => "32",
            Emphasis::Tone(Tone::Warning) => "33",
            Emphasis::Tone(Tone::Critical) => "1;31",
            Emphasis::Tone(Tone::Unknown) => "35",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    };
    let mut out = String::new();
    for block in &document.0 {
        if !out.is_empty() && matches!(block, Block::Heading(_) | Block::Title(_)) {
            out.push('\n');
        }
        for line in layout(block, look.width) {
            out += line.into_iter().map(piece).collect::<String>().trim_end();
            out.push('\n');
        }
    }
    out
}

/// One cell for one cell, so that nothing moves.
pub fn to_ascii(c: char) -> char {
    match c {
        _ if c.is_ascii() => c,
        '✔' | '╭' | '╮' | '╰' | '╯' | '├' => '+',
        '✖' | '×' => 'x',
        '▲' => '!',
        '●' => '*',
        '·' | '░' | '▁' | '▂' => '.',
        '─' | '▃' | '▄' | '━' => '-',
        '▅' | '▆' => '=',
        '▇' | '█' => '#',
        '│' | '┃' => '|',
        '└' => '`',
        '→' | '▶' => '>',
        '←' | '◀' => '<',
        '↑' => '^',
        '↓' => 'v',
        '…' => '~',
        _ => '?',
    }
}
