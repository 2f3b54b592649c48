//! Makes the upgrade's state agree with the findings.

use crate::diagnose::Area;
use crate::diagnose::causes::lineage;
use crate::{
    diagnose::{
        Cluster, Finding, Severity,
        upgrade::{Blocked, Stage, State, Upgrade, pools::Phase},
    },
    model::Kind,
};

pub(super) fn upgrade(cluster: &Cluster<'_>, findings: &[Finding]) -> Option<Upgrade> {
    let mut upgrade = cluster.upgrade()?.clone();
    let is_on_workers = upgrade.state == State::Workers;
    // Operators complain all through an upgrade that is moving.
    if upgrade.has_operators
        && !is_on_workers
        && cluster.is_within(upgrade.last_progress, cluster.thresholds().rollout_stuck)
    {
        return Some(upgrade);
    }
    let Some(index) = findings
        .iter()
        .position(|finding| holds_up(finding, &upgrade))
    else {
        return Some(upgrade);
    };

    let root = lineage(findings, index).last().unwrap_or(index);
    upgrade.blocked = Some(Blocked {
        finding: root,
        on: findings[root].summary.clone(),
        since: if is_on_workers || !upgrade.has_operators {
            findings[index].since
        } else {
            upgrade.last_progress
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
    // kubeadm refuses to go on while the control plane is unwell.
    if !upgrade.has_operators {
        let mut left = upgrade
            .nodes()
            .filter(|node| node.phase != Phase::Updated || upgrade.state != State::Workers);
        return finding.area() == Area::Upgrade
            || (finding.severity == Severity::Critical && upgrade.state != State::Workers)
            || left.any(|node| finding.links.nodes.contains(&node.name));
    }
    if upgrade.state == State::Workers {
        return finding.area() == Area::Upgrade;
    }
    let is_about_an_updating_operator = finding.objects.iter().any(|id| {
        id.kind == Kind::ClusterOperator
            && upgrade
                .operators
                .iter()
                .any(|operator| operator.stage == Stage::Updating && operator.name == *id.name)
    });
    matches!(finding.area(), Area::Upgrade | Area::Revision) || is_about_an_updating_operator
}
