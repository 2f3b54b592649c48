//! The facts about the cluster that a report holds besides its findings.

use super::{Wire, array};

use crate::{
    diagnose::{
        Cluster, Flavor, Topology,
        clients::Client,
        operators::Operator,
        revisions::Rollout,
        safety::Usage,
        servers::Server,
        upgrade::{Stage, State, Upgrade, pools::Phase},
    },
    model::probe::ServerState,
};

pub fn identity(cluster: &Cluster<'_>) -> impl Wire {
    let identity = cluster.state.identity();
    object! {
        name: &identity.name,
        server: (!identity.server.is_empty()).then_some(&identity.server),
        flavor: word!(cluster.flavor, {
            Flavor::OpenShift => "openshift",
            Flavor::Kubernetes => "kubernetes",
        }),
        distribution: cluster.distribution().name(),
        topology: match cluster.topology() {
            Topology::HighlyAvailable => "highly-available",
            Topology::SingleNode => "single-node",
            Topology::TwoNode => "two-node",
            Topology::Managed => "managed",
            Topology::Unknown => "unknown",
        },
        version: cluster.version(),
        failed_over_to: cluster.state.failed_over_to(),
    }
}

pub fn operator(operator: &Operator<'_>) -> impl Wire {
    object! {
        name: operator.name(),
        available: operator.is("Available"),
        progressing: operator.is("Progressing"),
        degraded: operator.is("Degraded"),
    }
}

pub fn revisions(rollout: &Rollout<'_>) -> impl Wire {
    object! {
        operand: rollout.operand.name,
        latest: rollout.latest,
        nodes: array(&rollout.nodes, |node| object! {
            node: node.node,
            current: node.current,
            target: node.target,
        }),
    }
}

/// `None` for a server whose address is not known.
pub fn backend(server: &Server<'_>) -> Option<impl Wire> {
    let probe = server.history.and_then(|history| history.latest.as_ref());
    let checks = probe.and_then(|probe| probe.outcome.checks());
    Some(object! {
        address: server.address?,
        node: server.node,
        state: word!(server.state, {
            ServerState::Ready => "ready",
            ServerState::Unready => "unready",
            ServerState::ShuttingDown => "shutting-down",
            ServerState::Hung => "hung",
            ServerState::Unreachable => "unreachable",
            ServerState::BadCertificate => "bad-certificate",
            ServerState::NotReachableFromHere => "not-reachable-from-here",
            ServerState::Unknown => "unknown",
        }),
        failed_checks: checks.map_or(&[][..], |checks| &checks.failed),
    })
}

pub fn upgrade(upgrade: &Upgrade) -> impl Wire {
    let blocked = upgrade.blocked.as_ref();
    object! {
        state: word!(upgrade.state, {
            State::Progressing => "progressing",
            State::Slow => "slow",
            State::Stalled => "stalled",
            State::Workers => "workers",
        }),
        from: &upgrade.from,
        to: &upgrade.to,
        percent: upgrade.percent(),
        updated: upgrade.count(Stage::Updated),
        updating: upgrade.count(Stage::Updating),
        waiting: upgrade.count(Stage::Waiting),
        started: upgrade.started,
        last_progress: upgrade.last_progress,
        remaining_seconds: upgrade.remaining.map(|left| left.num_seconds()).filter(|left| *left >= 0),
        blocked_by: blocked.map(|blocked| blocked.finding),
        blocked_since: blocked.and_then(|blocked| blocked.since),
        workers: upgrade.workers().all,
        workers_updated: upgrade.workers().done,
        next_node: upgrade.next_node().map(|node| &node.name),
        nodes: array(upgrade.nodes(), |node| object! {
            name: &node.name,
            phase: word!(node.phase, {
                Phase::Degraded => "degraded",
                Phase::Unavailable => "unavailable",
                Phase::Draining => "draining",
                Phase::Updating => "updating",
                Phase::Rebooting => "rebooting",
                Phase::Paused => "paused",
                Phase::Pending => "pending",
                Phase::Updated => "updated",
            }),
            since: node.since,
        }),
        pools: array(&upgrade.pools, |pool| object! {
            name: &pool.name,
            nodes: pool.nodes.len(),
            updated: pool.nodes.len() - pool.left(),
            paused: pool.is_paused,
        }),
    }
}

pub fn usage(usage: Usage) -> impl Wire {
    object! {
        node: usage.node,
        cpu_percent: usage.cpu_percent,
        memory_percent: usage.memory_percent,
    }
}

pub fn client(client: &Client) -> impl Wire {
    object! {
        user: &client.user,
        user_agent: &client.user_agent,
        workload: &client.workload,
        requests: client.requests,
        slow_lists: client.slow_lists,
        queued: client.queued,
    }
}
