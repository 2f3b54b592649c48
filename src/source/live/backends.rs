//! Keeps the list of API servers that are probed directly, on disk too, and a prober for each.

use std::{collections::BTreeMap, sync::Arc};

use tokio::{task::JoinSet, time::Instant};

use super::{Demand, ServerStates, Shared, prober, remembered::Remembered, send_if_new};
use crate::model::{
    Address, ClusterState, Observation,
    probe::{Backend, MAX_BACKENDS, ProbeHistory, ProbeTarget, ServerState},
    wants::LINGER,
};

pub struct Backends {
    shared: Arc<Shared>,
    remembered: Remembered,
    /// The servers that only the endpoints of the `kubernetes` Service name, and when they last did.
    advertised: BTreeMap<Address, Instant>,
    probed: Vec<Backend>,
    /// Each server's tasks, which end when they are dropped.
    tasks: BTreeMap<Address, JoinSet<()>>,
}

impl Backends {
    /// Starts to probe those that are configured, or remembered from an earlier run.
    pub async fn start(shared: Arc<Shared>) -> Self {
        let server = shared.access().peer.url();
        let remembered = Remembered::load(shared.options.state_folder.as_deref(), &server);
        let known = Observation::KnownAddresses(remembered.addresses.clone());
        shared.emit(known).await;
        let mut backends = Self {
            shared,
            remembered,
            advertised: BTreeMap::new(),
            probed: Vec::new(),
            tasks: BTreeMap::new(),
        };
        backends.update(&Demand::default()).await;
        backends
    }

    pub async fn update(&mut self, demand: &Demand) {
        self.learn(demand).await;
        let backends = self.to_probe();
        if backends != self.probed {
            self.probed.clone_from(&backends);
            self.shared.emit(Observation::Backends(backends)).await;
            self.start_probers();
        }
        send_if_new(&self.shared.servers, self.states(&demand.state));
    }

    async fn learn(&mut self, demand: &Demand) {
        let mut learned = self.remembered.clone();
        if let Some(discovered) = &demand.wants.backends {
            // A server drops out of the endpoints when it dies, which is when it is most worth probing.
            for backend in discovered.iter().filter(|backend| backend.node.is_none()) {
                self.advertised
                    .insert(backend.address.clone(), Instant::now());
            }
            self.advertised.retain(|_, named| named.elapsed() < LINGER);
            learned.backends.clone_from(discovered);
        }
        if let Some(endpoint) = demand.state.probes(&ProbeTarget::Endpoint)
            && let Some(probe) = &endpoint.latest
            && probe.outcome.checks().is_some()
            && probe.resolved != learned.addresses
        {
            learned.addresses.clone_from(&probe.resolved);
            let known = Observation::KnownAddresses(probe.resolved.clone());
            self.shared.emit(known).await;
        }
        if learned == self.remembered {
            return;
        }
        self.remembered = learned;
        if let Some(folder) = &self.shared.options.state_folder
            && let Err(error) = self.remembered.save(folder)
        {
            let notice = format!("The API servers' addresses cannot be remembered: {error}.");
            self.shared.emit(Observation::Notice(notice)).await;
        }
    }

    fn to_probe(&self) -> Vec<Backend> {
        let probing = &self.shared.probing;
        if !probing.direct || !self.shared.access().peer.allows_direct_probes() {
            return Vec::new();
        }
        let mut nodes = BTreeMap::new();
        for address in &probing.backends {
            nodes.insert(Address::from(address.as_str()), None);
        }
        for address in self.advertised.keys() {
            nodes.insert(address.clone(), None);
        }
        for backend in &self.remembered.backends {
            nodes.insert(backend.address.clone(), backend.node.clone());
        }
        let backend = |(address, node)| Backend { address, node };
        nodes.into_iter().take(MAX_BACKENDS).map(backend).collect()
    }

    fn start_probers(&mut self) {
        let mut running = std::mem::take(&mut self.tasks);
        for Backend { address, .. } in &self.probed {
            let tasks = running.remove(address).unwrap_or_else(|| {
                prober::start(&self.shared, ProbeTarget::Backend(address.clone()))
            });
            self.tasks.insert(address.clone(), tasks);
        }
    }

    fn states(&self, state: &ClusterState) -> ServerStates {
        let state_of = |target| state.probes(&target).map(ProbeHistory::state);
        let mut backends = BTreeMap::new();
        for Backend { address, .. } in &self.probed {
            let state = state_of(ProbeTarget::Backend(address.clone()));
            backends.insert(address.clone(), state.unwrap_or(ServerState::Unknown));
        }
        ServerStates {
            endpoint: state_of(ProbeTarget::Endpoint),
            backends,
        }
    }
}
