//! Each etcd member, as its operator, its pod, its peers and the API server beside it report it.

use std::collections::BTreeMap;

use super::machine::RunState;
use crate::{
    diagnose::{
        Cluster, Evidence, Flavor, Topology,
        servers::{Server, is_silence},
    },
    model::{
        Span, Time,
        address::host_of,
        complaint::Sign,
        machine::Program,
        probe::{Checks, ProbeHistory, ServerState},
        view::{Operand, Pod},
    },
};

/// How long after one follower another may still fail, once a new leader is elected.
const ELECTION: Span = Span::seconds(3);

#[derive(Default)]
pub struct Member {
    /// Its node; or an API server's address, where nothing names the node.
    pub name: String,
    /// Empty while nothing speaks against it.
    pub trouble: Vec<Evidence>,
    pub since: Option<Time>,
    /// Why it is expected to be down.
    pub planned: Option<String>,
    /// Whether anything has spoken for it.
    pub is_known: bool,
    /// Whether the etcd operator calls it unhealthy.
    pub is_reported: bool,
    /// Whether its peers, its operator or etcdctl say that it does not answer.
    pub is_missed_by_etcd: bool,
    /// Whether its client port accepts connections. It is tried only while an etcd check fails.
    pub port_is_open: Option<bool>,
}

impl Member {
    pub(in crate::diagnose) fn all(cluster: &Cluster<'_>) -> Vec<Self> {
        let mut members = Members::default();
        members.add_pods(cluster);
        members.add_reports(cluster);
        members.add_probes(cluster);
        if !members.0.is_empty() && cluster.topology() != Topology::Managed {
            let has_an_operator = cluster
                .operators()
                .iter()
                .any(|operator| operator.name() == "etcd");
            for node in &cluster.masters {
                members.named(node.name()).is_known |=
                    has_an_operator && node.not_ready().is_none();
            }
        }

        let mut members: Vec<_> = members.0.into_values().collect();
        discount_if_written_since(cluster, &mut members);
        // No plan takes two members down together.
        let mut down = members.iter_mut().filter(|member| member.is_away());
        if let (Some(only), None) = (down.next(), down.next()) {
            // Its pod's status is as old as the last word of a kubelet whose API server is away.
            let beside_it = cluster
                .servers()
                .on(&only.name)
                .filter(|_| !only.is_missed_by_etcd);
            let is_crashing = cluster
                .crashing(Operand::ETCD)
                .any(|(pod, _)| pod.node() == only.name);
            only.planned = cluster
                .planned_restart(Operand::ETCD, &only.name)
                .or_else(|| {
                    beside_it?
                        .planned
                        .clone()
                        .filter(|_| !is_crashing && cluster.flavor == Flavor::Kubernetes)
                })
                .map(|(_, why)| why);
        }
        members
    }

    pub fn is_away(&self) -> bool {
        !self.trouble.is_empty()
    }

    fn fails(&mut self, evidence: Evidence) {
        self.since = self.since.into_iter().chain(evidence.at).min();
        self.trouble.push(evidence);
    }

    fn add_pod(&mut self, cluster: &Cluster<'_>, pod: Pod<'_>) {
        let is_probed = is_judged_by_probes(cluster, pod.node());
        let repeats_its_node = only_repeats_its_node(cluster, pod);
        self.is_known = is_probed || !repeats_its_node;
        let etcd = pod.container("etcd");
        if let Some(etcd) = etcd
            && etcd.is_crash_looping(cluster.now)
        {
            self.fails(Evidence::fact(pod.0, etcd.describe()));
        }
        let metrics_sidecar_waits = pod
            .container("etcd-metrics")
            .is_some_and(|sidecar| !sidecar.waiting_reason().is_empty());
        let only_a_sidecar_fails =
            metrics_sidecar_waits && etcd.is_none_or(|etcd| etcd.started().is_some());
        if let Some(ready) = pod.not_ready()
            && !only_a_sidecar_fails
            && !is_probed
            && !repeats_its_node
            && !is_seen_to_run(cluster, pod.node())
        {
            self.fails(Evidence::condition(pod.0, ready));
        }
        self.add_peers_complaints(cluster, pod);
    }

    /// They back other evidence. Alone they count only if several peers still make them.
    fn add_peers_complaints(&mut self, cluster: &Cluster<'_>, pod: Pod<'_>) {
        let Some(node) = cluster.node(pod.node()) else {
            return;
        };
        let is_its_address = |peer: &str| {
            node.addresses()
                .any(|address| address == peer || address == host_of(peer))
        };
        let ready_since = pod
            .0
            .condition_if_true("Ready")
            .and_then(|ready| ready.since());
        let server = cluster
            .servers()
            .on(pod.node())
            .filter(|server| server.state == ServerState::Ready);
        let last_fault = server.and_then(|server| server.history?.last_failed());
        let back_since = ready_since.max(last_fault.map(|at| at + cluster.skew()));
        let settled_since = back_since.map(|since| since + Span::minutes(1));
        let mut complaints = cluster.said_by(Program::Etcd, Sign::PeerDown, Span::minutes(3));
        complaints
            .retain(|said| said.address().is_some_and(is_its_address) && said.last > settled_since);
        let mut counts = BTreeMap::<_, u32>::new();
        for said in &complaints {
            *counts.entry(said.node).or_default() += said.count;
        }
        let insisting_peers = counts.values().filter(|count| **count >= 3).count();
        let enough = if cluster.is_node_down(pod.node()) && server.is_none() {
            1
        } else {
            2
        };
        if self.is_away() || insisting_peers >= enough {
            for complaint in complaints.into_iter().take(2) {
                self.fails(complaint.evidence());
                self.is_missed_by_etcd = true;
            }
        }
    }
}

#[derive(Default)]
struct Members(BTreeMap<String, Member>);

impl Members {
    fn named(&mut self, name: &str) -> &mut Member {
        self.0.entry(name.to_owned()).or_insert_with(|| Member {
            name: name.to_owned(),
            ..Member::default()
        })
    }

    fn add_pods(&mut self, cluster: &Cluster<'_>) {
        for pod in cluster.static_pods(Operand::ETCD) {
            self.named(pod.node()).add_pod(cluster, pod);
        }
    }

    /// What the etcd operator and the nodes say, and the output of etcdctl that a must-gather holds.
    fn add_reports(&mut self, cluster: &Cluster<'_>) {
        for condition in cluster.conditions_of(&["EtcdMembers"]) {
            for name in unhealthy_members(&condition.message) {
                let member = self.named(&node_of_member(cluster, name));
                member.fails(condition.evidence());
                member.is_reported = true;
                member.is_missed_by_etcd = true;
            }
        }
        // k3s and RKE2 put each member's standing on its node. A new one is a learner for a while.
        for node in &cluster.masters {
            if let Some(voter) = node.0.condition("EtcdIsVoter")
                && voter.is_false()
                && cluster.has_lasted(voter.since(), Span::minutes(5))
            {
                self.named(node.name())
                    .fails(Evidence::condition(node.0, voter));
            }
        }
        for stated in cluster.state.etcd_members() {
            let member = self.named(&stated.name);
            member.is_known = true;
            if let Some(error) = &stated.error {
                member.fails(Evidence::new("etcd_info", error, None));
                member.is_missed_by_etcd = true;
            }
        }
    }

    /// An API server's etcd check fails alike when its member is dead, and when that member only lacks a leader.
    fn add_probes(&mut self, cluster: &Cluster<'_>) {
        let servers = &cluster.servers().all;
        let lacks_quorum = every_server_fails_etcd(cluster);
        let a_port_is_closed = servers
            .iter()
            .any(|server| etcd_port_is_open(server) == Some(false));
        for server in servers.iter().filter(|server| server.planned.is_none()) {
            let port_is_open = etcd_port_is_open(server);
            let is_confirmed = server.failed_checks().is_some_and(Checks::etcd_fails);
            let is_down = match port_is_open {
                Some(false) => is_confirmed || lacks_quorum,
                Some(true) => is_confirmed && !a_port_is_closed && fails_alone(servers, server),
                None if lacks_quorum => {
                    server.fault.is_some() && server.state == ServerState::Unreachable
                }
                None => is_confirmed && fails_alone(servers, server),
            };
            if is_down {
                self.add_failed_probe(cluster, server);
            }
            if port_is_open.is_some() && (is_down || lacks_quorum) {
                self.named(server.name).port_is_open = port_is_open;
            }
        }
    }

    fn add_failed_probe(&mut self, cluster: &Cluster<'_>, server: &Server<'_>) {
        let member = self.named(server.name);
        if etcd_port_is_open(server) == Some(false) {
            let source = format!("probe of {}", server.name);
            member.fails(Evidence::new(
                source,
                "etcd's port refuses connections",
                None,
            ));
        }
        if let Some(probe) = server.evidence().into_iter().next() {
            member.fails(probe);
        }
        member.since = member.since.into_iter().chain(server.since(cluster)).min();
    }
}

/// A write takes a majority, so it refutes the pods' statuses if those say that a majority was down by then.
fn discount_if_written_since(cluster: &Cluster<'_>, members: &mut [Member]) {
    let all = members.len();
    let mut away: Vec<_> = members
        .iter_mut()
        .filter(|member| member.is_away())
        .collect();
    let all_down_since = away.iter().map(|member| member.since).max().flatten();
    if away.len() * 2 < all
        || !all_down_since.is_some_and(|since| cluster.has_written_since(since + Span::minutes(1)))
    {
        return;
    }
    let is_crashing = |name: &str| {
        cluster
            .crashing(Operand::ETCD)
            .any(|(pod, _)| pod.node() == name)
    };
    away.retain(|member| {
        member.port_is_open.is_none()
            && !member.is_missed_by_etcd
            && !is_crashing(&member.name)
            && !cluster.is_node_down(&member.name)
    });
    for member in away {
        member.trouble.clear();
    }
}

/// Whether a server still fails its etcd check although an election is over, so that its own member is at fault.
/// When a leader hangs, its followers fail too, and come back one by one.
fn fails_alone(servers: &[Server<'_>], server: &Server<'_>) -> bool {
    let Some(history) = server.history else {
        return false;
    };
    let (Some(since), Some(failure)) = (history.failing_since, &history.latest) else {
        return false;
    };
    // An API server repeats its last answer to the etcd check for a second.
    let passes = |other: &ProbeHistory| {
        other.state() == ServerState::Ready
            && other.last_ready >= Some(since + Span::seconds(1))
            && other
                .last_failed()
                .is_none_or(|at| at < failure.started - ELECTION)
    };
    let others = servers.iter().filter(|other| other.name != server.name);
    let answering: Vec<_> = others
        .filter(|other| latest_checks(other).is_some_and(|checks| !checks.is_shutting_down()))
        .filter_map(|other| other.history)
        .collect();
    let passing = answering.iter().filter(|other| passes(other)).count();
    passing > 0 && (passing == answering.len() || passing > servers.len() / 2)
}

/// Where each API server uses only the member beside it, its etcd check is newer and more direct than that member's
/// `Ready` condition. The condition also fails during an election, and with the kubelet.
fn is_judged_by_probes(cluster: &Cluster<'_>, node: &str) -> bool {
    let Some(server) = cluster.servers().on(node) else {
        return false;
    };
    // While its own pod is being replaced, another master's stands in.
    let pod = server
        .pod
        .or_else(|| cluster.static_pods(Operand::API_SERVER).next());
    let etcd_servers = pod.and_then(|pod| pod.spec().flag("etcd-servers"));
    etcd_servers.is_some_and(|urls| !urls.contains(','))
        && latest_checks(server).is_some_and(Checks::tests_etcd)
}

/// A kubelet cannot correct its pods' status while its API server is away. The machine itself knows better.
fn is_seen_to_run(cluster: &Cluster<'_>, node: &str) -> bool {
    let host = cluster.host(node).filter(|_| {
        cluster
            .servers()
            .on(node)
            .is_some_and(|server| server.state == ServerState::Unreachable)
    });
    host.is_some_and(|host| host.state(Program::Etcd) == RunState::Running)
}

/// When a Node stops being Ready, the controller manager marks its pods so too, and gives no reason. Static pods run on
/// without their kubelet, so that counts only if the machine answers no probe either.
fn only_repeats_its_node(cluster: &Cluster<'_>, pod: Pod<'_>) -> bool {
    let fault = cluster
        .servers()
        .on(pod.node())
        .and_then(|server| server.fault);
    cluster.is_node_down(pod.node())
        && pod
            .not_ready()
            .is_some_and(|ready| ready.reason().is_empty())
        && !fault.is_some_and(is_silence)
}

fn latest_checks<'a>(server: &Server<'a>) -> Option<&'a Checks> {
    server.history?.latest.as_ref()?.outcome.checks()
}

fn etcd_port_is_open(server: &Server<'_>) -> Option<bool> {
    latest_checks(server)?.etcd_listens
}

/// Of those that answer a probe, and for more than a blip.
fn every_server_fails_etcd(cluster: &Cluster<'_>) -> bool {
    let servers = &cluster.servers().all;
    let is_confirmed = servers
        .iter()
        .any(|server| server.failed_checks().is_some_and(Checks::etcd_fails));
    is_confirmed
        && servers
            .iter()
            .filter_map(latest_checks)
            .all(Checks::etcd_fails)
}

/// From `2 of 3 members are available, master-1 is unhealthy`.
fn unhealthy_members(message: &str) -> impl Iterator<Item = &str> {
    message.split(", ").filter_map(|clause| {
        clause
            .strip_suffix(" is unhealthy")
            .or_else(|| clause.strip_suffix(" has not started"))
    })
}

/// The operator calls a member that has never started `NAME-PENDING-<address>`.
fn node_of_member(cluster: &Cluster<'_>, name: &str) -> String {
    let Some(address) = name.strip_prefix("NAME-PENDING-") else {
        return name.to_owned();
    };
    let node = cluster
        .masters
        .iter()
        .find(|node| node.addresses().any(|known| known == address));
    node.map_or(address, |node| node.name()).to_owned()
}

impl Cluster<'_> {
    /// How many members there are, and how many of them nothing speaks against.
    pub fn etcd_count(&self) -> (usize, usize) {
        let stated = self
            .conditions_of(&["EtcdMembers"])
            .find_map(|condition| condition.message.split(' ').nth(2)?.parse().ok());
        let all = stated.unwrap_or_else(|| self.members().len().max(self.servers().all.len()));
        let down = self
            .members()
            .iter()
            .filter(|member| member.is_away())
            .count();
        (all, all.saturating_sub(down))
    }

    /// Whether etcd serves no API server at all.
    pub fn has_lost_quorum(&self) -> bool {
        let servers = self.servers();
        let endpoint_fails_etcd = servers
            .endpoint_fault(self)
            .and_then(|probe| probe.outcome.checks())
            .is_some_and(Checks::etcd_fails);
        if every_server_fails_etcd(self) || (endpoint_fails_etcd && !servers.seen_directly) {
            return true;
        }

        // One passing etcd check proves a quorum. From OpenShift 4.19, a passing /readyz has no such check.
        let endpoint = servers
            .endpoint
            .and_then(|history| history.latest.as_ref()?.outcome.checks());
        let mut answers = servers.all.iter().filter_map(latest_checks).chain(endpoint);
        if answers.any(|checks| checks.passed.iter().any(|check| check == "etcd")) {
            return false;
        }
        let (all, up) = self.etcd_count();
        let is_unplanned = self
            .members()
            .iter()
            .any(|member| member.is_away() && member.planned.is_none());
        is_unplanned && up <= all / 2 && self.topology() != Topology::TwoNode
    }

    /// The API servers that fail their etcd check, while nothing yet tells whose member is at fault.
    pub fn etcd_suspects(&self) -> Vec<&Server<'_>> {
        let fails = |server: &&Server<'_>| {
            server.planned.is_none() && server.failed_checks().is_some_and(Checks::etcd_fails)
        };
        let mut suspects: Vec<_> = self.servers().all.iter().filter(fails).collect();
        if !suspects.is_empty()
            && (self.has_lost_quorum() || self.members().iter().any(Member::is_away))
        {
            suspects.clear();
        }
        suspects
    }

    /// The members that still run while others are down. A restore starts from one of them.
    pub fn etcd_survivors(&self) -> Vec<&Member> {
        let is_probed = every_server_fails_etcd(self);
        let runs = |member: &&Member| {
            !member.is_away()
                && if is_probed {
                    member.port_is_open == Some(true)
                } else {
                    member.is_known
                }
        };
        self.members().iter().filter(runs).collect()
    }

    /// What one more failure would do.
    pub fn etcd_margin(&self) -> String {
        if self.topology() == Topology::TwoNode {
            return "The other node carries the cluster alone.".to_owned();
        }
        let (all, up) = self.etcd_count();
        match up.checked_sub(all / 2 + 1) {
            None => format!("Only {up} of {all} etcd members are known to be up."),
            Some(0) => {
                format!("{up} of {all} etcd members remain: losing one more takes the API down.")
            }
            Some(spare) => {
                format!("{up} of {all} etcd members remain, {spare} more than quorum needs.")
            }
        }
    }
}
