//! The unit of work that the reading thread hands to the parsing threads.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::split::Text;
use crate::{
    model::{Kind, log::LogId},
    source::tail::Tail,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Piece {
    pub file: Arc<str>,
    pub content: Payload,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Payload {
    Object {
        text: Text,
        /// What its list or its path says that it is, in case it does not say so itself.
        implied: Option<Arc<ObjectType>>,
    },
    Log(LogId, Tail),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectType {
    pub api_version: String,
    pub kind: String,
}

impl ObjectType {
    pub fn of(kind: &Kind) -> Option<Self> {
        let api_version = kind.api()?.api_version.clone();
        let kind = kind.name().to_owned();
        Some(Self { api_version, kind })
    }

    /// The type of the items of a list such as `PodList`. A plain `List` names none.
    pub fn of_items(list: &serde_json::Value) -> Option<Self> {
        let kind = list["kind"].as_str()?.strip_suffix("List")?.to_owned();
        let api_version = list["apiVersion"].as_str()?.to_owned();
        (!kind.is_empty()).then_some(Self { api_version, kind })
    }

    pub fn to_kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }
}

impl Piece {
    pub fn new(file: &Arc<str>, content: Payload) -> Self {
        let file = file.clone();
        Self { file, content }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Payload::Object { text, .. } => &text.bytes,
            Payload::Log(_, tail) => &tail.bytes,
        }
    }

    /// Writes a line of JSON, then the bytes as they are, which spares escaping them.
    pub fn write_to(&self, writer: &mut impl Write) -> io::Result<()> {
        let mut line = serde_json::to_vec(&(self, self.bytes().len()))?;
        line.push(b'\n');
        writer.write_all(&line)?;
        writer.write_all(self.bytes())
    }

    pub fn read_from(reader: &mut impl BufRead) -> io::Result<Self> {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let (mut piece, length): (Self, usize) = serde_json::from_slice(&line)?;
        let bytes = match &mut piece.content {
            Payload::Object { text, .. } => &mut text.bytes,
            Payload::Log(_, tail) => &mut tail.bytes,
        };
        bytes.resize(length, 0);
        reader.read_exact(bytes)?;
        Ok(piece)
    }
}
