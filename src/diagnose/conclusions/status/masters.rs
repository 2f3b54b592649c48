//! The API's endpoint, and each master's node, API server and etcd member.

use super::{Status, Tone};
use crate::{
    diagnose::{Area, Cluster, Finding, Severity, members::Member, servers::Server},
    model::{
        ObjectId,
        probe::{Checks, FailureKind, ProbeHistory, ServerState},
        view::{Node, Operand},
    },
};

pub fn node(cluster: &Cluster<'_>, node: Node<'_>) -> Status {
    let tone = || match cluster.planned_work(node) {
        Some(_) => Tone::Note,
        None => Severity::critical_if(node.is_master()).into(),
    };
    let status = match (node.not_ready(), node.pressures().next()) {
        (Some(ready), _) if ready.is_false() => tone().saying("NotReady"),
        (Some(_), _) => tone().saying("Unknown"),
        (None, Some(pressure)) => Tone::Warning.saying(pressure.name()),
        _ if node.is_cordoned() => Tone::Note.saying("cordoned"),
        _ => Tone::Good.saying("Ready"),
    };
    status.unless_stale(cluster.are_masters_current())
}

/// A balancer needs some seconds to eject a server that restarts, and that is no fault.
pub fn endpoint(cluster: &Cluster<'_>, findings: &[Finding], history: &ProbeHistory) -> Status {
    let status = probed(history.state(), Some(history));
    if status.tone.is_fault()
        && cluster.servers().has_a_planned_restart(cluster)
        && !findings.iter().any(Finding::is_alarm)
    {
        return Tone::Note.saying(status.text);
    }
    status
}

pub fn api_server(cluster: &Cluster<'_>, server: &Server<'_>) -> Status {
    use ServerState::{NotReachableFromHere, Unknown};
    if server.planned.is_some() {
        return Tone::Note.saying("restarting");
    }
    let mut crashing = cluster.crashing(Operand::API_SERVER);
    let is_crashing = crashing.any(|(pod, _)| Some(pod.node()) == server.node);
    let is_unprobed = matches!(server.state, Unknown | NotReachableFromHere);
    let from_its_pod = match server.pod.filter(|_| is_unprobed) {
        _ if is_crashing => Tone::Critical.saying("crashing"),
        // A pod's status is frozen while its kubelet is silent.
        Some(pod) if cluster.is_node_silent(pod.node()) => Tone::Unknown.saying("unknown"),
        Some(pod) if pod.is_ready() => Tone::Good.saying("pod ready"),
        Some(_) => Tone::Critical.saying("pod not ready"),
        None => return probed(server.state, server.history),
    };
    from_its_pod.unless_stale(cluster.are_masters_current())
}

fn probed(state: ServerState, history: Option<&ProbeHistory>) -> Status {
    let is_refused = history
        .and_then(|history| history.latest.as_ref()?.outcome.failure())
        .is_some_and(|failure| failure.fault == FailureKind::Refused);
    match state {
        ServerState::Ready => Tone::Good.saying("ready"),
        ServerState::ShuttingDown => Tone::Note.saying("stopping"),
        ServerState::Unready => Tone::Critical.saying("not ready"),
        ServerState::Hung => Tone::Critical.saying("hung"),
        ServerState::Unreachable if is_refused => Tone::Critical.saying("refused"),
        ServerState::Unreachable => Tone::Critical.saying("no answer"),
        ServerState::BadCertificate => Tone::Critical.saying("bad cert"),
        ServerState::NotReachableFromHere | ServerState::Unknown => Tone::Unknown.saying("unknown"),
    }
}

pub fn etcd_member(cluster: &Cluster<'_>, findings: &[Finding], member: &Member) -> Status {
    // A member can be up while the database is full, or its disk is slow.
    let subject = |member: &Member| ObjectId::node(&member.name).to_string();
    let troubles_it = |finding: &&Finding| {
        let is_named = |member: &Member| finding.subjects.contains(&subject(member));
        let mut members = cluster.members().iter();
        is_named(member) || !members.any(|other| other.is_away() || is_named(other))
    };
    let alarms = findings.iter().filter(|finding| finding.is_alarm());
    let of_etcd = alarms.filter(|finding| finding.area() == Area::Etcd);
    let trouble = of_etcd.filter(troubles_it).map(|finding| finding.severity);
    match trouble.max() {
        _ if member.is_away() && member.planned.is_some() => Tone::Note.saying("restarting"),
        _ if member.is_away() => Tone::Critical.saying("down"),
        _ if cluster.has_lost_quorum() => Tone::Warning.saying("no quorum"),
        _ if !member.is_known => Tone::Unknown.saying("unknown"),
        Some(severity) => Tone::from(severity).saying("degraded"),
        None => Tone::Good
            .saying("up")
            .unless_stale(cluster.are_masters_current()),
    }
}

/// One of /readyz's checks. `None` if this server does not have it.
pub fn check(checks: &Checks, name: &str) -> Option<Status> {
    if checks.failed.iter().any(|check| check == name) {
        return Some(Tone::Critical.saying("fails"));
    }
    let passes = checks.passed.iter().any(|check| check == name);
    passes.then(|| Tone::Good.saying("ok"))
}

pub fn livez(history: &ProbeHistory) -> Option<Status> {
    let probe = history.livez.as_ref()?;
    // An answer from before the server began to fail says nothing of it now.
    if history.failing_since > Some(probe.started) {
        return None;
    }
    Some(match probe.outcome.state() {
        ServerState::Ready => Tone::Good.saying("ok"),
        state if state.is_fault() => Tone::Critical.saying("fails"),
        state => probed(state, None),
    })
}
