//! Where the facts come from, and how far each source can be trusted.

use serde::{Deserialize, Serialize};

use super::{log::LogId, object::Scope, probe::Failure};
use crate::model::{
    self, Time,
    sync_state::{self, SourceProblem},
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    name: String,
    server: String,
    context: Option<String>,
    kubeconfig: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    impersonate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tls_server_name: Option<String>,
    live: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    probes_directly: bool,
}

impl From<model::ClusterIdentity> for Identity {
    fn from(identity: model::ClusterIdentity) -> Self {
        Self {
            name: identity.name,
            server: identity.server,
            context: identity.context,
            kubeconfig: identity.kubeconfig,
            impersonate: identity.impersonate,
            tls_server_name: identity.tls_server_name,
            live: identity.live,
            probes_directly: identity.probes_directly,
        }
    }
}

impl From<Identity> for model::ClusterIdentity {
    fn from(stored: Identity) -> Self {
        Self {
            name: stored.name,
            server: stored.server,
            context: stored.context,
            kubeconfig: stored.kubeconfig,
            impersonate: stored.impersonate,
            tls_server_name: stored.tls_server_name,
            live: stored.live,
            probes_directly: stored.probes_directly,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceId {
    Objects(Scope),
    Log(LogId),
    Metrics,
    Alerts,
    File(String),
    Machine(String),
    Prometheus,
}

impl From<sync_state::SourceId> for SourceId {
    fn from(id: sync_state::SourceId) -> Self {
        match id {
            sync_state::SourceId::Objects(scope) => Self::Objects(scope.into()),
            sync_state::SourceId::Log(log) => Self::Log(log.into()),
            sync_state::SourceId::Metrics => Self::Metrics,
            sync_state::SourceId::Alerts => Self::Alerts,
            sync_state::SourceId::Prometheus => Self::Prometheus,
            sync_state::SourceId::File(path) => Self::File(path),
            sync_state::SourceId::Machine(name) => Self::Machine(name),
        }
    }
}

impl From<SourceId> for sync_state::SourceId {
    fn from(stored: SourceId) -> Self {
        match stored {
            SourceId::Objects(scope) => Self::Objects(scope.into()),
            SourceId::Log(log) => Self::Log(log.into()),
            SourceId::Metrics => Self::Metrics,
            SourceId::Alerts => Self::Alerts,
            SourceId::Prometheus => Self::Prometheus,
            SourceId::File(path) => Self::File(path),
            SourceId::Machine(name) => Self::Machine(name),
        }
    }
}

/// A source's state, and why it is not fresh.
#[derive(Serialize, Deserialize)]
pub struct Status {
    knowledge: SyncState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    problem: Option<Problem>,
    /// Version 1 has the problem only as text.
    #[serde(default, skip_serializing)]
    detail: String,
}

impl Status {
    pub fn new(state: sync_state::SyncState, problem: Option<SourceProblem>) -> Self {
        Self {
            knowledge: state.into(),
            problem: problem.map(Into::into),
            detail: String::new(),
        }
    }

    pub fn into_parts(self) -> (sync_state::SyncState, Option<SourceProblem>) {
        if self.detail.is_empty() {
            return (self.knowledge.into(), self.problem.map(Into::into));
        }
        match self.knowledge {
            // Version 1 has no `failed`: such a source is `unsynced`, with a detail.
            SyncState::Loading => (
                sync_state::SyncState::Failed,
                Some(SourceProblem::Other(self.detail)),
            ),
            SyncState::Forbidden => (
                sync_state::SyncState::Forbidden,
                Some(SourceProblem::MissingRight(self.detail)),
            ),
            state => (state.into(), Some(SourceProblem::Other(self.detail))),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Problem {
    MissingRight(String),
    CredentialsRejected,
    Connection(Failure),
    Status { code: u16, message: String },
    EtcdUnreachable,
    SlowHealthCheck,
    ServerStarting,
    Other(String),
}

impl From<SourceProblem> for Problem {
    fn from(problem: SourceProblem) -> Self {
        match problem {
            SourceProblem::MissingRight(right) => Self::MissingRight(right),
            SourceProblem::CredentialsRejected => Self::CredentialsRejected,
            SourceProblem::Connection(failure) => Self::Connection(failure.into()),
            SourceProblem::Status { code, message } => Self::Status { code, message },
            SourceProblem::EtcdUnreachable => Self::EtcdUnreachable,
            SourceProblem::SlowHealthCheck => Self::SlowHealthCheck,
            SourceProblem::ServerStarting => Self::ServerStarting,
            SourceProblem::Other(text) => Self::Other(text),
        }
    }
}

impl From<Problem> for SourceProblem {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::MissingRight(right) => Self::MissingRight(right),
            Problem::CredentialsRejected => Self::CredentialsRejected,
            Problem::Connection(failure) => Self::Connection(failure.into()),
            Problem::Status { code, message } => Self::Status { code, message },
            Problem::EtcdUnreachable => Self::EtcdUnreachable,
            Problem::SlowHealthCheck => Self::SlowHealthCheck,
            Problem::ServerStarting => Self::ServerStarting,
            Problem::Other(text) => Self::Other(text),
        }
    }
}

stored_enum!(SyncState for sync_state::SyncState {
    Loading = "unsynced",
    Failed = "failed",
    Fresh = "fresh",
    Stale = "stale",
    Forbidden = "forbidden",
    NotServed = "not-served",
    NotCaptured = "not-captured",
});

#[derive(Serialize, Deserialize)]
pub struct Source {
    #[serde(flatten)]
    status: Status,
    since: Time,
    as_of: Option<Time>,
}

impl From<sync_state::Source> for Source {
    fn from(source: sync_state::Source) -> Self {
        Self {
            status: Status::new(source.state, source.problem),
            since: source.since,
            as_of: source.as_of,
        }
    }
}

impl From<Source> for sync_state::Source {
    fn from(stored: Source) -> Self {
        let (state, problem) = stored.status.into_parts();
        Self {
            state,
            problem,
            since: stored.since,
            as_of: stored.as_of,
        }
    }
}
