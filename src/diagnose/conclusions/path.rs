//! The broken path: the parts that an incident touches, from whoever suffers down to the fault.

use crate::diagnose::members::Member;
use crate::diagnose::{
    Cluster, Finding, Topology, facts::machine::RunState, map::Part, walkthrough::Step,
};
use crate::model::{machine::Program, probe::ServerState};

const MAX_HOPS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    /// A name, or a count such as `2 of 3`.
    pub label: String,
    /// What it is: `node`, `operator`, `API servers`.
    pub kind: &'static str,
    pub state: HopState,
    /// The findings about it, as indices of the diagnosis's.
    pub findings: Vec<usize>,
    pub is_cause: bool,
    /// The step of the walkthrough that looks at this part, if one does.
    pub step: Option<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HopState {
    Well,
    Broken,
    Planned,
    Unknown,
}

/// The stages that every request passes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Endpoint,
    ApiServers,
    Etcd,
}

impl Stage {
    fn step(self) -> Step {
        match self {
            Self::Endpoint => Step::Balancer,
            Self::ApiServers => Step::ApiServers,
            Self::Etcd => Step::Etcd,
        }
    }

    fn of(finding: &Finding) -> Option<Self> {
        match finding.parts().first()? {
            Part::Endpoint => Some(Self::Endpoint),
            Part::ApiServer(_) | Part::Api | Part::ApiCapacity => Some(Self::ApiServers),
            Part::EtcdMember(_) | Part::Quorum | Part::Etcd => Some(Self::Etcd),
            _ => None,
        }
    }
}

/// The caller comes first. `root` is an index of `findings`, which are ranked.
pub(super) fn of(cluster: &Cluster<'_>, findings: &[Finding], root: usize) -> Vec<Hop> {
    let symptoms = (root + 1..findings.len()).take_while(|&at| findings[at].caused_by.is_some());
    let tree: Vec<_> = std::iter::once(root).chain(symptoms).collect();
    let mut hops = if tree.iter().any(|&at| Stage::of(&findings[at]).is_some()) {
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
    let stages = [
        (
            Stage::Endpoint,
            "endpoint",
            endpoint.to_owned(),
            endpoint_answers,
        ),
        (
            Stage::ApiServers,
            "API servers",
            share(serving, servers.all.len()),
            a_server_answers
                || (is_current
                    && servers
                        .all
                        .iter()
                        .any(|server| server.pod.is_some_and(|pod| pod.is_ready()))),
        ),
        (
            Stage::Etcd,
            "etcd",
            share(members_up.saturating_sub(unseen), members),
            a_server_answers
                || (is_current
                    && cluster.members().iter().any(|member| member.is_known)
                    && unseen == 0),
        ),
    ];
    let mut hops = vec![Hop {
        label: "clients".to_owned(),
        kind: "caller",
        step: None,
        state: HopState::Well,
        findings: Vec::new(),
        is_cause: false,
    }];
    for (stage, kind, label, is_known) in stages {
        let about: Vec<_> = tree
            .iter()
            .copied()
            .filter(|&at| Stage::of(&findings[at]) == Some(stage))
            .collect();
        if stage == Stage::Etcd && about.is_empty() && cluster.topology() == Topology::Managed {
            continue;
        }
        let (label, is_known) = match running_on_machines(cluster, stage) {
            Some((running, all)) if !is_known => (share(running, all), running == all),
            None if !is_known && about.is_empty() && stage != Stage::Endpoint => {
                ("not seen".to_owned(), false)
            }
            _ => (label, is_known),
        };
        // A capture holds no probe, and nothing else speaks for the endpoint.
        if stage == Stage::Endpoint
            && about.is_empty()
            && servers.endpoint.is_none()
            && !cluster.is_live()
        {
            continue;
        }
        let state = match about.first() {
            Some(&at) => state_of(&findings[at]),
            None if is_known => HopState::Well,
            // Another incident's finding is about it.
            None if stage == Stage::Endpoint
                && !tree.is_empty()
                && servers.endpoint_fault(cluster).is_some() =>
            {
                HopState::Broken
            }
            None => HopState::Unknown,
        };
        hops.push(Hop {
            label,
            kind,
            state,
            is_cause: tree.first().is_some_and(|root| about.contains(root)),
            findings: about,
            step: Some(stage.step()),
        });
    }
    if let Some(&root) = tree.first()
        && Stage::of(&findings[root]).is_none()
    {
        hops.push(hop(findings, root));
    }
    hops
}

/// On how many of the machines at hand a stage runs, and how many have it.
fn running_on_machines(cluster: &Cluster<'_>, stage: Stage) -> Option<(usize, usize)> {
    let program = match stage {
        Stage::Endpoint => return None,
        Stage::ApiServers => Program::ApiServer,
        Stage::Etcd => Program::Etcd,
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
        hops.push(Hop {
            label: name.clone(),
            kind: "node",
            step: Some(Step::Nodes),
            state: HopState::Well,
            findings: Vec::new(),
            is_cause: false,
        });
    }
    hops
}

fn hop(findings: &[Finding], at: usize) -> Hop {
    let finding = &findings[at];
    let (kind, label) = match finding.parts().first() {
        Some(Part::Other(name)) => (finding.area().word(), name.clone()),
        Some(part) => name_of(part),
        None => (
            finding.area().word(),
            finding.subjects.first().cloned().unwrap_or_default(),
        ),
    };
    Hop {
        label,
        kind,
        state: state_of(finding),
        findings: vec![at],
        step: None,
        is_cause: finding.caused_by.is_none(),
    }
}

fn state_of(finding: &Finding) -> HopState {
    if finding.is_planned() {
        HopState::Planned
    } else {
        HopState::Broken
    }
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
    use super::HopState;
    use crate::testing::*;

    fn path(world: World) -> Vec<(&'static str, HopState, bool)> {
        let snapshot = world.snapshot();
        snapshot.diagnosis.paths[&0]
            .iter()
            .map(|hop| (hop.kind, hop.state, hop.is_cause))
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
                ("caller", HopState::Well, false),
                ("endpoint", HopState::Well, false),
                ("API servers", HopState::Broken, false),
                ("etcd", HopState::Broken, false),
                ("node", HopState::Broken, true)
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
                ("object", HopState::Broken, false),
                ("API", HopState::Broken, true)
            ]
        );
    }
}
