//! The state at one time: its nodes, static pods, Leases and events, as they stand.

use std::{cell::OnceCell, time::Duration};

use super::{evidence::Evidence, flavor::Flavor};
use crate::{
    diagnose::settings::{Settings, Thresholds},
    model::{
        ClusterState, Kind, Object, ObjectId, Scope, Span, Time,
        address::host_of,
        probe::ProbeTarget,
        sync_state::SyncState,
        text,
        view::{
            Container, Crd, Event, Lease, Node, Operand, Pod, Version,
            settings::{self, ClusterSetting},
            upgrade::ClusterVersion,
        },
    },
};

/// Events and log lines older than this describe the past.
pub const RECENT: Span = Span::minutes(15);
/// What has lasted less than this may be an ordinary restart.
pub const BLIP: Span = Span::minutes(2);
/// A refusal that has been repeated for this long will not pass by itself.
pub const SOME_RETRIES: Span = Span::seconds(30);
/// Examining a broken workload or webhook scans its neighbours and the events. A report lists far fewer than this.
pub const MAX_EXAMINED: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    HighlyAvailable,
    SingleNode,
    TwoNode,
    /// The control plane runs elsewhere: a cloud's managed service, or a hosted control plane.
    Managed,
    Unknown,
}

pub struct Inventory<'a> {
    pub state: &'a ClusterState,
    pub settings: &'a Settings,
    /// On the server's clock, which the cluster's timestamps are on.
    pub now: Time,
    /// On our clock, which probes and sources are on.
    pub clock: Time,
    pub flavor: Flavor,
    pub masters: Vec<Node<'a>>,
    events: OnceCell<Vec<Event<'a>>>,
}

impl<'a> Inventory<'a> {
    pub fn new(state: &'a ClusterState, clock: Time, settings: &'a Settings) -> Self {
        let servers = state
            .within(&Kind::Pod, "kube-system")
            .filter(|pod| Operand::API_SERVER.runs_in(pod));
        let serving: Vec<_> = servers.map(|pod| Pod(pod).node()).collect();
        let masters: Vec<_> = state
            .all(&Kind::Node)
            .map(Node)
            .filter(|node| node.is_master() || serving.contains(&node.name()))
            .collect();
        Self {
            state,
            settings,
            now: clock + skew(state).unwrap_or_default(),
            clock,
            flavor: Flavor::of(state, &masters),
            masters,
            events: OnceCell::new(),
        }
    }

    /// Newest first.
    pub fn events(&self) -> &[Event<'a>] {
        self.events.get_or_init(|| {
            let mut events: Vec<_> = self
                .state
                .all(&Kind::Event)
                .filter_map(Event::new)
                .collect();
            events.sort_by_key(|event| std::cmp::Reverse(event.last));
            events
        })
    }

    /// Whether machines are all that was read: no API server, and no capture of one.
    pub fn has_only_machines(&self) -> bool {
        !self.is_live()
            && self.state.kinds().next().is_none()
            && self.state.machines().next().is_some()
    }

    pub fn thresholds(&self) -> &'a Thresholds {
        &self.settings.thresholds
    }

    pub fn is_live(&self) -> bool {
        self.state.identity().live
    }

    pub fn skew(&self) -> Span {
        self.now - self.clock
    }

    pub fn topology(&self) -> Topology {
        match (
            settings::control_plane_topology(self.state),
            self.masters.len(),
        ) {
            (Some("External"), _) => Topology::Managed,
            (Some("DualReplica"), _) => Topology::TwoNode,
            (Some("SingleReplica"), _) | (None, 1) => Topology::SingleNode,
            (None, 0) if self.state.has_facts(&Scope::all(Kind::Node)) => Topology::Managed,
            (None, 0) => Topology::Unknown,
            _ => Topology::HighlyAvailable,
        }
    }

    pub fn cluster_version(&self) -> Option<&'a Object> {
        self.state.all(&Kind::ClusterVersion).next()
    }

    /// The resource by which OpenShift configures a static pod's operator.
    pub fn resource_of(&self, operand: &Operand) -> Option<&'a Object> {
        self.state.all(&operand.kind).next()
    }

    /// The first field of OpenShift's cluster-wide configuration that passes `test`.
    pub fn setting(
        &self,
        test: impl Fn(&ClusterSetting<'a>) -> bool,
    ) -> Option<ClusterSetting<'a>> {
        ClusterSetting::all(self.state).into_iter().find(test)
    }

    /// The running version: OpenShift's own where there is one.
    pub fn version(&self) -> Option<String> {
        if self.flavor == Flavor::OpenShift {
            let history = ClusterVersion::of(self.state)?.history();
            let running = history
                .iter()
                .find(|entry| entry.is_completed)
                .or(history.first())?;
            return Some(running.version.to_owned());
        }
        if let Some(oldest) = self
            .component_versions(Operand::API_SERVER)
            .map(|(_, version)| version)
            .min()
        {
            return Some(oldest.to_string());
        }
        let kubelet = self.nodes().next().map(Node::kubelet_version);
        let mut stated = self.state.server_version().into_iter().chain(kubelet);
        Some(
            stated
                .find(|version| !version.is_empty())?
                .trim_start_matches('v')
                .to_owned(),
        )
    }

    /// The host name in the kubeconfig's server.
    pub fn api_host(&self) -> &'a str {
        host_of(&self.state.identity().server)
    }

    /// Whether nothing has shown yet that this is, or is not, OpenShift.
    pub fn is_flavor_open(&self) -> bool {
        self.flavor == Flavor::Kubernetes && awaits_operators(self.state)
    }
}

/// Time.
impl Inventory<'_> {
    pub fn age(&self, time: Time) -> Span {
        self.now - time
    }

    /// Whether what began at `since` has gone on for `long`. An unknown start counts as long ago.
    pub fn has_lasted(&self, since: Option<Time>, long: Span) -> bool {
        // In an object that was saved by itself, the newest time is the fault's own.
        self.state.identity().is_undated || since.is_none_or(|since| self.age(since) >= long)
    }

    pub fn is_within(&self, since: Option<Time>, grace: Duration) -> bool {
        !self.has_lasted(since, Span::from_std(grace).unwrap_or(Span::MAX))
    }

    /// ` for 14m`, or nothing.
    pub fn for_how_long(&self, since: Option<Time>) -> String {
        since
            .map(|since| format!(" for {}", text::span(self.age(since))))
            .unwrap_or_default()
    }

    pub fn ago(&self, time: Time) -> String {
        format!("{} ago", text::span(self.age(time)))
    }

    /// When a Lease was last renewed, which shows that etcd took a write.
    pub fn last_write(&self) -> Option<Time> {
        let leases = self
            .state
            .all(&Kind::Lease)
            .filter(|lease| !lease.name().starts_with("apiserver-"));
        let heartbeats = self.masters.iter().filter_map(|node| node.last_heartbeat());
        leases
            .filter_map(|lease| Lease(lease).renewed())
            .max()
            .or_else(|| heartbeats.max())
    }

    /// Allows for the difference between two machines' clocks.
    pub fn has_written_since(&self, time: Time) -> bool {
        self.last_write() > Some(time + Span::seconds(10))
    }

    /// When a Lease was last renewed, if that was too long before its source last vouched for it.
    pub fn lapsed(&self, lease: &Object) -> Option<Time> {
        Lease(lease)
            .renewed()
            .filter(|_| self.overdue(lease) > Span::seconds(45))
    }

    /// For how long a Lease had run out when its source last vouched for it.
    pub fn overdue(&self, lease: &Object) -> Span {
        let (Some(renewed), Some(source)) = (Lease(lease).renewed(), self.state.source_of(lease))
        else {
            return Span::zero();
        };
        let seen = source.as_of.map_or(self.now, |as_of| as_of + self.skew());
        (seen - renewed - Lease(lease).duration()).max(Span::zero())
    }
}

/// Nodes and pods.
impl<'a> Inventory<'a> {
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.state.all(&Kind::Node).map(Node)
    }

    /// How many nodes are Ready, and how many there are.
    pub fn ready_nodes(&self) -> (usize, usize) {
        let all = self.nodes().count();
        let down = self.unquiet_nodes().filter_map(|node| node.not_ready());
        (all - down.count(), all)
    }

    /// The few that a rule could have something to say of.
    pub fn unquiet_nodes(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.nodes().filter(|node| !node.is_quiet())
    }

    pub fn unquiet_crds(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.state
            .all(&Kind::Crd)
            .filter(|crd| !Crd(crd).is_quiet())
    }

    /// Whether the masters are known to be as they are shown. They are listed before the other nodes.
    pub fn are_masters_current(&self) -> bool {
        let is_fresh = |node: &Node<'_>| {
            self.state
                .source_of(node.0)
                .is_some_and(|s| s.state == SyncState::Fresh)
        };
        self.state.is_fresh(&Scope::all(Kind::Node)) || self.masters.first().is_some_and(is_fresh)
    }

    pub fn node(&self, name: &str) -> Option<Node<'a>> {
        self.state.find(&Kind::Node, "", name).map(Node)
    }

    /// The Lease that its kubelet renews.
    pub fn node_lease(&self, name: &str) -> Option<&'a Object> {
        self.state.find(&Kind::Lease, "kube-node-lease", name)
    }

    pub fn is_node_down(&self, name: &str) -> bool {
        self.node(name)
            .is_some_and(|node| node.not_ready().is_some())
    }

    /// Whether its kubelet has stopped reporting, as opposed to reporting that it is not ready.
    pub fn is_node_silent(&self, name: &str) -> bool {
        self.node(name)
            .and_then(Node::not_ready)
            .is_some_and(|ready| !ready.is_false())
    }

    pub fn is_master(&self, name: &str) -> bool {
        self.masters.iter().any(|node| node.name() == name)
    }

    /// Whether the cluster has no worker but these.
    pub fn are_all_workers(&self, workers: &[Node<'_>]) -> bool {
        self.state.has_facts(&Scope::all(Kind::Node))
            && self.nodes().count() == self.masters.len() + workers.len()
    }

    pub fn masters_down(&self) -> usize {
        let down = self.masters.iter().filter_map(|node| node.not_ready());
        down.count()
    }

    /// When the planned work on a node began, while it is within its grace.
    pub fn planned_work(&self, node: Node<'_>) -> Option<Time> {
        let grace = self.thresholds().reboot_grace;
        let down_since = node.not_ready().map(|ready| ready.since());
        // A master's servers stop well before its Node is missed.
        let is_about_to_go = node.is_master() && self.is_within(node.cordoned_at(), grace);
        let by_hand = node.is_cordoned()
            && (down_since.is_some() || is_about_to_go)
            && self.flavor == Flavor::Kubernetes;
        if !(node.is_updating() || by_hand)
            || down_since.is_some_and(|since| !self.is_within(since, grace))
        {
            return None;
        }
        Some(
            node.cordoned_at()
                .or(down_since.flatten())
                .unwrap_or(self.now),
        )
    }

    pub fn is_serviced(&self, name: &str) -> bool {
        let node = self.node(name);
        node.is_some_and(|node| self.planned_work(node).is_some())
    }

    pub fn pods(&self) -> impl Iterator<Item = Pod<'a>> + use<'a> {
        self.state.all(&Kind::Pod).map(Pod)
    }

    /// `None` if it is of another kind.
    pub fn pod(&self, id: &ObjectId) -> Option<Pod<'a>> {
        self.state.get(id).filter(|_| id.kind == Kind::Pod).map(Pod)
    }

    pub fn static_pods(
        &self,
        operand: &'static Operand,
    ) -> impl Iterator<Item = Pod<'a>> + use<'a> {
        let candidates = self
            .state
            .within(&Kind::Pod, operand.namespace)
            .chain(self.state.within(&Kind::Pod, "kube-system"));
        candidates.filter(|pod| operand.runs_in(pod)).map(Pod)
    }

    pub fn static_pod(&self, operand: &'static Operand, node: &str) -> Option<Pod<'a>> {
        self.static_pods(operand).find(|pod| pod.node() == node)
    }

    /// Each static pod whose main or init container keeps crashing.
    pub fn crashing(
        &self,
        operand: &'static Operand,
    ) -> impl Iterator<Item = (Pod<'a>, Container<'a>)> {
        self.static_pods(operand)
            .filter_map(|pod| Some((pod, pod.crashing_container(operand.name, self.now)?)))
    }

    pub fn is_crashing(&self, operand: &'static Operand, node: &str) -> bool {
        self.crashing(operand).any(|(pod, _)| pod.node() == node)
    }

    /// From image tags, so only where those are versions, as with kubeadm.
    pub fn component_versions(
        &self,
        operand: &'static Operand,
    ) -> impl Iterator<Item = (Pod<'a>, Version)> + use<'a> {
        let version = |pod: Pod<'_>| Version::of_image(pod.spec().image_of(operand.name)?);
        self.static_pods(operand)
            .filter_map(move |pod| Some((pod, version(pod)?)))
    }
}

/// Events.
impl<'a> Inventory<'a> {
    pub fn events_within(&self, window: Span) -> impl Iterator<Item = Event<'a>> {
        self.events()
            .iter()
            .copied()
            .take_while(move |event| self.age(event.last) <= window)
    }

    pub fn warnings_about(&self, object: &Object) -> impl Iterator<Item = Evidence> {
        let warnings = self
            .events_within(RECENT)
            .filter(|event| event.is_warning() && event.is_about(object));
        warnings.take(2).map(Evidence::event)
    }

    /// The message of the newest warning about an object.
    pub fn last_warning(&self, object: &Object) -> Option<Evidence> {
        let mut events = self.events_within(RECENT);
        let event = events.find(|event| event.is_warning() && event.is_about(object))?;
        Some(Evidence::message_of(event))
    }
}

pub fn operand_named(name: &str) -> Option<&'static Operand> {
    Operand::ALL.into_iter().find(|own| own.name == name)
}

fn awaits_operators(state: &ClusterState) -> bool {
    let operators = state.source(&Scope::all(Kind::ClusterOperator));
    state.identity().live
        && operators
            .is_none_or(|source| matches!(source.state, SyncState::Loading | SyncState::Failed))
}

/// The `Date` header has whole seconds, so smaller differences are noise.
fn skew(state: &ClusterState) -> Option<Span> {
    let of = |target: &ProbeTarget| state.probes(target)?.latest.as_ref()?.skew_seconds;
    let seconds = state.all_probes().keys().find_map(of)?;
    let is_believable = (3..10 * 365 * 86_400).contains(&seconds.saturating_abs());
    if is_believable {
        Some(Span::seconds(seconds))
    } else {
        None
    }
}

impl Inventory<'_> {
    /// A laptop seldom resolves the nodes' names. `name` is a node's, an address, or an address with a port.
    pub fn address_of<'n>(&'n self, name: &'n str) -> &'n str {
        if let Some(address) = self.node(name).and_then(|node| node.addresses().next()) {
            return address;
        }
        let mut backends = self.state.backends().iter();
        match backends.find(|backend| backend.node.as_deref() == Some(name)) {
            Some(backend) => backend.address.host(),
            None => host_of(name),
        }
    }
}
