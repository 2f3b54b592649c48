//! The sources and their states, with the many that are alike folded into one row.

use std::collections::BTreeMap;

use crate::{
    diagnose::Cluster,
    model::{
        Scope, Time,
        sync_state::{Source, SourceId, SyncState},
    },
};

#[derive(Clone, Debug)]
pub struct SourceRow {
    pub name: String,
    pub state: SyncState,
    /// How old its facts are; without facts, how long it has been in this state.
    pub age_seconds: i64,
    pub detail: String,
    /// Whether it is a list of objects, rather than a log, a probe or a file.
    pub is_a_list: bool,
}

impl SourceRow {
    /// Whether it leaves something unknown that could have been known.
    pub fn is_gap(&self) -> bool {
        !matches!(self.state, SyncState::Fresh | SyncState::NotServed)
    }
}

pub fn rows(cluster: &Cluster<'_>) -> Vec<SourceRow> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (id, source) in cluster.state.sources() {
        let family = match id {
            SourceId::Objects(_) | SourceId::Log(_) if cluster.has_only_machines() => continue,
            SourceId::Objects(scope) if scope.is_of_masters() => continue,
            SourceId::Objects(scope) if scope.kind.is_custom() => "custom resources".to_owned(),
            SourceId::Objects(scope) => Scope::all(scope.kind.clone()).to_string(),
            SourceId::Log(_) => "logs".to_owned(),
            other => other.to_string(),
        };
        let group = groups.entry((family, source.state.word())).or_default();
        group.push((id, source));
    }
    let age = |source: &Source| {
        let since = source
            .as_of
            .or((source.state != SyncState::Fresh).then_some(source.since));
        seconds_since(cluster, since)
    };
    let rows = groups.into_iter().filter_map(|((family, _), members)| {
        let (id, oldest) = *members.iter().max_by_key(|(_, source)| age(source))?;
        Some(SourceRow {
            name: match members.len() {
                1 => id.to_string(),
                count => format!("{family} ({count} sources)"),
            },
            is_a_list: matches!(id, SourceId::Objects(_)),
            state: oldest.state,
            age_seconds: age(oldest),
            detail: oldest.problem.iter().map(ToString::to_string).collect(),
        })
    });
    readyz(cluster).into_iter().chain(rows).collect()
}

fn seconds_since(cluster: &Cluster<'_>, since: Option<Time>) -> i64 {
    since.map_or(0, |since| (cluster.clock - since).num_seconds().max(0))
}

fn readyz(cluster: &Cluster<'_>) -> Option<SourceRow> {
    let latest = cluster.endpoint_probe();
    (!cluster.has_only_machines()).then(|| SourceRow {
        name: "/readyz".to_owned(),
        state: match latest {
            Some(_) => SyncState::Fresh,
            None if cluster.is_live() => SyncState::Loading,
            None => SyncState::NotCaptured,
        },
        age_seconds: seconds_since(cluster, latest.map(|probe| probe.started)),
        detail: String::new(),
        is_a_list: false,
    })
}
