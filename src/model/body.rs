//! An object's JSON, and what every diagnosis asks of every Node and CRD, which is read from it only once.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use kube::core::ApiResource;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, value::RawValue};

use super::{Kind, Time};

#[derive(Clone, Default, Deserialize)]
#[serde(from = "Value")]
pub struct Body {
    json: OnceLock<Value>,
    /// The JSON as text, which takes a tenth of the memory. It is parsed when it is first read.
    packed: Option<Box<RawValue>>,
    /// A custom resource as it came, secrets and all. It is never shown, and no file has a place for it.
    pub withheld: Option<Arc<Value>>,
    pub node: OnceLock<NodeFacts>,
    pub crd: OnceLock<Box<CrdFacts>>,
}

#[derive(Clone, Copy)]
pub struct NodeFacts {
    pub is_master: bool,
    pub is_quiet: bool,
    pub last_transition: Option<Time>,
}

#[derive(Clone)]
pub struct CrdFacts {
    pub kind: Kind,
    pub api: Option<ApiResource>,
    pub created: Option<Time>,
    pub uid_and_version: Option<(String, String)>,
    pub is_established: bool,
    pub has_status: bool,
    pub is_quiet: bool,
    pub installed_in: Vec<String>,
}

impl Body {
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| self.unpack())
    }

    /// What was derived from the JSON is forgotten.
    pub fn json_mut(&mut self) -> Option<&mut Value> {
        let json = self.json.take().unwrap_or_else(|| self.unpack());
        *self = Self {
            withheld: self.withheld.take(),
            ..json.into()
        };
        self.json.get_mut()
    }

    pub fn pack(&mut self) {
        if let Ok(packed) = serde_json::value::to_raw_value(self.json()) {
            self.packed = Some(packed);
            self.json.take();
        }
    }

    fn unpack(&self) -> Value {
        let parse = |packed: &RawValue| serde_json::from_str(packed.get()).ok();
        self.packed.as_deref().and_then(parse).unwrap_or_default()
    }

    /// Roughly the bytes of memory that it takes.
    pub fn size(&self) -> usize {
        let packed = self.packed.as_ref().map_or(0, |packed| packed.get().len());
        size_of::<Self>() + packed + self.json.get().map_or(0, heap_size)
    }
}

impl From<Value> for Body {
    fn from(json: Value) -> Self {
        Self {
            json: json.into(),
            ..Self::default()
        }
    }
}

impl Serialize for Body {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.packed {
            Some(packed) => packed.serialize(serializer),
            None => self.json().serialize(serializer),
        }
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json() && self.withheld == other.withheld
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json().fmt(f)
    }
}

fn heap_size(value: &Value) -> usize {
    /// A map allocates room for this many entries at a time.
    const ENTRIES_PER_NODE: usize = 11;
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => {
            size_of_val(items.as_slice()) + items.iter().map(heap_size).sum::<usize>()
        }
        Value::Object(fields) => {
            let slots = fields.len().next_multiple_of(ENTRIES_PER_NODE);
            let contents = fields
                .iter()
                .map(|(key, field)| key.len() + heap_size(field));
            slots * size_of::<(String, Value)>() + contents.sum::<usize>()
        }
        _ => 0,
    }
}
