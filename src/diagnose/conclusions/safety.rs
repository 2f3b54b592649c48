//! Whether another master can be rebooted or drained now, and how loaded the masters are.

use std::fmt;

use crate::{
    diagnose::{
        Area, Cluster, Finding, Severity, Topology, Verdict, advice::ApiAccess, servers::Server,
    },
    model::{
        Kind, Scope, Span,
        probe::ServerState,
        view::{Node, Operand, Pod, upgrade::share_in_use},
    },
};

const SETTLING: Span = Span::minutes(1);

#[derive(Clone, Debug, PartialEq)]
pub struct RebootAdvice {
    pub answer: Answer,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    Unknown,
    NotApplicable,
}

impl fmt::Display for RebootAdvice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answer = match self.answer {
            Answer::Yes => "Yes, one at a time",
            Answer::No => "No",
            Answer::Unknown => "Cannot tell",
            Answer::NotApplicable => "Not applicable",
        };
        write!(f, "{answer}: {}", self.why)
    }
}

pub(super) fn reboot_advice(
    cluster: &Cluster<'_>,
    findings: &[Finding],
    verdict: Verdict,
) -> RebootAdvice {
    let risk = || {
        lost_redundancy(cluster)
            .or_else(|| standing_risk(findings).map(str::to_owned))
            .or_else(|| only_just_back(cluster))
            .or_else(|| Some(format!("{} is high", super::strain::first(cluster)?)))
    };
    let all = cluster.masters.len();
    let (answer, why) = match cluster.topology() {
        Topology::Managed => (
            Answer::NotApplicable,
            "the control plane runs elsewhere".into(),
        ),
        Topology::SingleNode => (
            Answer::No,
            "it is the only one, so the API goes down with it".into(),
        ),
        _ if let Some(why) = risk() => (Answer::No, why),
        _ if let Some(why) = blind_spot(cluster, verdict) => (Answer::Unknown, why.into()),
        _ => (
            Answer::Yes,
            format!("{all} of {all} masters and etcd members are up"),
        ),
    };
    RebootAdvice { answer, why }
}

/// What is already down, or about to be.
fn lost_redundancy(cluster: &Cluster<'_>) -> Option<String> {
    let (masters, servers) = (&cluster.masters, &cluster.servers().all);
    let is_unready = |server: &&Server<'_>| {
        server.is_away() || server.state.is_fault() || server.planned.is_some()
    };
    let is_in_work = |node: &&Node<'_>| node.is_cordoned() || node.is_updating();
    Some(if cluster.has_lost_quorum() {
        "etcd has lost quorum".to_owned()
    } else if cluster.api_access() == ApiAccess::Down {
        "the API is down".to_owned()
    } else if let Some(node) = masters.iter().find(|node| node.not_ready().is_some()) {
        format!("{} is already down", node.name())
    } else if let Some(member) = cluster.members().iter().find(|member| member.is_away()) {
        format!("etcd on {} is already down", member.name)
    } else if let Some(server) = servers.iter().find(is_unready) {
        format!("the API server on {} is not ready", server.name)
    } else if let Some(node) = masters.iter().find(is_in_work) {
        format!("{} is cordoned or being updated", node.name())
    } else if let Some(rollout) = cluster.rollouts().iter().find(|rollout| !rollout.is_done()) {
        format!("{} has not finished its rollout", rollout.operand.name)
    } else if cluster.etcd_count().0 == 2 && cluster.topology() != Topology::TwoNode {
        "etcd needs both of its two members".to_owned()
    } else {
        return None;
    })
}

/// A roll pauses between two masters, and one that has just come back may fail again.
fn only_just_back(cluster: &Cluster<'_>) -> Option<String> {
    let was_away = |server: &&Server<'_>| {
        let history = server.history.into_iter();
        let mut samples = history.flat_map(|history| history.recent(cluster.clock, SETTLING));
        server.state == ServerState::Ready
            && samples.any(|sample| sample.state != ServerState::Ready)
    };
    let is_young = |pod: &Pod<'_>| {
        let ready = pod.0.condition_if_true("Ready");
        ready.is_some_and(|ready| !cluster.has_lasted(ready.since(), SETTLING))
    };
    let operands = [Operand::API_SERVER, Operand::ETCD].into_iter();
    let mut pods = operands.flat_map(|operand| cluster.static_pods(operand));
    let master = match cluster.servers().all.iter().find(was_away) {
        Some(server) => server.name,
        None => pods.find(is_young)?.node(),
    };
    Some(format!("{master} has been ready for under a minute"))
}

/// A finding because of which the master might not come back, or would be missed.
fn standing_risk(findings: &[Finding]) -> Option<&'static str> {
    // Accepting a fault keeps it out of the verdict, but makes no reboot safer.
    let is_a_fault =
        |finding: &&Finding| finding.severity > Severity::Info || finding.accepted.is_some();
    for finding in findings.iter().filter(is_a_fault) {
        return Some(match finding.area() {
            Area::Etcd => "etcd is already in trouble",
            Area::Certificate => "it may not rejoin until the certificates are repaired",
            Area::Image => "it may not come back while images cannot be pulled",
            Area::Overload => "the other API servers are already overloaded",
            _ if finding.severity == Severity::Critical => "the critical fault comes first",
            _ => continue,
        });
    }
    let is_pending = findings.iter().any(Finding::is_pending);
    is_pending.then_some("a possible fault is still being checked")
}

fn blind_spot(cluster: &Cluster<'_>, verdict: Verdict) -> Option<&'static str> {
    if !cluster.state.is_fresh(&Scope::all(Kind::Node)) {
        return Some("the nodes' state is not current");
    }
    let (servers, members) = (&cluster.servers().all, cluster.members());
    let is_unseen =
        |server: &Server<'_>| server.state != ServerState::Ready && server.pod.is_none();
    let members_are_known = !members.is_empty() && members.iter().all(|member| member.is_known);
    if servers.iter().any(is_unseen) || !members_are_known {
        return Some("not every API server and etcd member can be seen");
    }
    (verdict == Verdict::Unknown).then_some("too little is known of the cluster")
}

/// The share of a master's allocatable CPU and memory that is in use.
#[derive(Clone, Debug)]
pub struct Usage {
    pub node: String,
    pub cpu_percent: u32,
    pub memory_percent: u32,
}

pub fn usage(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Usage> {
    let metrics = cluster.state.find(&Kind::NodeMetrics, "", node.name())?;
    let percent = |resource| Some((share_in_use(node, metrics, resource)? * 100.0).round() as u32);
    Some(Usage {
        node: node.name().to_owned(),
        cpu_percent: percent("cpu")?,
        memory_percent: percent("memory")?,
    })
}

#[cfg(test)]
mod tests {
    use super::Answer;
    use crate::testing::*;

    #[test]
    fn no_master_is_rebooted_until_all_have_been_ready_for_a_while() {
        let answer = |minutes| {
            let world = World::kubeadm().condition(
                Kind::Pod,
                "kube-system/kube-apiserver-master-1",
                "Ready=True",
                "",
                minutes,
            );
            world.snapshot().diagnosis.reboot.answer
        };
        assert_eq!((answer(0), answer(2)), (Answer::No, Answer::Yes));
    }
}
