//! What a finding knows that a repair may need.

use std::collections::BTreeMap;

use crate::model::{ObjectId, machine::Program};

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Where the repair is made, if that is not where the finding is.
    pub node: Option<String>,
    pub program: Option<Program>,
    pub facts: BTreeMap<&'static str, Fact>,
}

/// What fills a blank. With no word it is unknown, or false.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Words(Vec<String>),
    Object(ObjectId),
}

impl Case {
    /// Keeps what it has for that name, so the best evidence goes first.
    pub fn add(&mut self, name: &'static str, fact: impl Into<Fact>) {
        let fact = fact.into();
        if fact.is_known() {
            self.facts.entry(name).or_insert(fact);
        }
    }
}

impl Fact {
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Words(words) if words.is_empty())
    }

    pub fn words(&self) -> &[String] {
        match self {
            Self::Words(words) => words,
            Self::Object(_) => &[],
        }
    }
}

impl<T: ToString> FromIterator<T> for Fact {
    fn from_iter<I: IntoIterator<Item = T>>(words: I) -> Self {
        Self::Words(words.into_iter().map(|word| word.to_string()).collect())
    }
}

impl From<&str> for Fact {
    fn from(word: &str) -> Self {
        Self::from_iter([word])
    }
}

impl From<String> for Fact {
    fn from(word: String) -> Self {
        Self::Words(vec![word])
    }
}

impl From<bool> for Fact {
    fn from(holds: bool) -> Self {
        Self::from_iter(holds.then_some(holds))
    }
}

impl From<&ObjectId> for Fact {
    fn from(id: &ObjectId) -> Self {
        Self::Object(id.clone())
    }
}

impl<T: Into<Self>> From<Option<T>> for Fact {
    fn from(known: Option<T>) -> Self {
        known.map_or(Self::Words(Vec::new()), Into::into)
    }
}
