//! What a diagnosis asks of a live cluster. `diagnose::reading` decides it, and `source::live` carries it out.

use std::{collections::BTreeMap, time::Duration};

use super::{Scope, log::LogId, probe::Backend};

/// How often each API server's /metrics is sampled.
pub const METRICS_INTERVAL: Duration = Duration::from_secs(45);
pub const ALERTS_INTERVAL: Duration = Duration::from_secs(30);
/// How often Prometheus and the metrics API are asked for the vitals.
pub const VITALS_INTERVAL: Duration = Duration::from_mins(1);
/// How often a scope is listed while it changes too fast to be watched.
pub const STORM_INTERVAL: Duration = Duration::from_secs(15);
/// How soon what was forbidden or not served is asked for again.
pub const LOOK_AGAIN: Duration = Duration::from_mins(10);
/// What is no longer wanted is kept this long, so that a finding that comes and goes causes no new lists.
pub const LINGER: Duration = Duration::from_mins(4);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    pub scopes: BTreeMap<Scope, Want>,
    pub logs: BTreeMap<LogId, LogWant>,
    /// The API servers to probe, once the cluster has named them.
    pub backends: Option<Vec<Backend>>,
    /// Scopes of a later priority are not started yet.
    pub admitted: Priority,
    /// Whether the cluster runs a Prometheus that we know how to find.
    pub monitoring: bool,
    /// The nodes that have missed a renewal of their Lease. Their machines, if we read them, may already show why.
    pub late_nodes: Vec<String>,
}

/// When and how a scope is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Want {
    pub priority: Priority,
    pub refresh: Refresh,
}

/// The order in which scopes are first read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The masters, and all that could excuse a fault of theirs. A critical verdict waits for these alone.
    #[default]
    Masters,
    /// The rest of the control plane, and every node. A warning waits for these too.
    ControlPlane,
    Platform,
    /// Custom resources. They have connections of their own, and are held back while the server struggles.
    Bulk,
}

/// How a scope is kept current. The more current way sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refresh {
    Watch,
    /// For what is big, changes all the time, or cannot be watched.
    Poll(Duration),
}

/// Why a log is read. The more pressing reason sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogWant {
    /// A finding rests on it, or it is on screen.
    Urgent,
    #[default]
    Routine,
}

impl LogWant {
    pub fn interval(self) -> Duration {
        match self {
            Self::Urgent => Duration::from_secs(30),
            Self::Routine => Duration::from_mins(4),
        }
    }
}

impl Want {
    pub const MASTERS: Self = Self::watched(Priority::Masters);
    pub const CONTROL_PLANE: Self = Self::watched(Priority::ControlPlane);
    pub const PLATFORM: Self = Self::watched(Priority::Platform);
    pub const BULK: Self = Self::watched(Priority::Bulk);
    /// Often enough for a chart without gaps.
    pub const CHARTED: Self = Self::polled(VITALS_INTERVAL);
    pub const POLLED: Self = Self::polled(Duration::from_mins(2));
    pub const POLLED_SELDOM: Self = Self::polled(Duration::from_mins(10));

    const fn watched(priority: Priority) -> Self {
        Self {
            priority,
            refresh: Refresh::Watch,
        }
    }

    const fn polled(interval: Duration) -> Self {
        Self {
            priority: Priority::Platform,
            refresh: Refresh::Poll(interval),
        }
    }

    /// How often a scope is listed if the server refuses to let it be watched.
    pub fn interval_without_watch(self) -> Duration {
        match self.priority {
            Priority::Bulk => Duration::from_mins(10),
            _ => Duration::from_mins(1),
        }
    }

    /// Whether it is held back while the server asks us to slow down.
    pub fn can_wait(self) -> bool {
        self.priority == Priority::Bulk || self.refresh != Refresh::Watch
    }

    /// Whether it is read at least as early and as often as `other`.
    fn satisfies(self, other: Self) -> bool {
        self.priority <= other.priority && self.refresh <= other.refresh
    }
}

impl Wants {
    /// Adds each scope, unless it or a wider one is already wanted as early and as often.
    pub fn add(&mut self, scopes: impl IntoIterator<Item = Scope>, want: Want) {
        for scope in scopes {
            let is_covered = scope
                .enclosing()
                .filter_map(|wider| self.scopes.get(&wider))
                .any(|wider| wider.satisfies(want));
            if is_covered {
                continue;
            }
            let known = self.scopes.entry(scope).or_insert(want);
            known.priority = known.priority.min(want.priority);
            known.refresh = known.refresh.min(want.refresh);
        }
    }

    pub fn add_logs(&mut self, logs: impl IntoIterator<Item = LogId>, want: LogWant) {
        for log in logs {
            let known = self.logs.entry(log).or_insert(want);
            *known = want.min(*known);
        }
    }

    /// The most pressing first, and no more than a sick server should be asked for.
    pub fn logs_to_read(&self) -> impl Iterator<Item = (&LogId, &LogWant)> {
        const MAX_LOGS: usize = 60;
        let mut logs: Vec<_> = self.logs.iter().collect();
        logs.sort_by_key(|(_, want)| **want);
        logs.into_iter().take(MAX_LOGS)
    }

    /// Adds the scopes and logs of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (scope, want) in &other.scopes {
            self.add([scope.clone()], *want);
        }
        for (log, want) in &other.logs {
            self.add_logs([log.clone()], *want);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;

    #[test]
    fn a_scope_wanted_twice_is_read_as_early_and_as_often_as_either_asks() {
        let mut wants = Wants::default();
        wants.add([Scope::all(Kind::Lease)], Want::POLLED);
        wants.add([Scope::all(Kind::Lease)], Want::BULK);
        assert_eq!(wants.scopes.values().collect::<Vec<_>>(), [&Want::PLATFORM]);
    }

    #[test]
    fn a_wider_scope_stands_in_only_if_it_is_read_as_often() {
        let narrow = Scope::within(Kind::Lease, "a");
        for (wide, count) in [(Want::PLATFORM, 1), (Want::POLLED, 2)] {
            let mut wants = Wants::default();
            wants.add([Scope::all(Kind::Lease)], wide);
            wants.add([narrow.clone()], Want::PLATFORM);
            assert_eq!(wants.scopes.len(), count);
        }
    }
}
