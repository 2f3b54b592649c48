//! The procedures for etcd, fitted to this cluster: which member to ask, and how to reach it.

pub use super::runbook::restores_quorum;
use super::{
    Action, Command, Setup,
    command::fill,
    runbook::{GONE, Run, Runbook, Step, with_names},
    tools::Etcdctl,
};
use crate::{
    diagnose::{Cluster, Distribution, Topology},
    model::view::{Operand, Version},
};

/// For the user to fill in where no node holds a member, as with k0s's controllers or an external etcd.
const ANY_MEMBER: &str = "ETCD_MACHINE";

/// For one member that cannot be brought back, while the others have quorum. `when` says how to tell.
pub fn replace_member(cluster: &Cluster<'_>, node: &str, when: &str) -> Vec<Action> {
    let runbook = Runbook::of(cluster.distribution());
    let (members, _) = cluster.etcd_count();
    let only = |action: &str| vec![Action::manual(when, action)];
    if members <= 1 && cluster.masters.len() <= 1 {
        return vec![restore_backup(cluster, when)];
    }
    if cluster.topology() == Topology::TwoNode {
        return only(
            "Pacemaker manages the two members, so remove none with etcdctl. Take a backup, and follow OpenShift's \
             \"Replacing control plane nodes in a two-node OpenShift cluster with fencing\". The new machine needs the \
             same name and address.",
        );
    }
    if !holds_a_member(cluster, node) {
        return only("It holds no etcd member. Delete its Node, and join a new master.");
    }
    let peer = healthy_member(cluster, Some(node)).filter(|_| !cluster.has_lost_quorum());
    let Some(peer) = peer else {
        return only(
            "No member can be replaced without quorum. Get that back first, and keep this member's data.",
        );
    };
    let (sentence, run) = runbook.back_up;
    let back_up = Action::change(
        when,
        with_names(sentence, node, peer),
        command(cluster, run, node, peer),
    );
    let mut actions = vec![back_up];
    actions.extend(follow(cluster, runbook.replace_member, node, peer));
    actions
}

/// The last resort. It is never run against a member that is down.
pub fn restore_quorum(cluster: &Cluster<'_>) -> Vec<Action> {
    let survivors = cluster.etcd_survivors();
    let Some(survivor) = survivors.first() else {
        let (members, _) = cluster.etcd_count();
        let when = if members > 1 {
            "No member can be started with its data"
        } else {
            "etcd cannot be started with its data"
        };
        return vec![restore_backup(cluster, when)];
    };
    let node = &survivor.name;
    let mut actions = Vec::new();
    if survivors.len() > 1 {
        actions.push(Action::look(
            GONE,
            format!("Ask each member that runs. If another has a higher raft index than {node}, use that one below, and stop the rest."),
            status_of(cluster, node),
        ));
    }
    let steps = Runbook::of(cluster.distribution()).restore_quorum;
    actions.extend(follow(cluster, steps, node, node));
    actions
}

fn restore_backup(cluster: &Cluster<'_>, when: &str) -> Action {
    let how = Runbook::of(cluster.distribution()).restore_backup;
    Action::manual(
        when,
        format!(
            "With a second person, copy all of etcd's data aside. Then restore the newest backup {how}. Later writes are lost."
        ),
    )
}

pub fn free_space(cluster: &Cluster<'_>) -> Vec<Action> {
    let distribution = cluster.distribution();
    let member = healthy_member(cluster, None).unwrap_or(ANY_MEMBER);
    let run = |for_etcdctl, for_talosctl| match distribution {
        Distribution::Talos => Some(cluster.talosctl(member, for_talosctl, "")),
        _ => etcdctl(cluster, member, for_etcdctl),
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
        actions.push(Action::change(
            "Then, in any case",
            "Drop the history, up to the revision that the status shows by then.",
            etcdctl(
                cluster,
                member,
                "--command-timeout 60s compact REVISION --physical",
            ),
        ));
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

fn follow(cluster: &Cluster<'_>, steps: &[Step], node: &str, peer: &str) -> Vec<Action> {
    let version = cluster
        .version()
        .and_then(|version| Version::parse(&version));
    steps
        .iter()
        .filter(|step| version.is_none_or(step.holds_for))
        .map(|step| Action {
            mutates: step.mutates,
            ..Action::look(
                step.when,
                with_names(step.action, node, peer),
                command(cluster, step.run, node, peer),
            )
        })
        .collect()
}

fn command(cluster: &Cluster<'_>, run: Run, node: &str, peer: &str) -> Option<Command> {
    let on = |master, line| match cluster.distribution() {
        Distribution::Talos => cluster.talosctl(master, line, ""),
        _ => cluster.on_node(master, line, ""),
    };
    match run {
        Run::ByHand => None,
        Run::Etcdctl(arguments) => etcdctl(cluster, peer, arguments),
        Run::OnPeer(line) => Some(on(peer, line)),
        Run::OnNode(line) => Some(on(node, line)),
        Run::DeleteNode => Some(cluster.kubectl("delete node {}", &[node], "")),
    }
}

fn status_of(cluster: &Cluster<'_>, member: &str) -> Option<Command> {
    match cluster.distribution() {
        Distribution::Talos => Some(cluster.talosctl(member, "etcd status", "")),
        _ => etcdctl(cluster, member, "endpoint status -w table"),
    }
}

/// Through the API while that reaches the member's pod, and else over ssh.
fn etcdctl(cluster: &Cluster<'_>, member: &str, arguments: &str) -> Option<Command> {
    let distribution = cluster.distribution();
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
