//! Turns the API's protobuf into the JSON that the server would have sent.
//!
//! Only CRDs and Nodes are listed so. They are nearly all schemas and images, which take a server five times as long to
//! write as JSON, and which protobuf lets us pass over unread.

mod messages;
#[cfg(test)]
mod tests;

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, SecondsFormat};
use serde_json::{Map, Value, json};

use self::messages::{Message, Type};
use super::items::MAX_ITEM_BYTES;
use crate::model::{Kind, MAX_VALUES};

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";

/// Kubernetes' messages have fields of these two wire types only.
#[derive(Clone, Copy)]
enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// Takes a field and its number off `bytes`. `None` if it has not all arrived, or is no field.
fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let mut rest = *bytes;
    let key = take_number(&mut rest)?;
    let number = take_number(&mut rest)?;
    let field = match key & 0b111 {
        0 => Field::Number(number),
        2 => Field::Bytes(rest.split_off(..usize::try_from(number).ok()?)?),
        _ => return None,
    };
    *bytes = rest;
    Some((key >> 3, field))
}

fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    leb128::read::unsigned(bytes).ok()
}

fn find_field(mut message: &[u8], wanted: u64) -> Option<Field<'_>> {
    let mut fields = std::iter::from_fn(|| take_field(&mut message));
    fields.find_map(|(number, field)| (number == wanted).then_some(field))
}

/// Takes what stands before a response's message: the magic, its kind, and its length, which is returned.
fn take_envelope(bytes: &mut &[u8]) -> Option<usize> {
    let mut rest = bytes.strip_prefix(MAGIC)?;
    let _kind = take_field(&mut rest)?;
    let _key = take_number(&mut rest)?;
    let length = take_number(&mut rest)?.try_into().ok()?;
    *bytes = rest;
    Some(length)
}

/// The body of a response that is a refusal.
pub fn status(mut body: &[u8]) -> Option<Value> {
    let length = take_envelope(&mut body)?;
    Converter::default().message(messages::STATUS, body.get(..length)?)
}

#[derive(Default)]
struct Converter {
    values: usize,
}

impl Converter {
    fn message(&mut self, message: Message, mut bytes: &[u8]) -> Option<Value> {
        let mut fields = Map::new();
        while !bytes.is_empty() {
            let (number, field) = take_field(&mut bytes)?;
            if let Some(&(_, name, kind)) = message.iter().find(|known| known.0 == number) {
                let so_far = fields.remove(name).unwrap_or_default();
                let value = self.value(kind, field, so_far)?;
                // Protobuf has every field that is no pointer, and JSON leaves out those that are not set.
                if !value.is_null() && value != "" {
                    fields.insert(name.to_owned(), value);
                }
            }
        }
        Some(fields.into())
    }

    /// A list or a map comes one entry at a time, which is added to those `so_far`.
    fn value(&mut self, kind: Type, field: Field<'_>, mut so_far: Value) -> Option<Value> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return None;
        }
        Some(match (kind, field) {
            (Type::Text, Field::Bytes(text)) => String::from_utf8_lossy(text).into(),
            (Type::Base64, Field::Bytes(bytes)) => BASE64_STANDARD.encode(bytes).into(),
            (Type::Int | Type::Switch, Field::Number(0)) | (Type::Time, Field::Bytes([])) => {
                Value::Null
            }
            (Type::Int, Field::Number(number)) => number.cast_signed().into(),
            (Type::Bool | Type::Switch, Field::Number(number)) => (number != 0).into(),
            (Type::Time, Field::Bytes(time)) => {
                let seconds = self.inner(time, 1, Type::Int)?.as_i64().unwrap_or_default();
                let time = DateTime::from_timestamp(seconds, 0)?;
                time.to_rfc3339_opts(SecondsFormat::Secs, true).into()
            }
            (Type::Quantity, Field::Bytes(quantity)) => self.inner(quantity, 1, Type::Text)?,
            (Type::FieldSet, Field::Bytes(set)) => {
                let json = self.inner(set, 1, Type::Text)?;
                crate::model::Shape::Keys.parse(json.as_str()?.as_bytes())?
            }
            (Type::Nested(message), Field::Bytes(bytes)) => self.message(message, bytes)?,
            (Type::List(kind), item) => {
                let item = self.value(*kind, item, Value::Null)?;
                match &mut so_far {
                    Value::Array(items) => items.push(item),
                    none => *none = json!([item]),
                }
                so_far
            }
            (Type::Map(kind), Field::Bytes(entry)) => {
                let key = self.inner(entry, 1, Type::Text)?;
                so_far[key.as_str()?] = self.inner(entry, 2, *kind)?;
                so_far
            }
            _ => return None,
        })
    }

    fn inner(&mut self, message: &[u8], number: u64, kind: Type) -> Option<Value> {
        self.value(kind, find_field(message, number)?, Value::Null)
    }
}

/// Takes a list apart as its bytes arrive.
pub struct MessageSplitter {
    item: Message,
    waiting: Vec<u8>,
    /// How many bytes of the list are still to be read, once its envelope has been.
    left: Option<usize>,
    metadata: Option<Value>,
}

impl MessageSplitter {
    /// `None` for a kind that is listed as JSON.
    pub fn of(kind: &Kind) -> Option<Self> {
        let item = match kind {
            Kind::Crd => messages::CRD,
            Kind::Node => messages::NODE,
            _ => return None,
        };
        Some(Self {
            item,
            waiting: Vec::new(),
            left: None,
            metadata: None,
        })
    }

    /// Hands over each object, or `None` for one that cannot be read.
    pub fn push(&mut self, chunk: &[u8], mut take: impl FnMut(Option<Value>)) {
        // No field is that long, so the list will count as cut off.
        if self.waiting.len() > MAX_ITEM_BYTES {
            return;
        }
        self.waiting.extend_from_slice(chunk);
        let mut rest = self.waiting.as_slice();
        self.left = self.left.or_else(|| take_envelope(&mut rest));
        let Some(left) = &mut self.left else {
            return;
        };
        let arrived = &rest[..rest.len().min(*left)];
        let mut unread = arrived;
        while let Some((number, Field::Bytes(bytes))) = take_field(&mut unread) {
            let mut converter = Converter::default();
            match number {
                1 => self.metadata = converter.message(messages::LIST_METADATA, bytes),
                _ => take(converter.message(self.item, bytes)),
            }
        }
        let read = arrived.len() - unread.len();
        *left -= read;
        self.waiting.drain(..self.waiting.len() - rest.len() + read);
    }

    /// The list's metadata. `None` if it was cut off.
    pub fn finish(self) -> Option<Value> {
        self.metadata.filter(|_| self.left == Some(0))
    }
}
