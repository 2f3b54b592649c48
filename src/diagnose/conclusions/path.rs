//! The path of every request, and how each of its stages fares.

use super::status::{Tone, groups};
use crate::{
    diagnose::{
        Cluster, Finding, Topology, facts::machine::RunState, map::Part, members::Member,
        walkthrough::Step,
    },
    model::probe::ServerState,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    pub name: &'static str,
    /// A count such as `2 of 3`, if there is one.
    pub share: String,
    pub tone: Tone,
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

pub fn of_a_request(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<Hop> {
    let (servers, members) = (cluster.servers(), cluster.members());
    let endpoint_answers =
        servers.endpoint.map(|history| history.state()) == Some(ServerState::Ready);
    let a_server_answers = endpoint_answers || servers.ready().next().is_some();
    let is_known = |is_seen| a_server_answers || (cluster.are_masters_current() && is_seen);

    let serving = servers
        .all
        .iter()
        .filter(|server| !server.is_away())
        .count();
    let mut pods = servers.all.iter().filter_map(|server| server.pod);
    let servers_are_known = is_known(pods.any(|pod| pod.is_ready()));
    let is_unseen = |member: &&Member| {
        !member.is_known && !member.is_away() && cluster.is_node_down(&member.name)
    };
    let unseen = members.iter().filter(is_unseen).count();
    let etcd_is_known = is_known(unseen == 0 && members.iter().any(|member| member.is_known));
    let (all, up) = cluster.etcd_count();
    let (serving, up) = (
        (serving, servers.all.len()),
        (up.saturating_sub(unseen), all),
    );
    let stages = [
        (Step::Balancer, "endpoint", (0, 0), endpoint_answers),
        (Step::ApiServers, "API servers", serving, servers_are_known),
        (Step::Etcd, "etcd", up, etcd_is_known),
    ];
    let mut hops = Vec::new();
    for (stage, name, count, is_known) in stages {
        let about = findings
            .iter()
            .filter(|finding| stage_of(finding) == Some(stage));
        let about = about
            .filter(|finding| finding.is_alarm() || finding.is_pending() || finding.is_planned());
        let worst = about.map(groups::severity).max();
        let is_out_of_sight = match stage {
            Step::Etcd => cluster.topology() == Topology::Managed,
            // A capture holds no probe, and nothing else speaks for the endpoint.
            Step::Balancer => servers.endpoint.is_none() && !cluster.is_live(),
            _ => false,
        };
        if is_out_of_sight && worst.is_none() {
            continue;
        }
        let ((some, all), is_known) = match running_on_machines(cluster, stage) {
            Some((running, all)) if !is_known => ((running, all), running == all),
            None if !is_known && worst.is_none() => ((0, 0), false),
            _ => (count, is_known),
        };
        let tone = match worst {
            Some(severity) => severity.into(),
            None if is_known => Tone::Good,
            None if stage == Step::Balancer && servers.endpoint_fault(cluster).is_some() => {
                Tone::Critical
            }
            None => Tone::Unknown,
        };
        let share = (all > 0).then(|| format!("{some} of {all}"));
        let share = share.unwrap_or_default();
        hops.push(Hop { name, share, tone });
    }
    hops
}

/// On how many of the machines at hand a stage runs, and how many have it.
fn running_on_machines(cluster: &Cluster<'_>, stage: Step) -> Option<(usize, usize)> {
    let (program, hosts) = (stage.program()?, cluster.hosts().iter());
    let states = hosts.map(|host| host.state(host.process_of(program)));
    let states: Vec<_> = states.filter(|state| *state != RunState::Absent).collect();
    let running = states.iter().filter(|state| **state == RunState::Running);
    (!states.is_empty()).then_some((running.count(), states.len()))
}

#[cfg(test)]
mod tests {
    use super::Tone;
    use crate::testing::*;

    #[test]
    fn a_lost_master_shows_in_the_stages_that_it_takes_part_in() {
        let world = World::kubeadm()
            .node_down("master-1", 14)
            .probed(ready(), [ready(), timed_out(), ready()]);
        let snapshot = world.snapshot();
        let hops = super::of_a_request(&snapshot.cluster(), &snapshot.diagnosis.findings);
        let hops = hops
            .iter()
            .map(|hop| (hop.name, hop.share.as_str(), hop.tone));
        assert_eq!(
            Vec::from_iter(hops),
            [
                ("endpoint", "", Tone::Good),
                ("API servers", "2 of 3", Tone::Critical),
                ("etcd", "2 of 3", Tone::Critical)
            ]
        );
    }
}
