//! How far an upgrade has come.

mod by_node;
mod estimate;
mod operators;
pub mod pools;
pub mod versions;

pub use self::operators::{OperatorProgress, Stage};
use self::pools::PoolNode;
use self::pools::{Phase, Pool};
use super::flavor::Flavor;
use super::operators::Operator;
use crate::diagnose::facts::inventory::Inventory;
use crate::model::{Span, Time, text, view::upgrade::ClusterVersion};

#[derive(Clone, Debug)]
pub struct Upgrade {
    pub state: State,
    pub from: String,
    pub to: String,
    /// Whether it is OpenShift's. Any other is counted in nodes.
    pub has_operators: bool,
    /// The same version, moving to the multi-architecture payload.
    pub is_multi_arch_migration: bool,
    pub started: Option<Time>,
    pub last_progress: Option<Time>,
    /// For the control plane; negative once it overruns, and `None` while it is blocked.
    pub remaining: Option<Span>,
    /// Set once the findings are known, so only in `Diagnosis::upgrade`.
    pub blocked: Option<Blocked>,
    /// In rollout order.
    pub operators: Vec<OperatorProgress>,
    pub pools: Vec<Pool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Progressing,
    Slow,
    Stalled,
    /// The control plane is done, and worker pools are not.
    Workers,
}

#[derive(Clone, Debug)]
pub struct Blocked {
    /// The index of the root cause among the findings.
    pub finding: usize,
    /// That finding's summary.
    pub on: String,
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: usize,
    pub all: usize,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Progressing => "progressing",
            Self::Slow => "slow",
            Self::Stalled => "stalled",
            Self::Workers => "updating workers",
        }
    }
}

impl Upgrade {
    pub(in crate::diagnose) fn under_way(
        inventory: &Inventory<'_>,
        reported: &[Operator<'_>],
    ) -> Option<Self> {
        if inventory.flavor == Flavor::Kubernetes {
            return by_node::under_way(inventory);
        }
        let version = ClusterVersion::of(inventory.state)?;
        if !version.is_progressing() && !Pool::any_may_lag(inventory) {
            return None;
        }
        // A single entry is the installation.
        let [latest, before, ..] = version.history()[..] else {
            return None;
        };
        let to = version.desired_version();
        let is_multi_arch_migration = before.version == to && version.desires_multi_architecture();
        let pools = Pool::all(inventory, reported);
        let is_new_release = before.version != to || is_multi_arch_migration;
        let workers_lag = is_new_release && pools.iter().any(|pool| pool.lags_behind(latest.ended));
        if !version.is_progressing() && !workers_lag {
            return None;
        }

        let last_node = pools.iter().filter_map(|pool| pool.last_progress).max();
        let mut upgrade = Self {
            state: State::Workers,
            from: before.version.to_owned(),
            to: to.to_owned(),
            has_operators: true,
            is_multi_arch_migration,
            started: latest.started,
            last_progress: last_node.max(latest.ended),
            remaining: None,
            blocked: None,
            operators: operators::progress(inventory, reported, to, latest.started),
            pools,
        };
        if version.is_progressing() {
            upgrade.assess_control_plane(inventory, version);
        }
        Some(upgrade)
    }

    fn assess_control_plane(&mut self, inventory: &Inventory<'_>, version: ClusterVersion<'_>) {
        let started = self.started.unwrap_or(inventory.now);
        let last_operator = self
            .last_operator_change()
            .filter(|changed| *changed > started);
        self.last_progress = self
            .pools
            .iter()
            .filter(|pool| pool.is_control_plane())
            .filter_map(|pool| pool.last_progress)
            .chain(last_operator)
            .chain([started])
            .filter(|at| *at <= inventory.now)
            .max();

        let remaining = estimate::remaining(
            estimate::baseline(&version.history()),
            last_operator.unwrap_or(inventory.now) - started,
            inventory.age(started),
            self.completion(),
        );
        let has_long_failed = version
            .failing()
            .is_some_and(|failing| inventory.has_lasted(failing.since(), Span::minutes(20)));
        let has_given_up =
            has_long_failed && inventory.has_lasted(self.last_progress, Span::minutes(30));
        self.remaining = Some(remaining);
        self.state = if has_given_up || remaining < Span::minutes(-10) {
            State::Stalled
        } else if remaining < Span::zero() {
            State::Slow
        } else {
            State::Progressing
        };
    }

    fn last_operator_change(&self) -> Option<Time> {
        let left: Vec<_> = self
            .operators
            .iter()
            .filter(|operator| operator.stage != Stage::Updated)
            .collect();
        match left[..] {
            // While the masters reboot, other operators flip back and forth without the upgrade moving.
            [only] if only.name == "machine-config" => only.last_change,
            _ => self
                .operators
                .iter()
                .filter_map(|operator| operator.last_change)
                .max(),
        }
    }

    /// Of the cluster operators, or where there are none, of the nodes.
    pub fn count(&self, stage: Stage) -> usize {
        if self.has_operators {
            return self
                .operators
                .iter()
                .filter(|operator| operator.stage == stage)
                .count();
        }
        let stage_of = |node: &PoolNode| match node.phase {
            Phase::Updated => Stage::Updated,
            phase if phase.is_under_way() => Stage::Updating,
            _ => Stage::Waiting,
        };
        self.nodes().filter(|node| stage_of(node) == stage).count()
    }

    /// The control plane's come first.
    pub fn nodes(&self) -> impl Iterator<Item = &PoolNode> {
        self.pools.iter().flat_map(|pool| &pool.nodes)
    }

    pub fn next_node(&self) -> Option<&PoolNode> {
        self.nodes().find(|node| node.phase == Phase::Pending)
    }

    /// In cluster operators, or else in masters.
    pub fn control_plane(&self) -> Progress {
        let done = self.count(Stage::Updated);
        if self.has_operators {
            return Progress {
                done,
                all: self.operators.len(),
            };
        }
        let workers = self.workers();
        Progress {
            done: done - workers.done,
            all: self.nodes().count() - workers.all,
        }
    }

    /// In nodes.
    pub fn workers(&self) -> Progress {
        Progress {
            done: self
                .worker_pools()
                .map(|pool| pool.count(Phase::Updated))
                .sum(),
            all: self.worker_pools().map(|pool| pool.nodes.len()).sum(),
        }
    }

    fn worker_pools(&self) -> impl Iterator<Item = &Pool> {
        self.pools.iter().filter(|pool| !pool.is_control_plane())
    }

    fn completion(&self) -> f64 {
        match self.control_plane() {
            Progress { all: 0, .. } if !self.has_operators => 1.0,
            Progress { done, all } => done as f64 / all.max(1) as f64,
        }
    }

    /// Of the control plane.
    pub fn percent(&self) -> u8 {
        (self.completion() * 100.0).round() as u8
    }

    /// The end of `the upgrade is …`: `97% done and stalled`.
    pub fn progress(&self) -> String {
        let position = match self.state {
            State::Workers => {
                let Progress { done, all } = self.workers();
                format!("done on the control plane and on {done} of {all} workers")
            }
            _ if self.has_operators => format!("{}% done", self.percent()),
            _ => {
                let Progress { done, all } = self.control_plane();
                format!("done on {done} of {all} masters")
            }
        };
        match (&self.blocked, self.state) {
            (Some(_), _) => format!("{position}, and blocked"),
            (None, State::Workers) => position,
            (None, state) => format!("{position} and {}", state.word()),
        }
    }

    /// Moving or blocked, on what and since when. It has an estimate only while it moves.
    pub fn answer(&self, now: Time) -> String {
        if let Some(blocked) = &self.blocked {
            let on = blocked.on.trim_end_matches('.');
            let how_long = blocked
                .since
                .map(|at| format!(" for {}", text::span(now - at)));
            let how_long = how_long.unwrap_or_default();
            return format!("Blocked{how_long}: {on}. No estimate.");
        }
        if !self.has_operators {
            return self.position(now);
        }
        let about = |left: Span| text::span(left.max(Span::minutes(2)));
        match self.remaining {
            Some(left) if left >= Span::zero() => {
                format!("Moving: about {} left for the control plane.", about(left))
            }
            Some(left) => format!(
                "Slow: {} over its estimate, with no blocker found.",
                text::span(-left)
            ),
            None => match self.worker_pools().filter_map(Pool::remaining).max() {
                Some(left) => format!("Moving: about {} left for the workers.", about(left)),
                None if self.worker_pools().any(|pool| pool.is_paused) => {
                    "Paused: the workers that are left are in a paused pool.".to_owned()
                }
                None => "Waiting for workers that are cordoned or not Ready.".to_owned(),
            },
        }
    }

    /// `master-1 has been draining for 2m. master-2 is next.`
    fn position(&self, now: Time) -> String {
        let under_way = self
            .nodes()
            .filter(|node| node.phase.is_under_way())
            .take(3);
        let busy = under_way.map(|PoolNode { name, phase, since }| match since {
            Some(since) => format!(
                "{name} has been {} for {}.",
                phase.word(),
                text::span(now - *since)
            ),
            None => format!("{name} is {}.", phase.word()),
        });
        let next = self
            .next_node()
            .map(|node| format!("{} is next.", node.name));
        busy.chain(next).collect::<Vec<_>>().join(" ")
    }
}
