//! Parses an object's JSON without building the bulky parts that pruning would drop.

use std::{borrow::Cow, fmt};

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};

use super::{Kind, health};

/// How much of a value is kept. The shape of an array is that of each of its items.
#[derive(Clone, Copy)]
pub enum Shape {
    Whole,
    Nothing,
    /// An object's keys, each with an empty object.
    Keys,
    /// These fields whole, and no others.
    Only(&'static [&'static str]),
    /// These fields have shapes of their own, and the others are whole.
    Fields(&'static [(&'static str, Shape)]),
}

/// Of what a manager has written, pruning asks only whether it is the spec or the status.
const METADATA: Shape =
    Shape::Fields(&[("managedFields", Shape::Fields(&[("fieldsV1", Shape::Keys)]))]);
const ANY_OBJECT: Shape = Shape::Fields(&[("metadata", METADATA)]);
const NODE: Shape = Shape::Fields(&[
    ("metadata", METADATA),
    ("status", Shape::Fields(&[("images", Shape::Nothing)])),
]);

/// Enough of a custom resource to tell its health by the conventions.
pub const FOR_HEALTH: Shape = Shape::Fields(&[
    ("metadata", METADATA),
    ("spec", Shape::Only(health::SPEC_FIELDS)),
]);

/// A key that is copied only if it is kept.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// In one object. The largest CRDs have a fifth as many.
pub const MAX_VALUES: usize = 250_000;

/// A value takes up to a hundred times the memory of its text.
pub fn has_too_many_values(json: &[u8]) -> bool {
    if json.len() <= MAX_VALUES {
        return false;
    }
    let mut values = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_in_string = !is_in_string,
            b',' | b'{' | b'[' if !is_in_string => values += 1,
            _ => {}
        }
    }
    values > MAX_VALUES
}

impl Shape {
    /// All that pruning keeps of this kind.
    pub fn of(kind: &Kind) -> Self {
        if *kind == Kind::Node {
            NODE
        } else {
            ANY_OBJECT
        }
    }

    pub fn parse(self, bytes: &[u8]) -> Option<Value> {
        if has_too_many_values(bytes) {
            return None;
        }
        // Checking the text once is quicker than checking each string in it.
        let mut parser = serde_json::Deserializer::from_str(str::from_utf8(bytes).ok()?);
        let value = self.deserialize(&mut parser).ok()?;
        parser.end().ok()?;
        Some(value)
    }

    fn of_field(self, key: &str) -> Self {
        match self {
            Self::Only(kept) if kept.contains(&key) => Self::Whole,
            Self::Only(_) => Self::Nothing,
            Self::Fields(fields) => {
                let own = fields.iter().find(|(name, _)| *name == key);
                own.map_or(Self::Whole, |(_, shape)| *shape)
            }
            _ => self,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Shape {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        match self {
            Self::Whole => Value::deserialize(parser),
            _ => parser.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Shape {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(Key(key)) = map.next_key()? {
            match self.of_field(&key) {
                Self::Nothing => {
                    map.next_value::<IgnoredAny>()?;
                }
                Self::Keys if matches!(self, Self::Keys) => {
                    map.next_value::<IgnoredAny>()?;
                    fields.insert(key.into_owned(), Map::new().into());
                }
                shape => {
                    fields.insert(key.into_owned(), map.next_value_seed(shape)?);
                }
            }
        }
        Ok(fields.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }
}
