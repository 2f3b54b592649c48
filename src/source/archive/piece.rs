//! The unit of work that the reading thread hands to the parsing threads.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::split::Text;
use crate::model::{Kind, log::LogId};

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
    Log(LogTail),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LogTail {
    pub id: LogId,
    /// Its start was cut away, most likely within a line.
    pub is_shortened: bool,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectType {
    pub api_version: String,
    pub kind: String,
}

impl ObjectType {
    pub fn of(kind: &Kind) -> Option<Self> {
        let api = kind.api()?;
        Some(Self {
            api_version: api.api_version.clone(),
            kind: kind.name().to_owned(),
        })
    }

    /// The type of the items of a list such as `PodList`. A plain `List` names none.
    pub fn of_items(list: &serde_json::Value) -> Option<Self> {
        match list["kind"].as_str()?.strip_suffix("List")? {
            "" => None,
            kind => Some(Self {
                api_version: list["apiVersion"].as_str()?.to_owned(),
                kind: kind.to_owned(),
            }),
        }
    }

    pub fn to_kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }
}

impl Piece {
    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Payload::Object { text, .. } => &text.bytes,
            Payload::Log(log) => &log.bytes,
        }
    }

    /// Writes a line of JSON, then the bytes as they are, which spares escaping them.
    pub fn write_to(&self, writer: &mut impl Write) -> io::Result<()> {
        let mut line = serde_json::to_vec(&(self, self.bytes().len()))?;
        line.push(b'\n');
        writer.write_all(&line)?;
        writer.write_all(self.bytes())
    }

    /// `None` at the end.
    pub fn read_from(reader: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut line = Vec::new();
        if reader.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let (mut piece, length): (Self, usize) = serde_json::from_slice(&line)?;
        let bytes = match &mut piece.content {
            Payload::Object { text, .. } => &mut text.bytes,
            Payload::Log(log) => &mut log.bytes,
        };
        bytes.resize(length, 0);
        reader.read_exact(bytes)?;
        Ok(Some(piece))
    }
}
