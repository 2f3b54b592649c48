//! The procedures for etcd, fitted to this cluster: which member to ask, and how to reach it.

pub use super::runbook::restores_quorum;
use super::{
    Action, Command,
    command::fill,
    runbook::{GONE, Run, Runbook, Step},
    tools::Etcdctl,
};
use crate::diagnose::catalogue::Setup;
use crate::{
    diagnose::{
        Cluster, Distribution, Topology,
        facts::machine::{Host, RunState},
        members::Member,
    },
    model::{
        machine::{Layout, Program},
        view::{Operand, Pod, Version},
    },
};

/// For the user to fill in where no node holds a member, as with k0s's controllers or an external etcd.
const ANY_MEMBER: &str = "ETCD_MACHINE";

/// For the user to fill in where no other master is known.
const ANY_PEER: &str = "HEALTHY_MASTER";

/// The replacement of a master that is down, once the evidence shows that it will not come back by itself.
pub fn replace_if_lost(cluster: &Cluster<'_>, node: &str) -> Vec<Action> {
    let when = "Its machine or its data is gone for good";
    if cluster.has_lost_its_member(node) {
        replace_member(cluster, node, when)
    } else {
        vec![not_shown_to_be_lost(when)]
    }
}

/// The last resort after a lost quorum, once the evidence shows that none of `down` will come back by itself.
pub fn restore_if_lost(cluster: &Cluster<'_>, down: &[&Member]) -> Vec<Action> {
    let is_lost = |member: &&Member| cluster.has_lost_its_member(&member.name);
    match down.first() {
        Some(first) if down.iter().all(is_lost) => restore_quorum(cluster, &first.name),
        _ => vec![not_shown_to_be_lost(GONE)],
    }
}

/// Stands in for the steps that remove a member or discard data.
pub fn not_shown_to_be_lost(when: &str) -> Action {
    let action = "Nothing shows that yet, so keep every member and its data. Read each master with --node: the \
                  steps follow once a machine is silent, or its data is proven to be damaged.";
    Action::look(when, action, None)
}

/// For one member that is lost beyond doubt, while the others have quorum.
pub fn replace_member(cluster: &Cluster<'_>, node: &str, when: &str) -> Vec<Action> {
    let (members, _) = cluster.etcd_count();
    let only = |action: &str| vec![Action::manual(when, action)];
    if cluster.masters.is_empty()
        && let Some(host) = cluster.host(node)
    {
        return replace_by_its_own_files(cluster, host);
    }
    if members <= 1 && cluster.masters.len() <= 1 {
        return vec![restore_backup(cluster, node, when)];
    }
    if cluster.topology() == Topology::TwoNode {
        return vec![leave_to_pacemaker(when)];
    }
    if !holds_a_member(cluster, node) {
        return only("It holds no etcd member. Delete its Node, and join a new master.");
    }
    let peer = healthy_member(cluster, Some(node)).filter(|_| !cluster.has_lost_quorum());
    match peer {
        Some(peer) => Site {
            cluster,
            node,
            peer,
        }
        .replacement(when),
        None => vec![Action::look(
            when,
            "No member can be replaced without quorum. Get that back first, and keep this member's data.",
            None,
        )],
    }
}

/// The first master's files name no other member, so it may or may not be the only one.
fn replace_by_its_own_files(cluster: &Cluster<'_>, host: &Host<'_>) -> Vec<Action> {
    let node = host.name();
    let mut others = cluster.hosts().iter().filter(|other| other.name() != node);
    let peer = others.find(|other| other.state(Program::Etcd) == RunState::Running);
    let site = Site {
        cluster,
        node,
        peer: peer.map_or(ANY_PEER, Host::name),
    };
    let mut actions = site.replacement("The other members have quorum");
    if peer.is_none() {
        actions.push(restore_backup(
            cluster,
            node,
            "No other member has the data",
        ));
    }
    actions
}

fn leave_to_pacemaker(when: &str) -> Action {
    let action = "Pacemaker manages the two members, so remove none with etcdctl. Take a backup, and follow \
                  OpenShift's \"Replacing control plane nodes in a two-node OpenShift cluster with fencing\". The new \
                  machine needs the same name and address.";
    Action::manual(when, action).irreversible()
}

/// From a member that still runs, or else from a backup on `lost`.
pub(super) fn restore_quorum(cluster: &Cluster<'_>, lost: &str) -> Vec<Action> {
    match cluster.etcd_survivors().first() {
        _ if cluster.topology() == Topology::TwoNode => vec![leave_to_pacemaker(GONE)],
        Some(survivor) => restore_from(cluster, &survivor.name),
        None => vec![restore_backup(
            cluster,
            lost,
            "No member can be started with its data",
        )],
    }
}

/// Makes the member on `node` the only one.
pub fn restore_from(cluster: &Cluster<'_>, node: &str) -> Vec<Action> {
    let site = Site {
        cluster,
        node,
        peer: node,
    };
    let mut actions = Vec::new();
    if cluster.etcd_survivors().len() > 1 {
        actions.push(Action::look(
            GONE,
            format!("Ask each member that runs. If another has a higher raft index than {node}, use that one below, and stop the rest."),
            status_of(cluster, node),
        ));
    }
    actions.extend(site.follow(site.runbook().restore_quorum));
    actions
}

pub fn restore_backup(cluster: &Cluster<'_>, node: &str, when: &str) -> Action {
    let site = Site {
        cluster,
        node,
        peer: node,
    };
    let how = site.runbook().restore_backup;
    let action = format!(
        "With a second person, copy {{data}} on {{node}} to a safe place. Then restore the newest backup {how}. Later \
         writes are lost."
    );
    Action::manual(when, site.fill_in(&action)).irreversible()
}

pub fn free_space(cluster: &Cluster<'_>) -> Vec<Action> {
    let host = cluster
        .hosts()
        .first()
        .filter(|_| cluster.masters.is_empty());
    let distribution = host.map_or_else(|| cluster.distribution(), Host::distribution);
    let member = healthy_member(cluster, None)
        .or(host.map(Host::name))
        .unwrap_or(ANY_MEMBER);
    let run = |for_etcdctl, for_talosctl| match distribution {
        Distribution::Talos => Some(cluster.talosctl(member, for_talosctl, "")),
        _ => etcdctl_of(cluster, distribution, member, for_etcdctl),
    };
    let mut compare =
        "On each member, compare the database's size with what is in use, and note the leader."
            .to_owned();
    if Etcdctl::of(distribution).is_some_and(|etcdctl| !etcdctl.is_shipped) {
        compare += &format!(" {} has no etcdctl: install it first.", distribution.name());
    }
    // The members of k0s all advertise 127.0.0.1, so that --cluster would ask one of them three times.
    let status = match distribution {
        Distribution::K0s => "endpoint status -w json",
        _ => "endpoint status --cluster -w json",
    };
    let mut actions = vec![
        Action::look("First", compare, run(status, "etcd status")),
        Action::manual(
            "Most of it is in use",
            "Stop whatever creates the objects, and delete those that are not needed. A full etcd still takes plain deletions.",
        ),
    ];
    // talosctl cannot compact.
    if distribution != Distribution::Talos {
        actions.push(
            Action::change(
                "Then, in any case",
                "Drop the history, up to the revision that the status shows by then.",
                etcdctl_of(
                    cluster,
                    distribution,
                    member,
                    "--command-timeout 60s compact REVISION --physical",
                ),
            )
            .irreversible(),
        );
    }
    actions.push(Action::change(
        "Much of it is free",
        "Defragment each member in turn, a minute apart and the leader last. Each stops serving meanwhile.",
        run("--command-timeout 60s defrag", "etcd defrag"),
    ));
    // OpenShift's operator owns the flag, and has it at 8 GiB.
    if distribution != Distribution::OpenShift {
        actions.push(Action::manual(
            "It is still nearly full",
            "Raise etcd's quota-backend-bytes, on one member at a time. etcd advises no more than 8 GiB.",
        ));
    }
    actions.push(Action::change(
        "Every member is under the quota",
        "Clear the alarm, so that writes are taken again.",
        run("alarm disarm", "etcd alarm disarm"),
    ));
    actions
}

/// Replaces every procedure above where the user has no access to etcd.
pub fn leave_to_the_provider(cluster: &Cluster<'_>) -> Option<Vec<Action>> {
    Setup::Managed.fits(cluster).then(|| {
        vec![
            Action::manual(
                "A client creates or lists very many objects",
                "Stop it, and delete those that are not needed, in small batches.",
            ),
            Action::look(
                "It does not recover",
                "Open a case with whoever runs the control plane. Only they can reach its etcd.",
                None,
            ),
        ]
    })
}

impl Cluster<'_> {
    /// Where a master keeps etcd's data on its machine.
    pub fn etcd_data_folder(&self, node: &str) -> String {
        Site {
            cluster: self,
            node,
            peer: node,
        }
        .data_folder(node)
        .1
    }
}

/// Where a procedure is carried out: on the master that it is about, and on a healthy one.
struct Site<'c, 'a> {
    cluster: &'c Cluster<'a>,
    node: &'c str,
    peer: &'c str,
}

impl Site<'_, '_> {
    fn distribution(&self) -> Distribution {
        let host = self
            .cluster
            .host(self.node)
            .filter(|_| self.cluster.masters.is_empty());
        host.map_or_else(|| self.cluster.distribution(), Host::distribution)
    }

    fn runbook(&self) -> &'static Runbook {
        let has_pods = self.cluster.static_pods(Operand::ETCD).next().is_some();
        Runbook::of(match self.distribution() {
            Distribution::Kubespray if has_pods => Distribution::Kubeadm,
            distribution => distribution,
        })
    }

    fn replacement(&self, when: &str) -> Vec<Action> {
        let (sentence, run) = self.runbook().back_up;
        let mut actions = vec![Action::change(
            when,
            self.fill_in(sentence),
            self.command(run),
        )];
        actions.extend(self.follow(self.runbook().replace_member));
        actions
    }

    fn follow(&self, steps: &[Step]) -> Vec<Action> {
        let version = self
            .cluster
            .version()
            .and_then(|version| Version::parse(&version));
        let action = |step: &Step| Action {
            mutates: step.mutates,
            is_irreversible: step.is_irreversible,
            ..Action::look(step.when, self.fill_in(step.action), self.command(step.run))
        };
        steps
            .iter()
            .filter(|step| version.is_none_or(step.holds_for))
            .map(action)
            .collect()
    }

    fn fill_in(&self, template: &str) -> String {
        let (_, data) = self.data_folder(self.node);
        let (peers_data, _) = self.data_folder(self.peer);
        template
            .replace("{data}", &data)
            .replace("{peers_data}", &peers_data)
            .replace("{peer}", self.peer)
            .replace("{node}", self.node)
    }

    /// As the member's etcd sees it, and on its machine. Both are safe in a shell.
    fn data_folder(&self, master: &str) -> (String, String) {
        let usual = match self.distribution() {
            Distribution::K3s => Layout::K3s,
            Distribution::Rke2 => Layout::Rke2,
            Distribution::K0s => Layout::K0s,
            _ => Layout::Kubeadm,
        }
        .data_folder();
        let pod = self
            .cluster
            .static_pod(Operand::ETCD, master)
            .map(Pod::spec);
        let (stated, on_machine) = match self.cluster.host(master) {
            Some(host) => (
                host.data_folder_setting().map(|setting| &*setting.value),
                Some(host.data_folder()),
            ),
            None => {
                let stated = pod.and_then(|pod| pod.flag("data-dir"));
                (
                    stated,
                    pod.zip(stated)
                        .and_then(|(pod, path)| pod.host_path_of(path)),
                )
            }
        };
        let plain = |path: &str| {
            let is_plain = path
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
            if is_plain {
                path.trim_end_matches('/')
            } else {
                "DATA_FOLDER"
            }
            .to_owned()
        };
        (
            plain(stated.unwrap_or(usual)),
            plain(on_machine.as_deref().unwrap_or(usual)),
        )
    }

    fn command(&self, run: Run) -> Option<Command> {
        let cluster = self.cluster;
        let on = |master: &str, line| {
            let line = self.fill_in(line);
            let host = cluster
                .host(master)
                .filter(|host| master == self.node || host.is_read_over_ssh());
            match host {
                _ if self.distribution() == Distribution::Talos => {
                    cluster.talosctl(master, &line, "")
                }
                Some(host) => host.run(&format!("sudo {line}"), ""),
                None => cluster.on_node(master, &line, ""),
            }
        };
        match run {
            Run::ByHand => None,
            Run::Etcdctl(arguments) => etcdctl_of(
                cluster,
                self.distribution(),
                self.peer,
                &self.fill_in(arguments),
            ),
            Run::OnPeer(line) => Some(on(self.peer, line)),
            Run::OnNode(line) => Some(on(self.node, line)),
            Run::DeleteNode => Some(cluster.kubectl("delete node {}", &[self.node], "")),
        }
    }
}

fn status_of(cluster: &Cluster<'_>, member: &str) -> Option<Command> {
    match cluster.distribution() {
        Distribution::Talos => Some(cluster.talosctl(member, "etcd status", "")),
        distribution => etcdctl_of(cluster, distribution, member, "endpoint status -w table"),
    }
}

/// Through the API while that reaches the member's pod, and else over ssh.
fn etcdctl_of(
    cluster: &Cluster<'_>,
    distribution: Distribution,
    member: &str,
    arguments: &str,
) -> Option<Command> {
    let etcdctl = match (distribution, member) {
        // We do not know where an external etcd keeps its certificates.
        (Distribution::Kubeadm, ANY_MEMBER) => Etcdctl::ANY,
        _ => Etcdctl::of(distribution)?,
    };
    if let Some(container) = etcdctl.container
        && let Some(pod) = cluster.static_pod(Operand::ETCD, member)
        && cluster.reaches_kubelet(member)
    {
        let exec = fill(
            "exec -n {} {} -c {}",
            &[pod.0.namespace(), pod.name(), container],
        );
        return Some(
            cluster.kubectl_with(&format!("{exec} -- {} {arguments}", etcdctl.command), ""),
        );
    }
    let line = etcdctl.on_the_machine(distribution, arguments);
    if let Some(host) = cluster.host(member).filter(|host| host.is_read_over_ssh()) {
        return Some(host.run(&line, ""));
    }
    Some(Command::shell(
        "ssh {} {}",
        &[&cluster.ssh_destination(member), &line],
        "",
    ))
}

/// False only where it is known that the master's datastore is elsewhere, or is not etcd.
fn holds_a_member(cluster: &Cluster<'_>, node: &str) -> bool {
    if cluster.static_pod(Operand::ETCD, node).is_some() {
        return true;
    }
    match cluster.distribution() {
        Distribution::K3s | Distribution::Rke2 => cluster
            .node(node)
            .is_none_or(|node| node.has_key_under("node-role.kubernetes.io/etcd")),
        Distribution::Kubeadm => {
            cluster.static_pods(Operand::ETCD).next().is_some()
                || cluster.static_pods(Operand::API_SERVER).next().is_none()
        }
        _ => true,
    }
}

fn healthy_member<'c>(cluster: &'c Cluster<'_>, except: Option<&str>) -> Option<&'c str> {
    let is_away = |node: &str| {
        cluster.is_node_down(node)
            || cluster
                .members()
                .iter()
                .any(|member| member.name == node && member.is_away())
    };
    let healthy = cluster.masters.iter().filter(|master| {
        let name = master.name();
        Some(name) != except && !is_away(name) && holds_a_member(cluster, name)
    });
    Some(healthy.min_by_key(|node| node.is_cordoned())?.name())
}
