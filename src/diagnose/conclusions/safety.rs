//! Whether another master can be rebooted or drained now, and how loaded the masters are.

use std::fmt;

use crate::diagnose::{Area, servers::Server};
use crate::{
    diagnose::{Cluster, Finding, Severity, Topology, Verdict, advice::ApiAccess},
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
    let advice = |answer, why: &str| RebootAdvice {
        answer,
        why: why.to_owned(),
    };
    match cluster.topology() {
        Topology::Managed => {
            return advice(Answer::NotApplicable, "the control plane runs elsewhere");
        }
        Topology::SingleNode => {
            return advice(
                Answer::No,
                "it is the only one, so the API goes down with it",
            );
        }
        _ => {}
    }
    let risk = lost_redundancy(cluster)
        .or_else(|| standing_risk(findings))
        .or_else(|| only_just_back(cluster))
        .or_else(|| Some(format!("{} is high", super::strain::first(cluster)?)));
    if let Some(why) = risk {
        return advice(Answer::No, &why);
    }
    if let Some(why) = blind_spot(cluster, verdict) {
        return advice(Answer::Unknown, why);
    }
    let masters = cluster.masters.len();
    let why = format!("{masters} of {masters} masters and etcd members are up");
    advice(Answer::Yes, &why)
}

/// What is already down, or about to be.
fn lost_redundancy(cluster: &Cluster<'_>) -> Option<String> {
    if cluster.has_lost_quorum() {
        return Some("etcd has lost quorum".to_owned());
    }
    if cluster.api_access() == ApiAccess::Down {
        return Some("the API is down".to_owned());
    }
    let masters = &cluster.masters;
    if let Some(node) = masters.iter().find(|node| node.not_ready().is_some()) {
        return Some(format!("{} is already down", node.name()));
    }
    if let Some(member) = cluster.members().iter().find(|member| member.is_away()) {
        return Some(format!("etcd on {} is already down", member.name));
    }
    let servers = &cluster.servers().all;
    if let Some(server) = servers
        .iter()
        .find(|server| server.is_away() || server.state.is_fault() || server.planned.is_some())
    {
        return Some(format!("the API server on {} is not ready", server.name));
    }
    if let Some(node) = masters
        .iter()
        .find(|node| node.is_cordoned() || node.is_updating())
    {
        return Some(format!("{} is cordoned or being updated", node.name()));
    }
    if let Some(rollout) = cluster.rollouts().iter().find(|rollout| !rollout.is_done()) {
        return Some(format!(
            "{} has not finished its rollout",
            rollout.operand.name
        ));
    }
    let (members, _) = cluster.etcd_count();
    if members == 2 && cluster.topology() != Topology::TwoNode {
        return Some("etcd needs both of its two members".to_owned());
    }
    None
}

/// A roll pauses between two masters, and one that has just come back may fail again.
fn only_just_back(cluster: &Cluster<'_>) -> Option<String> {
    let was_away = |server: &&Server<'_>| {
        let mut samples = server
            .history
            .into_iter()
            .flat_map(|history| history.recent(cluster.clock, SETTLING));
        server.state == ServerState::Ready
            && samples.any(|sample| sample.state != ServerState::Ready)
    };
    let is_young = |pod: &Pod<'_>| {
        let ready = pod.0.condition_if_true("Ready");
        ready.is_some_and(|ready| !cluster.has_lasted(ready.since(), SETTLING))
    };
    let mut pods = [Operand::API_SERVER, Operand::ETCD]
        .into_iter()
        .flat_map(|operand| cluster.static_pods(operand));
    let server = cluster
        .servers()
        .all
        .iter()
        .find(was_away)
        .map(|server| server.name);
    let master = server.or_else(|| pods.find(is_young).map(Pod::node))?;
    Some(format!("{master} has been ready for under a minute"))
}

/// A finding because of which the master might not come back, or would be missed.
fn standing_risk(findings: &[Finding]) -> Option<String> {
    for finding in findings {
        // Accepting a fault keeps it out of the verdict, but makes no reboot safer.
        if finding.severity == Severity::Info && finding.accepted.is_none() {
            continue;
        }
        let why = match finding.area() {
            Area::Etcd => "etcd is already in trouble",
            Area::Certificate => "it may not rejoin until the certificates are repaired",
            Area::Image => "it may not come back while images cannot be pulled",
            Area::Overload => "the other API servers are already overloaded",
            _ if finding.severity == Severity::Critical => "the critical fault comes first",
            _ => continue,
        };
        return Some(why.to_owned());
    }
    if findings.iter().any(|finding| finding.is_pending()) {
        return Some("a possible fault is still being checked".to_owned());
    }
    None
}

fn blind_spot(cluster: &Cluster<'_>, verdict: Verdict) -> Option<&'static str> {
    if !cluster.state.is_fresh(&Scope::all(Kind::Node)) {
        return Some("the nodes' state is not current");
    }
    let servers = &cluster.servers().all;
    let servers_are_known = servers
        .iter()
        .all(|server| server.state == ServerState::Ready || server.pod.is_some());
    let members = cluster.members();
    let members_are_known = !members.is_empty() && members.iter().all(|member| member.is_known);
    if !servers_are_known || !members_are_known {
        return Some("not every API server and etcd member can be seen");
    }
    if verdict == Verdict::Unknown {
        return Some("too little is known of the cluster");
    }
    None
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
