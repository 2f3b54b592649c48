//! The fields that a recording stores in another shape than they have here, for `#[serde(with)]`.

/// A map whose key is no string, as a list of pairs.
pub mod pairs {
    use imbl::OrdMap;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(
        map: &OrdMap<impl Serialize + Ord, impl Serialize>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(map)
    }

    pub fn deserialize<'de, D, K, V>(stored: D) -> Result<OrdMap<K, V>, D::Error>
    where
        D: Deserializer<'de>,
        K: Deserialize<'de> + Ord + Clone,
        V: Deserialize<'de> + Clone,
    {
        Ok(Vec::<(K, V)>::deserialize(stored)?.into_iter().collect())
    }
}

pub mod empty_if_none {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(text: &Option<String>, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(text.as_deref().unwrap_or_default())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(stored: D) -> Result<Option<String>, D::Error> {
        Ok(Some(String::deserialize(stored)?).filter(|text| !text.is_empty()))
    }
}

pub mod millis {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::model::Span;

    /// About 35 years. It keeps sums from overflowing, whatever a file says.
    const MAX: i64 = 1 << 40;

    pub fn serialize<S: Serializer>(span: &Span, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_i64(span.num_milliseconds())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(stored: D) -> Result<Span, D::Error> {
        Ok(Span::milliseconds(i64::deserialize(stored)?.clamp(0, MAX)))
    }
}
