//! Machine config pools, and the phase of each node in them.

use crate::diagnose::facts::inventory::Inventory;
use crate::diagnose::facts::operators::Operator;
use crate::model::{
    Kind, Span, Time,
    view::{
        Node,
        upgrade::{ClusterVersion, MachineConfigPool, is_draining, release_of},
    },
};

/// What a node takes to drain, update and reboot, until this pool has shown its own pace.
const USUAL_TURN: Span = Span::minutes(10);

#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub name: String,
    pub is_paused: bool,
    /// Set once the findings are known.
    pub is_blocked: bool,
    pub max_unavailable: usize,
    /// Those that are under way come first, and those that are done last.
    pub nodes: Vec<PoolNode>,
    /// Since when it has had nodes to update.
    pub outdated_since: Option<Time>,
    pub last_progress: Option<Time>,
    /// `None` unless the nodes' MachineConfigs say which release they are of.
    has_nodes_on_an_old_release: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PoolNode {
    pub phase: Phase,
    pub name: String,
    /// When it entered that phase.
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Degraded,
    Unavailable,
    Draining,
    Updating,
    Rebooting,
    Paused,
    Pending,
    Updated,
}

impl Phase {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Draining | Self::Updating | Self::Rebooting)
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl Pool {
    pub fn all(inventory: &Inventory<'_>, operators: &[Operator<'_>]) -> Vec<Self> {
        // A node that several pools select belongs to `master`, else to a custom pool, else to `worker`.
        let mut pools: Vec<_> = MachineConfigPool::all(inventory.state).collect();
        pools.sort_by_key(|pool| (pool.name() != "master", pool.name() == "worker"));
        let mut members = vec![Vec::new(); pools.len()];
        for node in inventory.nodes() {
            if let Some(index) = pools.iter().position(|pool| pool.selects(node)) {
                members[index].push(node);
            }
        }
        let build = |(pool, nodes): (_, Vec<_>)| Self::new(inventory, operators, pool, &nodes);
        pools.into_iter().zip(members).map(build).collect()
    }

    /// Rules out `lags_behind` without a look at every node.
    pub(super) fn any_may_lag(inventory: &Inventory<'_>) -> bool {
        MachineConfigPool::all(inventory.state).any(|pool| pool.outdated().is_some())
            || inventory.state.all(&Kind::MachineConfig).next().is_some()
    }

    fn new<'a>(
        inventory: &Inventory<'a>,
        operators: &[Operator<'_>],
        pool: MachineConfigPool<'a>,
        nodes: &[Node<'_>],
    ) -> Self {
        let outdated_since = pool.outdated().and_then(|updated| updated.since());
        let target = ClusterVersion::of(inventory.state).map(ClusterVersion::desired_version);
        let configuration = is_rendered(inventory, operators, pool).then(|| pool.configuration());
        let mut phases = Vec::new();
        let mut last_progress = None;
        let mut releases = Vec::new();
        for &node in nodes {
            let current = node.machine_config("currentConfig");
            let release = release_of(inventory.state, current);
            let runs_the_target = match release {
                Some(_) => release == target,
                None => Some(current) == configuration,
            };
            let phase = phase(node, pool, runs_the_target);
            if phase == Phase::Updated
                && outdated_since.is_some()
                && node.ready_since() > outdated_since
            {
                last_progress = last_progress.max(node.ready_since());
            }
            releases.extend(release);
            let since = node.cordoned_at().filter(|_| phase.is_under_way());
            phases.push(PoolNode {
                phase,
                name: node.name().to_owned(),
                since,
            });
        }
        phases.sort();
        let is_any_old = releases.iter().any(|release| Some(*release) != target);
        Self {
            name: pool.name().to_owned(),
            is_paused: pool.is_paused(),
            is_blocked: false,
            max_unavailable: pool.max_unavailable(nodes.len()),
            has_nodes_on_an_old_release: (!releases.is_empty()).then_some(is_any_old),
            nodes: phases,
            outdated_since,
            last_progress,
        }
    }

    /// Nothing says how many of its nodes go at a time, so it has no estimate.
    pub(super) fn without_an_operator(name: &str, mut nodes: Vec<PoolNode>) -> Self {
        nodes.sort();
        Self {
            name: name.to_owned(),
            nodes,
            ..Self::default()
        }
    }

    pub fn is_control_plane(&self) -> bool {
        matches!(self.name.as_str(), "master" | "arbiter")
    }

    pub fn count(&self, wanted: Phase) -> usize {
        self.nodes
            .iter()
            .filter(|node| node.phase == wanted)
            .count()
    }

    pub fn left(&self) -> usize {
        self.nodes.len() - self.count(Phase::Updated)
    }

    /// Whether it still has the last upgrade to finish, rather than some later change of configuration.
    pub(super) fn lags_behind(&self, control_plane_done: Option<Time>) -> bool {
        if self.is_control_plane() || self.left() == self.count(Phase::Unavailable) {
            return false;
        }
        match (
            self.has_nodes_on_an_old_release,
            self.outdated_since,
            control_plane_done,
        ) {
            (Some(has_old_nodes), ..) => has_old_nodes,
            (None, Some(outdated), Some(done)) => outdated <= done,
            _ => false,
        }
    }

    /// `None` when it is done, or will not finish without help.
    pub fn remaining(&self) -> Option<Span> {
        let taken = self.count(Phase::Degraded) + self.count(Phase::Unavailable);
        let slots = self.max_unavailable.saturating_sub(taken);
        if self.left() == 0 || self.is_paused || self.is_blocked || slots == 0 {
            return None;
        }
        let turns = i32::try_from(self.left().div_ceil(slots)).ok()?;
        self.pace().unwrap_or(USUAL_TURN).checked_mul(turns)
    }

    /// How long each round of nodes has taken so far.
    fn pace(&self) -> Option<Span> {
        let rounds = self.count(Phase::Updated).div_ceil(self.max_unavailable);
        (self.last_progress? - self.outdated_since?).checked_div(i32::try_from(rounds).ok()?)
    }
}

/// Whether the machine-config operator's turn has come, and it has rendered the pool's new configuration.
fn is_rendered(
    inventory: &Inventory<'_>,
    operators: &[Operator<'_>],
    pool: MachineConfigPool<'_>,
) -> bool {
    let version = ClusterVersion::of(inventory.state);
    let release = version.map(ClusterVersion::desired_version);
    let started = version.and_then(|version| version.history().first()?.started);
    let updated = pool.object.condition("Updated");
    let operator = operators.iter().find(|one| one.name() == "machine-config");
    updated.and_then(|updated| updated.since()) > started
        || operator.is_none_or(|operator| operator.version("operator") == release)
}

/// As `oc adm upgrade status` tells them apart.
fn phase(node: Node<'_>, pool: MachineConfigPool<'_>, runs_the_target: bool) -> Phase {
    if node.update_failed() {
        return Phase::Degraded;
    }
    let is_down = node.not_ready().is_some();
    if node.machine_config("currentConfig") == node.machine_config("desiredConfig") {
        return if runs_the_target {
            Phase::Updated
        } else if pool.is_paused() {
            Phase::Paused
        } else if is_down || node.is_cordoned() {
            Phase::Unavailable
        } else {
            Phase::Pending
        };
    }
    let state = node.machine_config("state");
    if is_draining(node) || state == "Done" {
        Phase::Draining
    } else if state == "Rebooting" || is_down {
        Phase::Rebooting
    } else {
        Phase::Updating
    }
}
