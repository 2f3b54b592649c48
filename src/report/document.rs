//! Structured prose, free of any output format. Every string in it may come from the cluster.

pub use crate::diagnose::conclusions::status::Tone;
use crate::{
    diagnose::Evidence,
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
    /// A source, and what it says.
    Quote(String, String),
    /// A command, and what it is for.
    Command(String, &'static str),
    Link(&'static str, String),
    Table(Vec<&'static str>, Vec<Vec<String>>),
}

impl Document {
    pub fn titled(title: String) -> Self {
        Self(vec![Block::Title(title)])
    }

    pub fn push(&mut self, block: Block) {
        self.0.push(block);
    }

    pub fn field(&mut self, label: &'static str, value: impl ToString) {
        self.push(Block::Field(label, value.to_string()));
    }

    pub fn status(&mut self, tone: impl Into<Tone>, text: impl ToString) {
        self.push(Block::status(tone, text));
    }

    /// A heading and its blocks, or nothing if there are none.
    pub fn section(&mut self, heading: impl ToString, blocks: impl IntoIterator<Item = Block>) {
        let is_empty = |block: &Block| matches!(block, Block::Table(_, rows) if rows.is_empty());
        let mut blocks = blocks
            .into_iter()
            .filter(|block| !is_empty(block))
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
        let (tone, text) = (tone.into(), text.to_string());
        Self::Status { tone, depth, text }
    }

    /// For a reader who comes later, to whom an age would mean nothing.
    pub fn dated_quote(evidence: &Evidence, otherwise: Time) -> Self {
        let at = text::timestamp(evidence.at.unwrap_or(otherwise));
        Self::Quote(format!("{}, {at}", evidence.source), evidence.text.clone())
    }

    pub fn quote(evidence: &Evidence, now: Time) -> Self {
        let mut source = evidence.source.clone();
        if let Some(at) = evidence.at {
            source += &format!(", {} ({} ago)", text::time_of_day(at), text::span(now - at));
        }
        Self::Quote(source, evidence.text.clone())
    }
}
