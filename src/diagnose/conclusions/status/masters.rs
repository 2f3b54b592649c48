//! The API's endpoint, and each master's node, API server and etcd member.

use super::{Status, Tone};
use crate::{
    diagnose::{Area, Cluster, Finding, members::Member, servers::Server},
    model::{
        ObjectId,
        probe::{Checks, FailureKind, ProbeHistory, ServerState},
        view::{Node, Operand},
    },
};

pub fn node(cluster: &Cluster<'_>, node: Node<'_>) -> Status {
    let status = if let Some(ready) = node.not_ready() {
        let tone = if cluster.planned_work(node).is_some() {
            Tone::Note
        } else if node.is_master() {
            Tone::Critical
        } else {
            Tone::Warning
        };
        tone.saying(if ready.is_false() {
            "NotReady"
        } else {
            "Unknown"
        })
    } else if let Some(pressure) = node.pressures().next() {
        Tone::Warning.saying(pressure.name())
    } else if node.is_cordoned() {
        Tone::Note.saying("cordoned")
    } else {
        Tone::Good.saying("Ready")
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
    if server.planned.is_some() {
        return Tone::Note.saying("restarting");
    }
    let is_crashing = cluster
        .crashing(Operand::API_SERVER)
        .any(|(pod, _)| Some(pod.node()) == server.node);
    let is_probed = !matches!(
        server.state,
        ServerState::Unknown | ServerState::NotReachableFromHere
    );
    let from_its_pod = match server.pod {
        _ if is_crashing => Tone::Critical.saying("crashing"),
        // A pod's status is frozen while its kubelet is silent.
        Some(pod) if !is_probed && cluster.is_node_silent(pod.node()) => {
            Tone::Unknown.saying("unknown")
        }
        Some(pod) if !is_probed && pod.is_ready() => Tone::Good.saying("pod ready"),
        Some(_) if !is_probed => Tone::Critical.saying("pod not ready"),
        _ => return probed(server.state, server.history),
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
    if member.is_away() {
        return match member.planned {
            Some(_) => Tone::Note.saying("restarting"),
            None => Tone::Critical.saying("down"),
        };
    }
    if cluster.has_lost_quorum() {
        return Tone::Warning.saying("no quorum");
    }
    if !member.is_known {
        return Tone::Unknown.saying("unknown");
    }
    // A member can be up while the database is full, or its disk is slow.
    let names = |finding: &Finding, name: &str| {
        finding.subjects.contains(&ObjectId::node(name).to_string())
    };
    let none_is_down = !cluster.members().iter().any(Member::is_away);
    let is_about_all = |finding: &Finding| {
        none_is_down
            && !cluster
                .members()
                .iter()
                .any(|any| names(finding, &any.name))
    };
    let trouble = findings
        .iter()
        .filter(|finding| finding.area() == Area::Etcd && finding.is_alarm())
        .filter(|finding| names(finding, &member.name) || is_about_all(finding))
        .map(|finding| finding.severity)
        .max();
    match trouble {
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
    if history
        .failing_since
        .is_some_and(|since| probe.started < since)
    {
        return None;
    }
    Some(match probe.outcome.state() {
        ServerState::Ready => Tone::Good.saying("ok"),
        state if state.is_fault() => Tone::Critical.saying("fails"),
        state => probed(state, None),
    })
}
