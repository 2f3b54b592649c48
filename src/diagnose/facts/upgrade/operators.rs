//! Which cluster operators have reached the new version. The counts follow `oc adm upgrade status`.

use crate::diagnose::facts::inventory::Inventory;
use crate::{
    diagnose::operators::Operator,
    model::{
        Kind, Time,
        view::{Workload, upgrade::is_of_the_release},
    },
};

#[derive(Clone, Debug)]
pub struct OperatorProgress {
    pub name: String,
    pub stage: Stage,
    /// When it began, for one that is updating; when it finished, for one that is updated.
    pub at: Option<Time>,
    /// When the run level before its own finished.
    pub earliest_start: Option<Time>,
    /// When its Progressing condition last changed, in this upgrade or before.
    pub(super) last_change: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Updated,
    Updating,
    Waiting,
}

/// In rollout order.
pub(super) fn progress(
    inventory: &Inventory<'_>,
    operators: &[Operator<'_>],
    to: &str,
    started: Option<Time>,
) -> Vec<OperatorProgress> {
    let none_is_marked = !operators
        .iter()
        .any(|operator| is_of_the_release(operator.object));
    let mut progress = Vec::new();
    for operator in operators {
        if !none_is_marked && !is_of_the_release(operator.object) {
            continue;
        }
        let stage = stage(inventory, operator, to);
        let last_change = operator
            .object
            .condition("Progressing")
            .and_then(|progressing| progressing.since());
        let has_moved = stage != Stage::Waiting && last_change >= started;
        progress.push(OperatorProgress {
            name: operator.name().to_owned(),
            stage,
            at: if has_moved { last_change } else { None },
            earliest_start: started,
            last_change,
        });
    }
    progress.sort_by_key(|operator| {
        (
            run_level(&operator.name),
            operator.at.is_none(),
            operator.at,
        )
    });
    for index in 0..progress.len() {
        if let Some(end) = end_of_earlier_levels(&progress[..index], &progress[index]) {
            progress[index].earliest_start = Some(end);
        }
    }
    progress
}

fn stage(inventory: &Inventory<'_>, operator: &Operator<'_>, to: &str) -> Stage {
    if operator.version("operator") == Some(to) && !runs_an_old_image(inventory, operator) {
        Stage::Updated
    } else if operator.is("Progressing") == Some(true) {
        Stage::Updating
    } else {
        Stage::Waiting
    }
}

fn end_of_earlier_levels(
    earlier: &[OperatorProgress],
    operator: &OperatorProgress,
) -> Option<Time> {
    earlier
        .iter()
        .filter(|other| {
            other.stage == Stage::Updated && run_level(&other.name) < run_level(&operator.name)
        })
        .filter_map(|other| other.at)
        .filter(|end| operator.at.is_none_or(|at| *end < at))
        .max()
}

/// A migration to multi-architecture keeps the version, so only the machine-config operator's image shows it.
fn runs_an_old_image(inventory: &Inventory<'_>, operator: &Operator<'_>) -> bool {
    if operator.name() != "machine-config" {
        return false;
    }
    let deployment = inventory.state.find(
        &Kind::Deployment,
        "openshift-machine-config-operator",
        "machine-config-operator",
    );
    match (operator.version("operator-image"), deployment) {
        (Some(reported), Some(deployment)) => {
            Workload(deployment).images().all(|image| image != reported)
        }
        _ => false,
    }
}

/// A release applies its components level by level.
fn run_level(operator: &str) -> u8 {
    match operator {
        "config-operator" => 10,
        "etcd" | "kube-apiserver" => 20,
        "kube-controller-manager" | "kube-scheduler" => 25,
        "cloud-controller-manager"
        | "control-plane-machine-set"
        | "machine-api"
        | "baremetal"
        | "openshift-apiserver" => 30,
        "network" | "dns" => 70,
        "machine-config" => 80,
        _ => 50,
    }
}
