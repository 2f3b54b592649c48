//! Each etcd member, as its operator, its pod, its peers and the API server beside it report it.

use std::collections::BTreeMap;

use super::{machine::RunState, said::Said};
use crate::diagnose::facts::inventory::Topology;
use crate::diagnose::facts::reports::Reports;
use crate::{
    diagnose::{
        Evidence, Flavor,
        servers::{Server, Servers, is_silence},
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
/// How long its peers may miss a member before anything else does.
const TIME_TO_NOTICE: Span = Span::seconds(15);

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
    pub(in crate::diagnose) fn all(reports: &Reports<'_>, servers: &Servers<'_>) -> Vec<Self> {
        let mut members = Members::default();
        members.add_pods(reports, servers);
        members.add_reports(reports);
        members.add_probes(reports, servers);
        if !members.0.is_empty() && reports.topology() != Topology::Managed {
            let has_an_operator = reports
                .operators()
                .iter()
                .any(|operator| operator.name() == "etcd");
            for node in &reports.masters {
                members.named(node.name()).is_known |=
                    has_an_operator && node.not_ready().is_none();
            }
        }

        let mut members: Vec<_> = members.0.into_values().collect();
        discount_if_written_since(reports, &mut members);
        // No plan takes two members down together.
        let mut down = members.iter_mut().filter(|member| member.is_away());
        if let (Some(only), None) = (down.next(), down.next()) {
            // Its pod's status is as old as the last word of a kubelet whose API server is away.
            let beside_it = servers.on(&only.name).filter(|_| !only.is_missed_by_etcd);
            let is_crashing = reports.is_crashing(Operand::ETCD, &only.name);
            only.planned = reports
                .planned_restart(Operand::ETCD, &only.name)
                .or_else(|| {
                    beside_it?
                        .planned
                        .clone()
                        .filter(|_| !is_crashing && reports.flavor == Flavor::Kubernetes)
                })
                .map(|(_, why)| why);
        }
        members
    }

    pub fn is_away(&self) -> bool {
        !self.trouble.is_empty()
    }

    /// What etcd's members say of their peers. What had ended before this member went away was of an earlier outage.
    pub fn complaints_since<'a>(&self, reports: &Reports<'a>) -> Vec<Said<'a>> {
        let earliest = self.since.map(|since| since - TIME_TO_NOTICE);
        let mut complaints = reports.said_by(Program::Etcd, Sign::PeerDown, Span::minutes(5));
        complaints.retain(|said| said.last.is_none() || said.last >= earliest);
        complaints
    }

    fn fails(&mut self, evidence: Evidence) {
        self.since = self.since.into_iter().chain(evidence.at).min();
        self.trouble.push(evidence);
    }

    fn add_pod(&mut self, reports: &Reports<'_>, servers: &Servers<'_>, pod: Pod<'_>) {
        let is_probed = is_judged_by_probes(reports, servers, pod.node());
        let repeats_its_node = only_repeats_its_node(reports, servers, pod);
        self.is_known = is_probed || !repeats_its_node;
        let etcd = pod.container("etcd");
        if let Some(etcd) = etcd
            && etcd.is_crash_looping(reports.now)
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
            && !is_seen_to_run(reports, servers, pod.node())
        {
            self.fails(Evidence::condition(pod.0, ready));
        }
        self.add_peers_complaints(reports, servers, pod);
    }

    /// They back other evidence. Alone they count only if several peers still make them.
    fn add_peers_complaints(&mut self, reports: &Reports<'_>, servers: &Servers<'_>, pod: Pod<'_>) {
        let Some(node) = reports.node(pod.node()) else {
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
        let server = servers
            .on(pod.node())
            .filter(|server| server.state == ServerState::Ready);
        let last_fault = server.and_then(|server| server.history?.last_failed());
        let back_since = ready_since.max(last_fault.map(|at| at + reports.skew()));
        let settled_since = back_since.map(|since| since + Span::minutes(1));
        let mut complaints = reports.said_by(Program::Etcd, Sign::PeerDown, Span::minutes(3));
        complaints
            .retain(|said| said.address().is_some_and(is_its_address) && said.last > settled_since);
        let mut counts = BTreeMap::<_, u32>::new();
        for said in &complaints {
            *counts.entry(said.node).or_default() += said.count;
        }
        let insisting_peers = counts.values().filter(|count| **count >= 3).count();
        let enough = if reports.is_node_down(pod.node()) && server.is_none() {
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

    fn add_pods(&mut self, reports: &Reports<'_>, servers: &Servers<'_>) {
        for pod in reports.static_pods(Operand::ETCD) {
            self.named(pod.node()).add_pod(reports, servers, pod);
        }
    }

    /// What the etcd operator and the nodes say, and the output of etcdctl that a must-gather holds.
    fn add_reports(&mut self, reports: &Reports<'_>) {
        for condition in reports.conditions_of(&["EtcdMembers"]) {
            for name in unhealthy_members(&condition.message) {
                let member = self.named(&node_of_member(reports, name));
                member.fails(condition.evidence());
                member.is_reported = true;
                member.is_missed_by_etcd = true;
            }
        }
        // k3s and RKE2 put each member's standing on its node. A new one is a learner for a while.
        for node in &reports.masters {
            if let Some(voter) = node.0.condition("EtcdIsVoter")
                && voter.is_false()
                && reports.has_lasted(voter.since(), Span::minutes(5))
            {
                self.named(node.name())
                    .fails(Evidence::condition(node.0, voter));
            }
        }
        for stated in reports.state.etcd_members() {
            let member = self.named(&stated.name);
            member.is_known = true;
            if let Some(error) = &stated.error {
                member.fails(Evidence::new("etcd_info", error, None));
                member.is_missed_by_etcd = true;
            }
        }
    }

    /// An API server's etcd check fails alike when its member is dead, and when that member only lacks a leader.
    fn add_probes(&mut self, reports: &Reports<'_>, servers: &Servers<'_>) {
        let lacks_quorum = every_server_fails_etcd(servers);
        let servers = &servers.all;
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
                self.add_failed_probe(reports, server);
            }
            if port_is_open.is_some() && (is_down || lacks_quorum) {
                self.named(server.name).port_is_open = port_is_open;
            }
        }
    }

    fn add_failed_probe(&mut self, reports: &Reports<'_>, server: &Server<'_>) {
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
        member.since = member.since.into_iter().chain(server.since(reports)).min();
    }
}

/// A write takes a majority, so it refutes the pods' statuses if those say that a majority was down by then.
fn discount_if_written_since(reports: &Reports<'_>, members: &mut [Member]) {
    let all = members.len();
    let mut away: Vec<_> = members
        .iter_mut()
        .filter(|member| member.is_away())
        .collect();
    let all_down_since = away.iter().map(|member| member.since).max().flatten();
    if away.len() * 2 < all
        || !all_down_since.is_some_and(|since| reports.has_written_since(since + Span::minutes(1)))
    {
        return;
    }

    away.retain(|member| {
        member.port_is_open.is_none()
            && !member.is_missed_by_etcd
            && !reports.is_crashing(Operand::ETCD, &member.name)
            && !reports.is_node_down(&member.name)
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
fn is_judged_by_probes(reports: &Reports<'_>, servers: &Servers<'_>, node: &str) -> bool {
    let Some(server) = servers.on(node) else {
        return false;
    };
    // While its own pod is being replaced, another master's stands in.
    let pod = server
        .pod
        .or_else(|| reports.static_pods(Operand::API_SERVER).next());
    let etcd_servers = pod.and_then(|pod| pod.spec().flag("etcd-servers"));
    etcd_servers.is_some_and(|urls| !urls.contains(','))
        && latest_checks(server).is_some_and(Checks::tests_etcd)
}

/// A kubelet cannot correct its pods' status while its API server is away. The machine itself knows better.
fn is_seen_to_run(reports: &Reports<'_>, servers: &Servers<'_>, node: &str) -> bool {
    let host = reports.host(node).filter(|_| {
        servers
            .on(node)
            .is_some_and(|server| server.state == ServerState::Unreachable)
    });
    host.is_some_and(|host| host.state(Program::Etcd) == RunState::Running)
}

/// When a Node stops being Ready, the controller manager marks its pods so too, and gives no reason. Static pods run on
/// without their kubelet, so that counts only if the machine answers no probe either.
fn only_repeats_its_node(reports: &Reports<'_>, servers: &Servers<'_>, pod: Pod<'_>) -> bool {
    let fault = servers.on(pod.node()).and_then(|server| server.fault);
    reports.is_node_down(pod.node())
        && pod
            .not_ready()
            .is_some_and(|ready| ready.reason().is_empty())
        && !fault.is_some_and(is_silence)
}

pub(super) fn latest_checks<'a>(server: &Server<'a>) -> Option<&'a Checks> {
    server.history?.latest.as_ref()?.outcome.checks()
}

fn etcd_port_is_open(server: &Server<'_>) -> Option<bool> {
    latest_checks(server)?.etcd_listens
}

/// Of those that answer a probe, and for more than a blip.
pub(super) fn every_server_fails_etcd(servers: &Servers<'_>) -> bool {
    let servers = &servers.all;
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
fn node_of_member(reports: &Reports<'_>, name: &str) -> String {
    let Some(address) = name.strip_prefix("NAME-PENDING-") else {
        return name.to_owned();
    };
    let node = reports
        .masters
        .iter()
        .find(|node| node.addresses().any(|known| known == address));
    node.map_or(address, |node| node.name()).to_owned()
}
