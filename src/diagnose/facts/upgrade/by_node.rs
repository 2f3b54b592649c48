//! An upgrade that no operator runs: kubeadm's, a distribution's or a cloud's. Only the nodes' versions show it.

use std::collections::BTreeMap;

use super::{
    State, Upgrade,
    pools::{Phase, Pool, PoolNode},
    versions::{self, NodeVersions},
};
use crate::{
    diagnose::facts::inventory::Inventory,
    model::{
        Span, Time,
        view::{Node, Operand, Version},
    },
};

/// A person or a script takes one master after another, and may pause between two.
const SLOW: Span = Span::minutes(20);
const STALLED: Span = Span::hours(1);

pub(super) fn under_way(inventory: &Inventory<'_>) -> Option<Upgrade> {
    let all = versions::by_node(inventory);
    let to = target(inventory, &all)?;
    let from = all
        .iter()
        .filter_map(NodeVersions::oldest)
        .min()
        .filter(|oldest| *oldest < to)?;
    let pools = pools(inventory, &all, to);
    let nodes = || pools.iter().flat_map(|pool| &pool.nodes);
    let moves = || nodes().filter_map(|node| node.since);
    let last_progress = moves().max();

    // Kubelets may lag for months, and a pool that scales up has nodes of several patch releases.
    let servers_differ = all
        .iter()
        .flat_map(|node| node.components)
        .flatten()
        .any(|version| version < to);
    let is_split =
        |pool: &Pool| from.minor < to.minor && pool.left() > 0 && pool.left() < pool.nodes.len();
    let is_fresh = !inventory.has_lasted(last_progress, STALLED) && !inventory.masters.is_empty();
    let is_on_a_node = nodes().any(|node| matches!(node.phase, Phase::Draining | Phase::Rebooting));
    if !(servers_differ || is_on_a_node || is_fresh || pools.iter().any(is_split)) {
        return None;
    }

    let is_idle_for = |long| {
        servers_differ && last_progress.is_some() && inventory.has_lasted(last_progress, long)
    };
    let state = if pools
        .iter()
        .all(|pool| !pool.is_control_plane() || pool.left() == 0)
    {
        State::Workers
    } else if is_idle_for(STALLED) {
        State::Stalled
    } else if is_idle_for(SLOW) {
        State::Slow
    } else {
        State::Progressing
    };
    Some(Upgrade {
        state,
        from: from.to_string(),
        to: to.to_string(),
        has_operators: false,
        is_multi_arch_migration: false,
        started: moves().min(),
        last_progress,
        remaining: None,
        blocked: None,
        operators: Vec::new(),
        pools,
    })
}

fn target(inventory: &Inventory<'_>, all: &[NodeVersions<'_>]) -> Option<Version> {
    if let Some(newest) = all.iter().filter_map(|node| node.components[0]).max() {
        return Some(newest);
    }
    // On k3s the kubelet is the API server's own program.
    let masters = inventory
        .masters
        .iter()
        .filter_map(|node| Version::parse(node.kubelet_version()));
    let kubelets = all.iter().filter_map(|node| node.kubelet).max();
    let server = inventory.state.server_version().and_then(Version::parse);
    // A cloud's nodes seldom have the very patch release of its API servers.
    let of_a_cloud =
        server.filter(|server| kubelets.is_none_or(|newest| newest.minor < server.minor));
    masters.max().or(of_a_cloud).or(kubelets)
}

/// The control plane comes first.
fn pools(inventory: &Inventory<'_>, all: &[NodeVersions<'_>], to: Version) -> Vec<Pool> {
    let mut restarts = BTreeMap::new();
    for event in inventory.events() {
        if event.reason == "Starting" && event.about("kind") == "Node" {
            restarts.entry(event.about("name")).or_insert(event.last);
        }
    }
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for versions in all {
        let Some(node) = inventory.node(versions.node) else {
            continue;
        };
        let is_master = inventory.is_master(versions.node);
        let name = if is_master {
            "master"
        } else {
            node.pool().unwrap_or("worker")
        };
        let phase = phase(node, versions, to);
        let since = match phase {
            Phase::Updated => replaced(inventory, node)
                .max(restarts.get(versions.node).copied())
                .or(node.0.created()),
            Phase::Updating => replaced(inventory, node),
            Phase::Draining | Phase::Rebooting => node.cordoned_at(),
            _ => None,
        };
        members
            .entry((!is_master, name))
            .or_default()
            .push(PoolNode {
                phase,
                name: versions.node.to_owned(),
                since,
            });
    }
    members
        .into_iter()
        .map(|((_, name), nodes)| Pool::without_an_operator(name, nodes))
        .collect()
}

fn phase(node: Node<'_>, versions: &NodeVersions<'_>, to: Version) -> Phase {
    let is_down = node.not_ready().is_some();
    if versions.oldest().is_none_or(|oldest| oldest >= to) {
        Phase::Updated
    } else if node.is_cordoned() {
        if is_down {
            Phase::Rebooting
        } else {
            Phase::Draining
        }
    } else if is_down {
        Phase::Unavailable
    } else if versions.components.contains(&Some(to)) {
        Phase::Updating
    } else {
        Phase::Pending
    }
}

/// When a static pod of the node was last replaced.
fn replaced(inventory: &Inventory<'_>, node: Node<'_>) -> Option<Time> {
    let operands = Operand::ALL
        .into_iter()
        .filter(|_| inventory.is_master(node.name()));
    operands
        .filter_map(|operand| inventory.static_pod(operand, node.name())?.0.created())
        .max()
}
