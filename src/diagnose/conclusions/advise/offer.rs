//! Suggests `--node` where the cause can be seen only on a master itself. Nothing here opens ssh.

use itertools::Itertools;

use crate::{
    diagnose::{
        Cluster, Distribution, Finding, Role, Topology,
        advice::{
            ApiAccess, Shell,
            command::{Command, fill},
        },
        map::Part,
    },
    model::{machine::Destination, sync_state::SourceId},
};

const MAX_MACHINES: usize = 5;
const NO_MASTER_IS_KNOWN: &str =
    "The API's address may be a balancer's. For ssh and --node, use a master's own.";

/// It is the first step when the API cannot show the trouble, and else the last.
pub(super) fn add(cluster: &Cluster<'_>, finding: &mut Finding) {
    let is_unexplained = matches!(finding.role, Role::Down | Role::Suspect) && finding.is_alarm();
    if !has_ssh(cluster) || !is_unexplained || finding.links.is_first_hand() {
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
        Some(Part::Node(name)) if finding.subjects.len() == 1 || cluster.is_master(name) => {
            (vec![name.as_str()], cluster.is_master(name))
        }
        Some(Part::Runtime(name)) => (vec![&**name], false),
        Some(Part::ApiServer(name) | Part::EtcdMember(name)) => {
            (vec![&**name], is_api_down || cluster.is_node_down(name))
        }
        _ => return,
    };
    let Some(command) = command(cluster, &names) else {
        finding.needs_a_machine = is_hidden && names.is_empty() && cluster.hosts().is_empty();
        if finding.needs_a_machine {
            finding.advice.avoid.push(NO_MASTER_IS_KNOWN.to_owned());
        }
        return;
    };
    finding.needs_a_machine = is_hidden;
    let place = if is_hidden { 0 } else { finding.next.len() };
    finding.next.insert(place, command);
}

pub fn unread_masters(cluster: &Cluster<'_>) -> Option<Vec<Destination>> {
    let is_remote = |name: &&str| !is_loopback(cluster.address_of(name));
    let mut names = every_master(cluster);
    names.retain(|name| is_remote(name) && !was_read(cluster, name));
    let destinations = names.iter().filter_map(|name| destination(cluster, name));
    has_ssh(cluster).then(|| destinations.take(MAX_MACHINES).collect())
}

fn has_ssh(cluster: &Cluster<'_>) -> bool {
    cluster.topology() != Topology::Managed && cluster.distribution() != Distribution::Talos
}

fn is_loopback(address: &str) -> bool {
    matches!(address, "localhost" | "127.0.0.1" | "::1")
}

/// The nodes, or else the servers that were probed. The endpoint may be a balancer, unless it is this very machine.
fn every_master<'a>(cluster: &Cluster<'a>) -> Vec<&'a str> {
    let mut names: Vec<_> = cluster.masters.iter().map(|node| node.name()).collect();
    if names.is_empty() {
        let backends = cluster.state.backends().iter();
        names.extend(backends.map(|backend| backend.node.as_deref().unwrap_or(&backend.address)));
    }
    if names.is_empty() && is_loopback(cluster.api_host()) {
        names.push(cluster.api_host());
    }
    names
}

fn destination(cluster: &Cluster<'_>, name: &str) -> Option<Destination> {
    let address = cluster.address_of(name);
    let probe = cluster.endpoint_probe();
    let is_the_endpoint = address == cluster.api_host()
        || probe.is_some_and(|probe| probe.resolved.iter().any(|resolved| resolved == address));
    // A node may report the virtual address that it holds just now. Only a lone master is surely the endpoint.
    let may_be_a_balancer = is_the_endpoint && every_master(cluster).len() > 1;
    // An address from the cluster names no user, and is never an option.
    if may_be_a_balancer || address.contains(['@', '/']) {
        return None;
    }
    Destination::parse(&Shell(cluster).ssh_destination(name))
}

fn command(cluster: &Cluster<'_>, names: &[&str]) -> Option<Command> {
    let names = names.iter().take(MAX_MACHINES);
    let unread = names.filter(|name| !was_read(cluster, name) && !was_tried(cluster, name));
    let flags = unread.filter_map(|name| {
        if is_loopback(cluster.address_of(name)) {
            Some(" --this-node".to_owned())
        } else {
            Some(fill(" --node {}", &[destination(cluster, name)?.as_str()]))
        }
    });
    let flags: String = flags.unique().collect();
    let command = format!("kubevitals{}{flags}", Shell(cluster).kubeconfig_flags());
    let why =
        "Finds the cause on the machine itself, through your own ssh and sudo. It only reads.";
    (!flags.is_empty()).then(|| Command::new(command, why))
}

fn was_read(cluster: &Cluster<'_>, name: &str) -> bool {
    let mut hosts = cluster.hosts().iter();
    hosts.any(|host| host.name() == name || host.is_own(cluster.address_of(name)))
}

fn was_tried(cluster: &Cluster<'_>, name: &str) -> bool {
    let address = Some(cluster.address_of(name));
    let mut sources = cluster.state.sources().keys();
    sources.any(|id| matches!(id, SourceId::Machine(asked) if asked.rsplit('@').next() == address))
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
    fn a_worker_that_is_down_alone_is_offered() {
        let steps = next_steps(World::kubeadm().node_down("worker-0", 30));
        assert!(
            steps.contains(&"kubevitals --node 127.0.0.13".to_owned()),
            "{steps:?}"
        );
    }

    #[test]
    fn an_address_that_may_be_a_balancers_is_not_offered() {
        let down = || [refused(), refused(), refused()];
        let unknown_masters = World::kubeadm()
            .without_any(Kind::Node)
            .stale_since(Scope::all(Kind::Node), 1)
            .probed(refused(), down())
            .observe(Observation::Backends(Vec::new()));
        let mut state = unknown_masters.state();
        state.apply(crate::model::Observed {
            at: ago(0),
            what: Observation::Dropped(SourceId::Objects(Scope::all(Kind::Node))),
        });
        let diagnosis =
            crate::diagnose::Snapshot::new(state, ago(0), std::sync::Arc::default()).diagnosis;
        assert_eq!(diagnosis.unread_masters, Some(Vec::new()));
        let mut commands = diagnosis.findings.iter().flat_map(|finding| &finding.next);
        assert!(commands.all(|next| !next.command.contains("--node")));

        let holds_the_address = master_at("api.test").probed(refused(), down()).snapshot();
        let unread = holds_the_address.diagnosis.unread_masters.unwrap();
        assert_eq!(
            Vec::from_iter(unread.iter().map(ToString::to_string)),
            ["core@127.0.0.10", "core@127.0.0.12"]
        );
    }
}
