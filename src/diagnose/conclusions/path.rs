//! The broken path: the parts that an incident touches, from whoever suffers down to the fault.

use super::status::{Tone, groups};
use crate::diagnose::{
    Cluster, Finding, Topology, facts::machine::RunState, map::Part, members::Member,
    walkthrough::Step,
};
use crate::model::{machine::Program, probe::ServerState};

const MAX_HOPS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    /// A name, or a count such as `2 of 3`.
    pub label: String,
    /// What it is: `node`, `operator`, `API servers`.
    pub kind: &'static str,
    pub tone: Tone,
    /// The findings about it, as indices of the diagnosis's.
    pub findings: Vec<usize>,
    pub is_cause: bool,
    /// The step of the walkthrough that looks at this part, if one does.
    pub step: Option<Step>,
}

impl Hop {
    /// One that no finding is about.
    fn well(kind: &'static str, label: &str, step: Option<Step>) -> Self {
        Self {
            label: label.to_owned(),
            kind,
            tone: Tone::Good,
            findings: Vec::new(),
            is_cause: false,
            step,
        }
    }
}

/// Which of the stages that every request passes it is about.
fn stage_of(finding: &Finding) -> Option<Step> {
    match finding.parts().first()? {
        Part::Endpoint => Some(Step::Balancer),
        Part::ApiServer(_) | Part::Api | Part::ApiCapacity => Some(Step::ApiServers),
        Part::EtcdMember(_) | Part::Quorum | Part::Etcd => Some(Step::Etcd),
        _ => None,
    }
}

/// The caller comes first. `root` is an index of `findings`, which are ranked.
pub(super) fn of(cluster: &Cluster<'_>, findings: &[Finding], root: usize) -> Vec<Hop> {
    let tree: Vec<_> = groups::tree(findings, root).collect();
    let mut hops = if tree.iter().any(|&at| stage_of(&findings[at]).is_some()) {
        of_a_request(cluster, findings, &tree)
    } else {
        of_the_longest_chain(cluster, findings, &tree)
    };
    hops.drain(..hops.len().saturating_sub(MAX_HOPS));
    hops
}

/// The path of every request, for when no incident has one of its own.
pub fn usual(cluster: &Cluster<'_>) -> Vec<Hop> {
    of_a_request(cluster, &[], &[])
}

fn of_a_request(cluster: &Cluster<'_>, findings: &[Finding], tree: &[usize]) -> Vec<Hop> {
    let servers = cluster.servers();
    let serving = servers
        .all
        .iter()
        .filter(|server| !server.is_away())
        .count();
    let (members, members_up) = cluster.etcd_count();
    let endpoint_answers = servers
        .endpoint
        .is_some_and(|endpoint| endpoint.state() == ServerState::Ready);
    let a_server_answers = endpoint_answers || servers.ready().next().is_some();
    let is_current = cluster.are_masters_current();
    let share = |some: usize, all: usize| {
        if all == 0 {
            "not seen".to_owned()
        } else {
            format!("{some} of {all}")
        }
    };
    let endpoint = if cluster.api_host().is_empty() {
        "not probed"
    } else {
        cluster.api_host()
    };
    let is_unseen = |member: &&Member| {
        !member.is_known && !member.is_away() && cluster.is_node_down(&member.name)
    };
    let unseen = cluster.members().iter().filter(is_unseen).count();
    let mut pods = servers.all.iter().filter_map(|server| server.pod);
    let servers_are_known = a_server_answers || (is_current && pods.any(|pod| pod.is_ready()));
    let all_are_seen = unseen == 0 && cluster.members().iter().any(|member| member.is_known);
    let etcd_is_known = a_server_answers || (is_current && all_are_seen);
    let serving = share(serving, servers.all.len());
    let members = share(members_up.saturating_sub(unseen), members);
    let stages = [
        (Step::Balancer, "endpoint", endpoint, endpoint_answers),
        (Step::ApiServers, "API servers", &serving, servers_are_known),
        (Step::Etcd, "etcd", &members, etcd_is_known),
    ];
    let mut hops = vec![Hop::well("caller", "clients", None)];
    for (stage, kind, label, is_known) in stages {
        let about: Vec<_> = tree
            .iter()
            .copied()
            .filter(|&at| stage_of(&findings[at]) == Some(stage))
            .collect();
        if stage == Step::Etcd && about.is_empty() && cluster.topology() == Topology::Managed {
            continue;
        }
        let (label, is_known) = match running_on_machines(cluster, stage) {
            Some((running, all)) if !is_known => (share(running, all), running == all),
            None if !is_known && about.is_empty() && stage != Step::Balancer => {
                ("not seen".to_owned(), false)
            }
            _ => (label.to_owned(), is_known),
        };
        // A capture holds no probe, and nothing else speaks for the endpoint.
        if stage == Step::Balancer
            && about.is_empty()
            && servers.endpoint.is_none()
            && !cluster.is_live()
        {
            continue;
        }
        let tone = match tone_of(findings, &about) {
            Some(tone) => tone,
            None if is_known => Tone::Good,
            // Another incident's finding is about it.
            None if stage == Step::Balancer
                && !tree.is_empty()
                && servers.endpoint_fault(cluster).is_some() =>
            {
                Tone::Critical
            }
            None => Tone::Unknown,
        };
        hops.push(Hop {
            label,
            kind,
            tone,
            is_cause: tree.first().is_some_and(|root| about.contains(root)),
            findings: about,
            step: Some(stage),
        });
    }
    if let Some(&root) = tree.first()
        && stage_of(&findings[root]).is_none()
    {
        hops.push(hop(findings, root));
    }
    hops
}

/// On how many of the machines at hand a stage runs, and how many have it.
fn running_on_machines(cluster: &Cluster<'_>, stage: Step) -> Option<(usize, usize)> {
    let program = match stage {
        Step::ApiServers => Program::ApiServer,
        Step::Etcd => Program::Etcd,
        _ => return None,
    };
    let states = cluster
        .hosts()
        .iter()
        .map(|host| host.state(host.process_of(program)));
    let states: Vec<_> = states.filter(|state| *state != RunState::Absent).collect();
    let running = states
        .iter()
        .filter(|state| **state == RunState::Running)
        .count();
    (!states.is_empty()).then_some((running, states.len()))
}

fn of_the_longest_chain(cluster: &Cluster<'_>, findings: &[Finding], tree: &[usize]) -> Vec<Hop> {
    // Of equally long chains, the first is the worst.
    let leaf = tree
        .iter()
        .copied()
        .rev()
        .max_by_key(|&at| findings[at].depth);
    let mut hops: Vec<Hop> = Vec::new();
    for at in std::iter::successors(leaf, |&at| findings[at].caused_by) {
        let next = hop(findings, at);
        match hops.last_mut() {
            Some(last) if (&last.label, last.kind) == (&next.label, next.kind) => {
                last.findings.insert(0, at);
                last.is_cause = next.is_cause;
                last.tone = tone_of(findings, &last.findings).unwrap_or(next.tone);
            }
            _ => hops.push(next),
        }
    }
    // A node that is well shows that the fault goes no deeper.
    if let Some(&root) = tree.first()
        && let [name] = &findings[root].links.nodes[..]
        && cluster.node(name).is_some_and(|node| node.is_quiet())
        && hops.iter().all(|hop| hop.label != *name)
    {
        hops.push(Hop::well("node", name, Some(Step::Nodes)));
    }
    hops
}

fn hop(findings: &[Finding], at: usize) -> Hop {
    let finding = &findings[at];
    let area = finding.rule.id.split('.').next().unwrap_or_default();
    let (kind, label) = match finding.parts().first() {
        Some(Part::Other(name)) => (area, name.clone()),
        Some(part) => name_of(part),
        None => (area, finding.subjects.first().cloned().unwrap_or_default()),
    };
    Hop {
        label,
        kind,
        tone: groups::severity(finding).into(),
        findings: vec![at],
        step: None,
        is_cause: finding.caused_by.is_none(),
    }
}

/// That of the worst among these findings.
fn tone_of(findings: &[Finding], indices: &[usize]) -> Option<Tone> {
    let severities = indices.iter().map(|&at| groups::severity(&findings[at]));
    severities.max().map(Tone::from)
}

fn name_of(part: &Part) -> (&'static str, String) {
    let kind = match part {
        Part::Machine(name) => return ("machine", name.clone()),
        Part::Node(name) => return ("node", name.clone()),
        Part::Runtime(node) => return ("runtime", node.clone()),
        Part::Kubelet(node) => return ("kubelet", node.clone()),
        Part::EtcdDisk(node) => return ("etcd's disk", node.clone()),
        Part::Component(name, node) => return (name, node.clone()),
        Part::Leader(name) => return ("leader", (*name).to_owned()),
        Part::Service(id) => return ("Service", id.name.to_string()),
        Part::Webhook(name) | Part::Conversion(name) => return ("webhook", name.clone()),
        Part::ApiGroup(group) => return ("API", group.clone()),
        Part::Crd(_, name) => return ("CRD", name.clone()),
        Part::Controller(group) => return ("controller", group.clone()),
        Part::Resources(kind) => return ("resources", kind.name().to_owned()),
        Part::Operator(name) | Part::ClusterOperator(name) => return ("operator", name.clone()),
        Part::Rollout(name) => return ("rollout", (*name).to_owned()),
        Part::Configuration(name) => return ("configuration", (*name).to_owned()),
        Part::Workload(_) => "workload",
        Part::Duty(..) => "service",
        Part::Certificate(_) | Part::Rotation(_) => "certificate",
        Part::Host(_) | Part::Proxy | Part::Cloud => "outside",
        Part::Registry(_) => "registry",
        Part::Policy(_) => "policy",
        Part::Object(_) | Part::Missing(_) => "object",
        _ => "cluster",
    };
    let phrase = part.to_string();
    (kind, phrase.trim_start_matches("the ").to_owned())
}

#[cfg(test)]
mod tests {
    use super::Tone;
    use crate::testing::*;

    fn path(world: World) -> Vec<(&'static str, Tone, bool)> {
        let snapshot = world.snapshot();
        snapshot.diagnosis.paths[&0]
            .iter()
            .map(|hop| (hop.kind, hop.tone, hop.is_cause))
            .collect()
    }

    #[test]
    fn a_lost_master_is_drawn_from_the_client_down() {
        let world = World::kubeadm()
            .node_down("master-1", 14)
            .probed(ready(), [ready(), timed_out(), ready()]);
        assert_eq!(
            path(world),
            [
                ("caller", Tone::Good, false),
                ("endpoint", Tone::Good, false),
                ("API servers", Tone::Critical, false),
                ("etcd", Tone::Critical, false),
                ("node", Tone::Critical, true)
            ]
        );
    }

    #[test]
    fn other_incidents_are_drawn_from_the_last_symptom_to_the_cause() {
        let world = World::kubeadm()
            .api_service("v1.apps.test", "MissingEndpoints", "no addresses")
            .terminating(
                "old",
                "NamespaceDeletionDiscoveryFailure",
                "stale GroupVersion discovery: apps.test/v1",
            );
        assert_eq!(
            path(world),
            [
                ("object", Tone::Warning, false),
                ("API", Tone::Warning, true)
            ]
        );
    }
}
