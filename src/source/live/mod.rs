//! A live cluster.
//!
//! `kube` parses the kubeconfig. The connections are our own, because they must say which
//! layer fails, notice a dead server by pings, and move between API servers.

mod access;
mod backends;
mod backoff;
mod client;
mod credentials;
mod dial;
mod driver;
mod gzip;
mod health;
mod items;
mod known_crds;
mod kubeconfig;
mod kubeconfig_file;
mod kuberc;
mod limits;
mod link;
mod list;
mod logs;
mod metrics;
mod plugin;
mod prober;
mod prometheus;
mod protobuf;
mod proxy;
mod remembered;
mod request;
mod tls;
mod tunnel;
mod watcher;
mod watchers;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use tokio::sync::{mpsc, watch};

use self::{
    access::Access,
    client::{Connection, Error, Response},
    credentials::Credentials,
    dial::Trail,
    limits::Limits,
    link::Link,
    request::Read,
};
use crate::model::{
    Address, ClusterIdentity, ClusterState, Kind, Observation,
    decoder::Decoder,
    probe::{Failure, ProbeTarget, ServerState},
    sync_state::{SourceId, SyncState},
    wants::{LOOK_AGAIN, Wants},
};

pub use kubeconfig::AccessError;

#[derive(Clone, Debug)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub impersonate: Option<String>,
    /// For a whole request, watches aside.
    pub request_timeout: Duration,
    /// Whether to go on watching, rather than list once.
    pub follow: bool,
    /// Whether to read /metrics.
    pub measure: bool,
    pub decoder: Decoder,
    /// Where backends and CRDs are remembered.
    pub state_folder: Option<PathBuf>,
}

/// What can differ from one kubeconfig context to the next.
#[derive(Clone, Debug)]
pub struct Probing {
    pub interval: Duration,
    pub direct: bool,
    pub backends: Vec<String>,
    pub prometheus: Option<http::Uri>,
    pub prometheus_gets_credentials: bool,
}

/// A cluster whose kubeconfig has been read, and whose credential plugin has run. Nothing has been dialled yet.
pub struct Live {
    options: Options,
    credentials: Credentials,
}

/// What the diagnosis asks for, with the state that it was made from.
#[derive(Clone, Default)]
pub struct Demand {
    pub state: ClusterState,
    pub wants: Wants,
}

/// What the probes say of the ways into the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
struct ServerStates {
    endpoint: Option<ServerState>,
    backends: BTreeMap<Address, ServerState>,
}

/// What all the tasks of one run share.
struct Shared {
    options: Options,
    probing: Probing,
    credentials: Credentials,
    servers: watch::Sender<ServerStates>,
    /// The control plane's link, which single reads use too.
    link: Arc<Link>,
    limits: Limits,
    /// The kinds known by name whose CRD is established.
    defined_kinds: watch::Sender<BTreeSet<Kind>>,
    sink: mpsc::Sender<Observation>,
}

impl Shared {
    fn new(live: Live, probing: Probing, sink: mpsc::Sender<Observation>) -> Arc<Self> {
        Arc::new(Self {
            options: live.options,
            probing,
            credentials: live.credentials,
            servers: watch::Sender::default(),
            link: Arc::default(),
            limits: Limits::new(),
            defined_kinds: watch::Sender::default(),
            sink,
        })
    }

    fn access(&self) -> Arc<Access> {
        self.credentials.current()
    }

    async fn emit(&self, observation: Observation) {
        // The receiver goes only when the whole run ends.
        if let Ok(room) = self.sink.reserve().await {
            room.send(observation);
        }
    }

    async fn mark(&self, id: SourceId, state: SyncState) {
        self.emit(Observation::source(id, state, None)).await;
    }

    /// Reports a failed read that needs `right`, and says when to try again: after `usual`, unless it was refused.
    async fn fail(&self, id: SourceId, error: &Error, right: &str, usual: Duration) -> Duration {
        self.emit(error.observation(id, right)).await;
        match error.code() {
            Some(403 | 404) => LOOK_AGAIN,
            _ => usual,
        }
    }

    /// A single read, over the control plane's link.
    async fn get(&self, read: &Read) -> Result<Response, Error> {
        let connection = self.link.connection().await?;
        connection.get(read, self.options.request_timeout).await
    }

    /// A new connection, which carries our credentials.
    async fn connect(&self, target: &ProbeTarget) -> Result<Arc<Connection>, Failure> {
        self.access()
            .connect(target, true, &mut Trail::default())
            .await
    }
}

/// Sends `value`, unless the receivers have it already.
fn send_if_new<T: PartialEq>(sender: &watch::Sender<T>, value: T) {
    sender.send_if_modified(|old| {
        let is_new = *old != value;
        *old = value;
        is_new
    });
}

impl Live {
    /// May prompt on the terminal, so it comes before the dashboard takes the screen.
    pub async fn open(options: Options) -> Result<Self, AccessError> {
        Ok(Self {
            credentials: Credentials::load(&options).await?,
            options,
        })
    }

    /// The name of the kubeconfig's context.
    pub fn name(&self) -> &str {
        &self.credentials.context
    }

    pub fn identity(&self, probing: &Probing) -> ClusterIdentity {
        let access = self.credentials.current();
        let trust = access.peer.trust.as_ref();
        let kubeconfig = self.options.kubeconfig.as_ref();
        ClusterIdentity {
            name: self.credentials.context.clone(),
            server: access.peer.url(),
            tls_server_name: trust.and_then(|trust| trust.server_name.clone()),
            context: self.options.context.clone(),
            impersonate: self.options.impersonate.clone(),
            kubeconfig: kubeconfig.map(|path| path.display().to_string()),
            live: true,
            is_undated: false,
            probes_directly: probing.direct && access.peer.allows_direct_probes(),
        }
    }

    /// Answers each `Demand` with observations, until the demands end.
    pub async fn run(
        self,
        probing: Probing,
        sink: mpsc::Sender<Observation>,
        demands: watch::Receiver<Demand>,
    ) {
        driver::run(Shared::new(self, probing, sink), demands).await;
    }
}
