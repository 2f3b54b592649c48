//! How far each source can be trusted.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Scope, Time, log::LogId, probe::Failure};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum SourceId {
    #[strum(transparent)]
    Objects(Scope),
    #[strum(transparent)]
    Log(LogId),
    #[strum(to_string = "/metrics")]
    Metrics,
    #[strum(to_string = "alerts")]
    Alerts,
    /// The query for the vitals.
    Prometheus,
    /// One file of an archive.
    #[strum(to_string = "file {0}")]
    File(String),
    /// A machine's own evidence, by the name that it was asked for under.
    #[strum(to_string = "machine {0}")]
    Machine(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SyncState {
    /// The first answer has not come yet.
    #[serde(rename = "unsynced")]
    #[strum(to_string = "unsynced")]
    Loading,
    /// Every try so far has failed.
    #[strum(to_string = "unsynced")]
    Failed,
    Fresh,
    Stale,
    Forbidden,
    NotServed,
    NotCaptured,
}

impl SyncState {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    #[serde(rename = "knowledge")]
    pub state: SyncState,
    /// Why it is not fresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<SourceProblem>,
    /// When it entered this state.
    pub since: Time,
    /// The moment that its facts describe. `None` while a watch keeps them current, or when there are none.
    pub as_of: Option<Time>,
}

/// Why a source is not fresh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceProblem {
    /// The verb and resource that RBAC refuses, such as `list pods`.
    MissingRight(String),
    CredentialsRejected,
    /// No answer came, or it broke off.
    Connection(Failure),
    /// The server answered with an error. The message is the server's own.
    Status {
        code: u16,
        message: String,
    },
    /// The server fails its etcd check, so it may answer from a cache of any age.
    EtcdUnreachable,
    /// The server does not say in time whether it can reach etcd.
    SlowHealthCheck,
    ServerStarting,
    /// A damaged file, an answer that is no list, or a list without end.
    Other(String),
}

impl SourceProblem {
    /// In a few words, for a table cell.
    pub fn in_brief(&self) -> &'static str {
        match self {
            Self::MissingRight(_) => "forbidden",
            Self::CredentialsRejected => "credentials rejected",
            Self::Connection(_) | Self::SlowHealthCheck => "no answer",
            Self::Status { code: 429, .. } => "server too busy",
            Self::Status { .. } => "server error",
            Self::EtcdUnreachable => "etcd is unreachable",
            Self::ServerStarting => "server starting",
            Self::Other(_) => "unreadable",
        }
    }
}

impl fmt::Display for SourceProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingRight(text) | Self::Other(text) => f.write_str(text),
            Self::CredentialsRejected => f.write_str("the server rejects our credentials (401)"),
            Self::Connection(failure) => failure.fmt(f),
            Self::Status { code, message } if message.is_empty() => write!(f, "HTTP {code}"),
            Self::Status { code, message } => write!(f, "HTTP {code}: {message}"),
            Self::EtcdUnreachable => f.write_str("the API server cannot reach etcd"),
            Self::ServerStarting => f.write_str("the API server is still starting"),
            Self::SlowHealthCheck => {
                f.write_str("the API server is slow to say whether it is ready")
            }
        }
    }
}

/// The state, and why: `forbidden (list pods)`.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.problem {
            Some(problem) => write!(f, "{} ({problem})", self.state.word()),
            None => f.write_str(self.state.word()),
        }
    }
}

impl Source {
    pub fn has_facts(&self) -> bool {
        matches!(self.state, SyncState::Fresh | SyncState::Stale)
    }

    /// Whether it has had its first answer, good or bad.
    pub fn is_settled(&self) -> bool {
        self.state != SyncState::Loading
    }
}
