//! Makes the upgrade's state agree with the findings.

use crate::{
    diagnose::{
        Area, Cluster, Finding, Severity,
        causes::lineage,
        upgrade::{
            Blocked, Stage, State, Upgrade,
            pools::{Phase, PoolNode},
        },
    },
    model::{Kind, ObjectId},
};

pub(super) fn upgrade(cluster: &Cluster<'_>, findings: &[Finding]) -> Option<Upgrade> {
    let mut upgrade = cluster.upgrade()?.clone();
    let is_on_workers = upgrade.state == State::Workers;
    // Operators complain all through an upgrade that is moving.
    let is_by_operators = upgrade.has_operators && !is_on_workers;
    let is_moving = cluster.is_within(upgrade.last_progress, cluster.thresholds().rollout_stuck);
    let blocker = findings
        .iter()
        .position(|finding| holds_up(finding, &upgrade));
    let Some(index) = blocker.filter(|_| !(is_by_operators && is_moving)) else {
        return Some(upgrade);
    };
    let root = lineage(findings, index).last().unwrap_or(index);
    upgrade.blocked = Some(Blocked {
        finding: root,
        on: findings[root].summary.clone(),
        since: if is_by_operators {
            upgrade.last_progress
        } else {
            findings[index].since
        },
    });
    upgrade.remaining = None;
    if !is_on_workers {
        upgrade.state = State::Stalled;
    }
    for pool in &mut upgrade.pools {
        pool.is_blocked =
            !is_on_workers || pool.count(Phase::Degraded) + pool.count(Phase::Draining) > 0;
    }
    Some(upgrade)
}

fn holds_up(finding: &Finding, upgrade: &Upgrade) -> bool {
    if finding.severity == Severity::Info {
        return false;
    }
    let is_on_workers = upgrade.state == State::Workers;
    let is_on_a_node_to_come = |node: &PoolNode| {
        (node.phase != Phase::Updated || !is_on_workers) && finding.links.nodes.contains(&node.name)
    };
    let is_updating = |id: &ObjectId| {
        let mut updating = upgrade
            .operators
            .iter()
            .filter(|operator| operator.stage == Stage::Updating);
        id.kind == Kind::ClusterOperator && updating.any(|operator| operator.name == *id.name)
    };
    match (finding.area(), upgrade.has_operators) {
        (Area::Upgrade, _) => true,
        // kubeadm refuses to go on while the control plane is unwell.
        (_, false) if finding.severity == Severity::Critical && !is_on_workers => true,
        (_, false) => upgrade.nodes().any(is_on_a_node_to_come),
        _ if is_on_workers => false,
        (area, true) => area == Area::Revision || finding.objects.iter().any(is_updating),
    }
}
