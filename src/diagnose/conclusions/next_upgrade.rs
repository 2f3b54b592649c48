//! What stands in the way of the next upgrade.

use crate::{
    diagnose::Cluster,
    model::{
        Kind, Object, ObjectId, text,
        view::{
            Operand, Version,
            upgrade::{AdminGate, ClusterVersion, DisruptionBudget, MachineConfigPool, RemovedApi},
        },
    },
};

pub struct UpgradeObstacle {
    pub what: &'static str,
    pub object: ObjectId,
    pub text: String,
}

pub fn obstacles(cluster: &Cluster<'_>) -> Vec<UpgradeObstacle> {
    let state = cluster.state;
    let mut found = Vec::new();
    let mut add = |what, object: &Object, text: String| {
        found.push(UpgradeObstacle {
            what,
            object: object.id.clone(),
            text,
        });
    };

    for node in &cluster.masters {
        if let Some(ready) = node.not_ready() {
            add("master not ready", node.0, ready.to_string());
        }
    }
    for operator in cluster.operators() {
        if let Some(condition) = operator.conditions.first() {
            add(
                "operator not healthy",
                operator.object,
                condition.evidence().text,
            );
        }
    }
    for object in state
        .all(&Kind::ClusterVersion)
        .chain(state.all(&Kind::ClusterOperator))
    {
        if let Some(upgradeable) = object.condition("Upgradeable")
            && upgradeable.is_false()
        {
            add("blocks minor upgrades", object, upgradeable.to_string());
        }
    }
    if let Some(running) = cluster
        .version()
        .and_then(|version| Version::parse(&version))
    {
        let minor = format!("{}.{}", running.major, running.minor);
        for gate in AdminGate::unacknowledged(state, &minor) {
            add(
                "needs an admin ack",
                gate.object,
                format!("{}: {}", gate.name, gate.description),
            );
        }
    }
    if let Some(version) = ClusterVersion::of(state) {
        for update in version.risky_updates() {
            let risks = text::some_of(update.risks, 5);
            add(
                "known risk",
                version.object,
                format!("upgrading to {}: {risks}", update.version),
            );
        }
    }
    for api in RemovedApi::in_use(state) {
        let users = text::some_of(api.users, 3);
        add(
            "removed API in use",
            api.object,
            format!("removed in Kubernetes {}; used by {users}", api.removed_in),
        );
    }
    for pool in MachineConfigPool::all(state).filter(|pool| pool.is_paused()) {
        add(
            "paused pool",
            pool.object,
            "its nodes will stay on the old version".to_owned(),
        );
    }
    for budget in DisruptionBudget::all(state) {
        if budget.allows_no_disruption() && !guards_the_control_plane(budget) {
            add(
                "would block a drain",
                budget.object,
                "it allows no disruption".to_owned(),
            );
        }
    }
    found
}

/// OpenShift's guard budgets refuse to let a second master go while one is down. They are never the obstacle.
pub fn guards_the_control_plane(budget: DisruptionBudget<'_>) -> bool {
    Operand::ALL
        .iter()
        .any(|operand| operand.namespace == budget.object.namespace())
}
