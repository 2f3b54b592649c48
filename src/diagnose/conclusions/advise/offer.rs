//! Suggests `--node` where the cause can be seen only on a master itself. Nothing here opens ssh.

use crate::diagnose::advice::{
    ApiAccess,
    command::{Command, Needs, fill},
};
use crate::{
    diagnose::{Cluster, Distribution, Finding, Role, Topology, map::Part},
    model::{machine::Destination, sync_state::SourceId},
};

const MAX_MACHINES: usize = 5;

/// It is the first step when the API cannot show the trouble, and else the last.
pub(super) fn add(cluster: &Cluster<'_>, finding: &mut Finding) {
    let has_ssh =
        cluster.topology() != Topology::Managed && cluster.distribution() != Distribution::Talos;
    if !has_ssh
        || finding.role != Role::Down
        || !finding.is_alarm()
        || finding.links.is_first_hand()
    {
        return;
    }
    let is_api_down = cluster.api_access() == ApiAccess::Down;
    let (names, is_hidden) = match finding.parts().first() {
        // The members that still run are to be left alone, so the first step does not name them.
        Some(Part::Quorum) if is_api_down => {
            let survivors = cluster.etcd_survivors();
            let mut names = every_master(cluster);
            names.retain(|name| survivors.iter().all(|member| member.name != *name));
            (names, true)
        }
        Some(Part::Endpoint | Part::Api) if is_api_down => (every_master(cluster), true),
        Some(Part::Leader(_)) if !cluster.masters.is_empty() => (every_master(cluster), false),
        Some(Part::Node(name)) if cluster.is_master(name) => (vec![name.as_str()], true),
        Some(Part::ApiServer(name) | Part::EtcdMember(name)) => (
            vec![name.as_str()],
            is_api_down || cluster.is_node_down(name),
        ),
        _ => return,
    };
    let Some(command) = command(cluster, &names) else {
        return;
    };
    if finding.caused_by.is_none()
        && finding.links.quotes.is_empty()
        && !finding.parts().contains(&Part::Endpoint)
    {
        finding.summary += "; --node would tell why";
    }
    let place = if is_hidden { 0 } else { finding.next.len() };
    finding.next.insert(place, command);
}

/// By the best that is known: the nodes, the servers that were probed, or the endpoint itself.
fn every_master<'a>(cluster: &Cluster<'a>) -> Vec<&'a str> {
    let nodes = cluster.masters.iter().map(|node| node.name()).collect();
    let backends = cluster
        .state
        .backends()
        .iter()
        .map(|backend| &*backend.address)
        .collect();
    let known: [Vec<&'a str>; 2] = [nodes, backends];
    known
        .into_iter()
        .find(|names| !names.is_empty())
        .unwrap_or_else(|| vec![cluster.api_host()])
}

fn command(cluster: &Cluster<'_>, names: &[&str]) -> Option<Command> {
    let mut flags = Vec::new();
    for name in names.iter().take(MAX_MACHINES) {
        let address = cluster.address_of(name);
        // An address from the cluster names no user, and is never an option.
        let Some(destination) = Destination::parse(&cluster.ssh_destination(name)) else {
            continue;
        };
        if address.contains(['@', '/']) || was_asked(cluster, name, address) {
            continue;
        }
        let flag = match address {
            "localhost" | "127.0.0.1" | "::1" => " --this-node".to_owned(),
            _ => fill(" --node {}", &[destination.as_str()]),
        };
        if !flags.contains(&flag) {
            flags.push(flag);
        }
    }
    (!flags.is_empty()).then(|| Command {
        command: format!("kubevitals{}{}", cluster.kubeconfig_flags(), flags.concat()),
        why: "Finds the cause on the machine itself, through your own ssh and sudo. It only reads.",
        needs: Needs::Nothing,
    })
}

/// Whether this run has already read that machine, or tried to.
fn was_asked(cluster: &Cluster<'_>, name: &str, address: &str) -> bool {
    let is_tried = |id: &SourceId| matches!(id, SourceId::Machine(asked) if asked.rsplit('@').next() == Some(address));
    cluster
        .hosts()
        .iter()
        .any(|host| host.name() == name || host.is_own(address))
        || cluster.state.sources().keys().any(is_tried)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn next_steps(world: World) -> Vec<String> {
        let root = world.snapshot().diagnosis.findings.remove(0);
        root.next.into_iter().map(|next| next.command).collect()
    }

    fn master_at(address: &str) -> World {
        let status = json!({"status": {"addresses": [{"type": "InternalIP", "address": address}]}});
        World::openshift()
            .patch(Kind::Node, "master-1", status)
            .node_down("master-1", 14)
    }

    #[test]
    fn a_silent_master_is_offered_by_its_address() {
        assert_eq!(
            next_steps(master_at("192.0.2.12"))[0],
            "kubevitals --node core@192.0.2.12"
        );
    }

    #[test]
    fn an_ipv6_address_is_offered_whole() {
        assert_eq!(
            next_steps(master_at("2001:db8::12"))[0],
            "kubevitals --node core@2001:db8::12"
        );
    }

    #[test]
    fn every_master_is_offered_when_the_api_is_down() {
        let steps =
            next_steps(World::kubeadm().probed(refused(), [refused(), refused(), refused()]));
        assert!(steps[0].starts_with("kubevitals --node "), "{steps:?}");
    }

    #[test]
    fn the_member_that_survives_a_lost_quorum_is_not_offered() {
        let fails_etcd = |listens| {
            let mut checks = unready("etcd").checks().unwrap().clone();
            checks.etcd_listens = Some(listens);
            Outcome::Answered(checks)
        };
        let servers = [fails_etcd(true), fails_etcd(false), fails_etcd(false)];
        assert_eq!(
            next_steps(World::openshift().probed(refused(), servers))[0],
            "kubevitals --node core@127.0.0.11 --node core@127.0.0.12"
        );
    }

    #[test]
    fn what_is_no_address_is_not_offered() {
        for address in ["-v", "a b", "root@192.0.2.12", "$(id)"] {
            let steps = next_steps(master_at(address));
            assert!(
                steps.iter().all(|step| !step.starts_with("kubevitals")),
                "{steps:?}"
            );
        }
    }

    #[test]
    fn a_worker_is_not_offered() {
        let steps = next_steps(World::kubeadm().node_down("worker-0", 30));
        assert!(
            steps.iter().all(|step| !step.starts_with("kubevitals")),
            "{steps:?}"
        );
    }
}
