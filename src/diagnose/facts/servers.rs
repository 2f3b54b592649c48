//! Each API server, as probes and the cluster's own status show it.

use crate::model::view::Node;
use std::collections::BTreeMap;

use crate::diagnose::Evidence;
use crate::diagnose::facts::reports::Reports;
use crate::model::{
    Address, Kind, NodeName, Object, Scope, Span, Time,
    machine::Program,
    probe::{Backend, Checks, FailureKind, Layer, Probe, ProbeHistory, ProbeTarget, ServerState},
    view::{KUBERNETES, Operand, Pod},
};

const KUBEADM_ADDRESS: &str = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint";
/// Only some connections reach a failing server, so this long may pass between two failures of the endpoint.
pub const LUCKY_STREAK: Span = Span::seconds(75);
/// An election takes a second or two, and the calls that it held up time out after it.
const ELECTION_GRACE: Span = Span::seconds(10);

pub struct Servers<'a> {
    pub endpoint: Option<&'a ProbeHistory>,
    pub all: Vec<Server<'a>>,
    /// Whether direct probes say anything about the servers, rather than about the network between here and there.
    pub seen_directly: bool,
}

pub struct Server<'a> {
    /// Its node, or failing that its address.
    pub name: &'a str,
    pub node: Option<&'a str>,
    pub address: Option<&'a str>,
    pub history: Option<&'a ProbeHistory>,
    pub state: ServerState,
    /// The probe that shows it failing for more than a blip.
    pub fault: Option<&'a Probe>,
    pub pod: Option<Pod<'a>>,
    /// Since when and why it is expected to be away.
    pub planned: Option<(Time, String)>,
}

impl<'a> Servers<'a> {
    pub(in crate::diagnose) fn new(reports: &Reports<'a>) -> Self {
        let state = reports.state;
        let endpoint = state.probes(&ProbeTarget::Endpoint);
        let mut all: Vec<_> = state
            .backends()
            .iter()
            .map(|backend| Server::probed(reports, backend))
            .collect();
        let hosts = reports
            .masters
            .iter()
            .map(|node| node.name())
            .chain(reports.static_pods(Operand::API_SERVER).map(Pod::node));
        for node in hosts {
            if all.iter().all(|server| server.node != Some(node)) {
                all.push(Server::on(reports, node));
            }
        }
        all.sort_by_key(|server| server.name);
        let seen_directly = discount_the_network(&mut all, endpoint);
        for server in &mut all {
            let fails_etcd = server.failed_checks().is_some_and(Checks::etcd_fails);
            if fails_etcd
                && server
                    .history
                    .is_some_and(|history| may_await_an_election(reports, history))
            {
                server.fault = None;
            }
        }
        let away = all.iter().filter(|server| server.is_away()).count();
        // A restart passes through states that are no confirmed fault: a first refusal, and 403s until RBAC has loaded.
        let is_between = |server: &Server<'_>| {
            server
                .history
                .is_some_and(|history| history.shutdown_since.is_some())
        };
        for server in all.iter_mut().filter(|server| {
            if server.is_away() {
                away == 1
            } else {
                is_between(server)
            }
        }) {
            server.planned = server.reason_to_be_away(reports);
        }
        Self {
            endpoint,
            all,
            seen_directly,
        }
    }

    /// The endpoint's failure, unless the only API server is expected to be away.
    pub fn endpoint_fault(&self, reports: &Reports<'_>) -> Option<&'a Probe> {
        let endpoint = self.endpoint?;
        let only_server_restarts = self.all.len() <= 1
            && (self.all.iter().any(|server| server.planned.is_some())
                || self.restarts_alone(reports).is_some());
        endpoint
            .confirmed_fault()
            .filter(|_| !only_server_restarts && !may_await_an_election(reports, endpoint))
    }

    /// Whether a server is lost, and a connection through the endpoint has failed so lately that more may.
    pub fn endpoint_may_lead_to_a_lost_one(&self, reports: &Reports<'_>) -> bool {
        let last_fault = self.endpoint.and_then(ProbeHistory::last_failed);
        self.lost().next().is_some()
            && last_fault.is_some_and(|at| reports.clock - at < LUCKY_STREAK)
    }

    /// When the one API server that is known only as the endpoint began its graceful restart.
    pub fn restarts_alone(&self, reports: &Reports<'_>) -> Option<Time> {
        let since = self
            .endpoint?
            .shutdown_since
            .map(|since| since + reports.skew());
        since.filter(|_| {
            self.all.len() <= 1
                && !self.seen_directly
                && reports.is_within(since, reports.thresholds().shutdown_grace)
        })
    }

    pub fn has_a_planned_restart(&self, reports: &Reports<'_>) -> bool {
        self.all.iter().any(|server| server.planned.is_some())
            || self.restarts_alone(reports).is_some()
    }

    pub fn on(&self, node: &str) -> Option<&Server<'a>> {
        self.all.iter().find(|server| server.name == node)
    }

    pub fn ready(&self) -> impl Iterator<Item = &Server<'a>> {
        self.all
            .iter()
            .filter(|server| server.state == ServerState::Ready)
    }

    /// Those that are away without a plan.
    pub fn lost(&self) -> impl Iterator<Item = &Server<'a>> {
        self.all
            .iter()
            .filter(|server| server.is_away() && server.planned.is_none())
    }

    pub fn direct_evidence(&self) -> impl Iterator<Item = Evidence> {
        self.all.iter().filter_map(|server| {
            Some(probe_evidence(
                server.name,
                server.history?.latest.as_ref()?,
            ))
        })
    }

    pub fn redundancy(&self) -> String {
        match (
            self.all.iter().filter(|server| !server.is_away()).count(),
            self.all.len(),
        ) {
            (0, _) => "No API server serves.".to_owned(),
            (serving, all) => format!("{serving} of {all} API servers serve."),
        }
    }
}

/// When the leader's master is taken down on purpose, every etcd check fails until another member leads.
fn may_await_an_election(reports: &Reports<'_>, history: &ProbeHistory) -> bool {
    let has_just_failed = history.last_ready.is_some()
        && history.failing_since > Some(reports.clock - ELECTION_GRACE);
    let is_restarting = |master: &Node<'_>| {
        reports
            .planned_restart(Operand::ETCD, master.name())
            .is_some()
    };
    has_just_failed && reports.masters.len() >= 3 && reports.masters.iter().any(is_restarting)
}

/// A laptop often cannot reach the masters at all. Failures count only beside a server that does answer, or when the
/// endpoint fails too and something at that address refuses or speaks.
fn discount_the_network(servers: &mut [Server<'_>], endpoint: Option<&ProbeHistory>) -> bool {
    let answering_since = servers
        .iter()
        .filter_map(|server| server.history?.answering_since)
        .min();
    let endpoint_fails = endpoint.is_some_and(|endpoint| endpoint.confirmed_fault().is_some());
    if answering_since.is_none() {
        discount_gateway(servers, endpoint);
    }
    let something_is_there = servers
        .iter()
        .filter_map(|server| server.fault)
        .any(|probe| !is_silence(probe));
    let seen_directly = answering_since.is_some() || (endpoint_fails && something_is_there);
    for server in servers.iter_mut().filter(|server| server.state.is_fault()) {
        if !seen_directly {
            (server.state, server.fault) = (ServerState::NotReachableFromHere, None);
        } else if server.fault.is_some_and(|probe| {
            is_silence(probe)
                && answering_since.is_some_and(|at| probe.started < at - Span::seconds(1))
        }) {
            // The network has only just come back, and this probe is from before that.
            server.fault = None;
        }
    }
    seen_directly
}

/// Behind a gateway that ends TLS, such as Teleport, no API server ever holds a certificate that verifies for the
/// kubeconfig. Such a failure counts only of a server that has been ready, or if the endpoint fails in the same way.
fn discount_gateway(servers: &mut [Server<'_>], endpoint: Option<&ProbeHistory>) {
    let kind_of = |probe: &Probe| probe.outcome.failure().map(|failure| failure.fault);
    let at_endpoint = endpoint
        .and_then(ProbeHistory::confirmed_fault)
        .and_then(kind_of);
    for server in servers {
        let kind = server.fault.and_then(kind_of);
        let is_foreign = matches!(kind, Some(FailureKind::WrongName | FailureKind::Untrusted));
        let has_been_ready = server
            .history
            .is_some_and(|history| history.last_ready.is_some());
        if is_foreign && !has_been_ready && kind != at_endpoint {
            server.state = ServerState::NotReachableFromHere;
            server.fault = None;
        }
    }
}

impl<'a> Server<'a> {
    fn on(reports: &Reports<'a>, node: &'a str) -> Self {
        let pod = reports.static_pod(Operand::API_SERVER, node);
        Self {
            name: node,
            node: Some(node),
            address: None,
            history: None,
            state: ServerState::Unknown,
            fault: None,
            pod,
            planned: None,
        }
    }

    fn probed(reports: &Reports<'a>, backend: &'a Backend) -> Self {
        let history = reports
            .state
            .probes(&ProbeTarget::Backend(backend.address.clone()));
        Self {
            node: backend.node.as_deref(),
            address: Some(&backend.address),
            history,
            state: history.map_or(ServerState::Unknown, ProbeHistory::state),
            fault: history.and_then(ProbeHistory::confirmed_fault),
            ..Self::on(reports, backend.node.as_deref().unwrap_or(&backend.address))
        }
    }

    /// Pod readiness stands in where no probe can tell.
    pub fn pod_says_unready(&self) -> bool {
        let probed = self.state == ServerState::Ready || self.state.is_fault();
        !probed && self.pod.is_some_and(|pod| pod.not_ready().is_some())
    }

    /// Whether our probes have seen it ready, and have confirmed no fault since. A machine is asked only once,
    /// perhaps during an election, so what it says against the server may pass.
    pub fn has_no_fault_yet(&self) -> bool {
        self.fault.is_none() && self.history.is_some_and(|own| own.last_ready.is_some())
    }

    pub fn is_away(&self) -> bool {
        self.fault.is_some() || self.state == ServerState::ShuttingDown || self.pod_says_unready()
    }

    fn reason_to_be_away(&self, reports: &Reports<'_>) -> Option<(Time, String)> {
        let shutdown = self
            .history
            .and_then(|history| history.shutdown_since)
            .map(|since| since + reports.skew());
        // By the time that its Node is missed, it should have been back.
        let is_overdue = self.node.is_some_and(|node| {
            reports.is_node_down(node)
                || reports
                    .host(node)
                    .is_some_and(|host| host.keeps_failing_alone(Program::ApiServer))
        });
        let witnessed = shutdown.filter(|_| {
            !is_overdue && reports.is_within(shutdown, reports.thresholds().shutdown_grace)
        });
        let stated = self
            .node
            .and_then(|node| reports.planned_restart(Operand::API_SERVER, node));
        stated.or_else(|| Some((witnessed?, "it was stopped gracefully".to_owned())))
    }

    pub fn failed_checks(&self) -> Option<&'a Checks> {
        self.fault?.outcome.checks()
    }

    pub fn since(&self, reports: &Reports<'_>) -> Option<Time> {
        let probed = self
            .history
            .filter(|_| self.state != ServerState::NotReachableFromHere)
            .and_then(|h| h.failing_since);
        let reported = self.pod.and_then(|pod| pod.not_ready()?.since());
        probed
            .map(|since| since + reports.skew())
            .into_iter()
            .chain(reported)
            .min()
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        let probe = self
            .history
            .and_then(|history| history.latest.as_ref())
            .filter(|_| !self.pod_says_unready());
        let pod = self
            .pod
            .and_then(|pod| Some(Evidence::condition(pod.0, pod.not_ready()?)));
        probe
            .map(|probe| probe_evidence(self.name, probe))
            .into_iter()
            .chain(pod)
            .collect()
    }
}

pub fn probe_evidence(name: &str, probe: &Probe) -> Evidence {
    let place = match probe.target.address() {
        Some(address) if address == name => address.to_owned(),
        Some(address) => format!("{name} ({address})"),
        None if probe.resolved.is_empty() => name.to_owned(),
        None => format!("{name} ({})", probe.resolved.join(", ")),
    };
    Evidence::new(
        format!("probe of {place}"),
        format!("/readyz: {}", probe.outcome),
        Some(probe.started),
    )
    .into_proof()
}

/// The API servers that the cluster itself names, or `None` while it has not said.
///
/// A dead server drops out of the endpoints, so masters and static pods count too.
pub fn discover(reports: &Reports<'_>) -> Option<Vec<Backend>> {
    if !reports.state.has_facts(&Scope::all(Kind::Node))
        || !reports.state.has_answered(&KUBERNETES.slices())
    {
        return None;
    }
    let advertised = KUBERNETES
        .ready_endpoints(reports.state)
        .unwrap_or_default();
    let usual_port = advertised
        .iter()
        .find_map(|(_, port)| *port)
        .unwrap_or(6443);
    let mut found = BTreeMap::new();
    for (host, port) in &advertised {
        let node = reports
            .masters
            .iter()
            .find(|node| node.addresses().any(|own| own == *host));
        found.insert(
            Address::new(host, port.unwrap_or(usual_port)),
            node.map(|node| node.name()),
        );
    }
    for pod in reports.static_pods(Operand::API_SERVER) {
        found.extend(
            pod.0
                .annotation(KUBEADM_ADDRESS)
                .map(|stated| (Address::from(stated), Some(pod.node()))),
        );
    }
    // If the servers advertise addresses that are not their nodes', a node's address would be a wrong guess.
    if found.values().all(Option::is_some) {
        let unlisted: Vec<_> = reports
            .masters
            .iter()
            .filter(|node| !found.values().any(|n| *n == Some(node.name())))
            .collect();
        for node in unlisted
            .into_iter()
            .filter(|node| has_had_a_server(reports, node.0))
        {
            found.extend(
                node.addresses()
                    .next()
                    .map(|host| (Address::new(host, usual_port), Some(node.name()))),
            );
        }
    }
    Some(
        found
            .into_iter()
            .map(|(address, node)| Backend {
                address,
                node: node.map(NodeName::from),
            })
            .collect(),
    )
}

/// A master that is still joining has no API server to lose.
fn has_had_a_server(reports: &Reports<'_>, node: &Object) -> bool {
    reports
        .static_pod(Operand::API_SERVER, node.name())
        .is_some()
        || node
            .created()
            .is_none_or(|made| reports.age(made).num_minutes() > 30)
}

/// Whether nothing at all came back, not even a refusal.
pub fn is_silence(probe: &Probe) -> bool {
    probe
        .outcome
        .failure()
        .is_some_and(|failure| failure.layer <= Layer::Tcp && failure.fault != FailureKind::Refused)
}
