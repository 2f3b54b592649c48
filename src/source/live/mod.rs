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
mod proxy;
mod remembered;
mod request;
mod tls;
mod tunnel;
mod watcher;
mod watchers;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

pub use kubeconfig::AccessError;
use tokio::sync::{mpsc, watch};

use self::{client::Connection, credentials::Credentials, dial::Trail};
use crate::model::{
    Address, ClusterIdentity, ClusterState, Observation,
    decoder::Decoder,
    probe::{Failure, ServerState},
    wants::Wants,
};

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
    /// Where backends are remembered.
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
    sink: mpsc::Sender<Observation>,
}

impl Shared {
    async fn emit(&self, observation: Observation) {
        // The receiver goes only when the whole run ends.
        let _ = self.sink.send(observation).await;
    }

    /// A new connection to `address`, or else to the endpoint. It carries our credentials only if `identifies` is set.
    async fn connect(
        &self,
        address: Option<&str>,
        identifies: bool,
        trail: &mut Trail,
    ) -> Result<Arc<Connection>, Failure> {
        let access = self.credentials.current();
        let identity = identifies.then(|| access.headers.clone());
        Connection::open(&access.peer, address, identity, trail).await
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
        let credentials = Credentials::load(&options).await?;
        Ok(Self {
            options,
            credentials,
        })
    }

    /// The name of the kubeconfig's context.
    pub fn name(&self) -> &str {
        &self.credentials.context
    }

    pub fn identity(&self, probing: &Probing) -> ClusterIdentity {
        let access = self.credentials.current();
        let trust = access.peer.trust.as_ref();
        ClusterIdentity {
            name: self.credentials.context.clone(),
            server: access.peer.url(),
            tls_server_name: trust.and_then(|trust| trust.server_name.clone()),
            context: self.options.context.clone(),
            impersonate: self.options.impersonate.clone(),
            kubeconfig: self
                .options
                .kubeconfig
                .as_ref()
                .map(|path| path.display().to_string()),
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
        let shared = Shared {
            options: self.options,
            probing,
            credentials: self.credentials,
            servers: watch::Sender::default(),
            sink,
        };
        driver::run(Arc::new(shared), demands).await;
    }
}
