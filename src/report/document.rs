//! Structured prose, free of any output format. Every string in it may come from the cluster.

pub use crate::diagnose::conclusions::status::Tone;
use crate::{
    diagnose::{Command, Evidence},
    model::{Time, text},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document(pub Vec<Block>);

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Title(String),
    Heading(String),
    Text(String),
    /// A line with a status glyph, `depth` levels down a tree.
    Status {
        tone: Tone,
        depth: usize,
        text: String,
    },
    Field(&'static str, String),
    Bullet(String),
    Quote {
        source: String,
        text: String,
    },
    Command(Command),
    Link(&'static str, String),
    Table(Vec<&'static str>, Vec<Vec<String>>),
}

impl Document {
    pub fn push(&mut self, block: Block) {
        self.0.push(block);
    }

    pub fn append(&mut self, other: Document) {
        self.0.extend(other.0);
    }

    pub fn field(&mut self, label: &'static str, value: impl ToString) {
        self.push(Block::Field(label, value.to_string()));
    }

    pub fn status(&mut self, tone: impl Into<Tone>, text: impl ToString) {
        self.push(Block::status(tone, text));
    }

    /// A heading and its blocks, or nothing if there are none.
    pub fn section(&mut self, heading: impl ToString, blocks: impl IntoIterator<Item = Block>) {
        let mut blocks = blocks
            .into_iter()
            .filter(|block| !matches!(block, Block::Table(_, rows) if rows.is_empty()))
            .peekable();
        if blocks.peek().is_some() {
            self.push(Block::Heading(heading.to_string()));
            self.0.extend(blocks);
        }
    }
}

impl Block {
    pub fn status(tone: impl Into<Tone>, text: impl ToString) -> Self {
        Self::nested(0, tone, text)
    }

    pub fn nested(depth: usize, tone: impl Into<Tone>, text: impl ToString) -> Self {
        Self::Status {
            tone: tone.into(),
            depth,
            text: text.to_string(),
        }
    }

    /// For a reader who comes later, to whom an age would mean nothing.
    pub fn dated_quote(evidence: &Evidence, otherwise: Time) -> Self {
        let source = format!(
            "{}, {}",
            evidence.source,
            text::timestamp(evidence.at.unwrap_or(otherwise))
        );
        Self::Quote {
            source,
            text: evidence.text.clone(),
        }
    }

    pub fn quote(evidence: &Evidence, now: Time) -> Self {
        let when = evidence.at.map(|at| {
            format!(
                ", {} ({} ago)",
                at.format("%H:%M:%SZ"),
                text::span(now - at)
            )
        });
        Self::Quote {
            source: format!("{}{}", evidence.source, when.unwrap_or_default()),
            text: evidence.text.clone(),
        }
    }
}
