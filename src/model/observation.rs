//! The one vocabulary of every source.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Address, Object, ObjectId, Scope, Time,
    alert::Alert,
    episode::Episode,
    log::PodLog,
    metrics::{EtcdMember, MetricsSample},
    probe::{Backend, Probe},
    sync_state::{SourceId, SourceProblem, SyncState},
    vitals::Reading,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub at: Time,
    pub what: Observation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    Identity(ClusterIdentity),
    /// A complete list, which replaces what was known of its scope. `as_of` is set unless a watch follows it.
    Listed {
        scope: Scope,
        objects: Vec<Arc<Object>>,
        as_of: Option<Time>,
        /// Why some objects are missing from it. Their absence then proves nothing.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        problem: Option<SourceProblem>,
    },
    Seen(Arc<Object>),
    Gone(ObjectId),
    Source {
        id: SourceId,
        #[serde(rename = "knowledge")]
        state: SyncState,
        #[serde(skip_serializing_if = "Option::is_none")]
        problem: Option<SourceProblem>,
    },
    /// A source is no longer read.
    Dropped(SourceId),
    Probe(Box<Probe>),
    /// The API servers that are probed directly.
    Backends(Vec<Backend>),
    /// The addresses that the API's name resolved to when it last worked.
    KnownAddresses(Vec<String>),
    /// The API server that the watches use in place of the endpoint.
    FailedOver(Option<Address>),
    /// Why the credentials do not work, or `None` once they do.
    Credentials(Option<String>),
    ServerVersion(String),
    Log(Arc<PodLog>),
    Metrics(Box<MetricsSample>),
    EtcdMembers(Vec<EtcdMember>),
    /// Figures from Prometheus or from a file.
    Vitals(Vec<Reading>),
    Alerts(Vec<Alert>),
    /// The evidence from one machine. It replaces what was known of that machine.
    Machine(Arc<super::machine::Machine>),
    /// The incidents so far, as the last diagnosis left them.
    Episodes(Vec<Episode>),
    /// The fixes on offer or under way, as the last diagnosis wrote them down. Only a diagnosis reads them.
    Checklists(Vec<serde_json::Value>),
    /// The engineer has copied this command of a fix.
    Copied(String),
    /// The engineer's own note.
    Note(String),
    /// Something that the user should know about the data, such as what was dropped.
    Notice(String),
}

/// Which cluster this is, and how it is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterIdentity {
    pub name: String,
    pub server: String,
    /// The context that the user chose, which suggested commands must choose too.
    pub context: Option<String>,
    /// The file that the user gave with `--kubeconfig`, which they must name too.
    pub kubeconfig: Option<String>,
    /// The user that was given with `--as`, whose rights suggested commands need too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impersonate: Option<String>,
    /// The kubeconfig's `tls-server-name`, which kubectl forgets when it is given `--server`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls_server_name: Option<String>,
    pub live: bool,
    /// Whether it is a capture that does not say when it was taken.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_undated: bool,
    /// Whether each API server that the cluster names is probed too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub probes_directly: bool,
}

impl Observation {
    pub fn source(id: SourceId, state: SyncState, problem: Option<SourceProblem>) -> Self {
        Self::Source { id, state, problem }
    }

    pub fn objects_mut(&mut self) -> &mut [Arc<Object>] {
        match self {
            Self::Listed { objects, .. } => objects,
            Self::Seen(object) => std::slice::from_mut(object),
            _ => &mut [],
        }
    }
}
