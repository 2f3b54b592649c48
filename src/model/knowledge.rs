//! How far each source can be trusted.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Scope, Time, log::LogId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceId {
    Objects(Scope),
    Log(LogId),
    Metrics,
    Alerts,
    /// One file of an archive.
    File(String),
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Objects(scope) => scope.fmt(f),
            Self::Log(log) => log.fmt(f),
            Self::Metrics => f.write_str("/metrics"),
            Self::Alerts => f.write_str("alerts"),
            Self::File(path) => write!(f, "file {path}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Knowledge {
    Unsynced,
    Fresh,
    Stale,
    Forbidden,
    NotServed,
    NotCaptured,
}

impl Knowledge {
    pub fn word(self) -> &'static str {
        match self {
            Self::Unsynced => "unsynced",
            Self::Fresh => "fresh",
            Self::Stale => "stale",
            Self::Forbidden => "forbidden",
            Self::NotServed => "not-served",
            Self::NotCaptured => "not-captured",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub knowledge: Knowledge,
    /// When it entered this state.
    pub since: Time,
    /// The moment that its facts describe. `None` while a watch keeps them current, or when there are none.
    pub as_of: Option<Time>,
    /// Why it is not fresh.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Source {
    pub fn has_facts(&self) -> bool {
        matches!(self.knowledge, Knowledge::Fresh | Knowledge::Stale)
    }

    /// Whether it has had its first answer, good or bad.
    pub fn is_settled(&self) -> bool {
        self.knowledge != Knowledge::Unsynced || !self.detail.is_empty()
    }
}
