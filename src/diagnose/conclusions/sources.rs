//! The sources and their states, with the many that are alike folded into one row.

use std::collections::BTreeMap;

use crate::diagnose::Cluster;
use crate::model::{
    Scope,
    probe::ProbeTarget,
    sync_state::{Source, SourceId, SyncState},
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
    let mut groups = BTreeMap::<(String, &str), Vec<(&SourceId, &Source)>>::new();
    for (id, source) in cluster.state.sources() {
        let family = match id {
            SourceId::Objects(_) | SourceId::Log(_) if cluster.has_only_machines() => continue,
            SourceId::Objects(scope) if scope.is_of_masters() => continue,
            SourceId::Objects(scope) if scope.kind.is_custom() => "custom resources".to_owned(),
            SourceId::Objects(scope) => Scope::all(scope.kind.clone()).to_string(),
            SourceId::Log(_) => "logs".to_owned(),
            other => other.to_string(),
        };
        groups
            .entry((family, source.state.word()))
            .or_default()
            .push((id, source));
    }
    let age = |source: &Source| {
        let since = source.as_of.unwrap_or(if source.state == SyncState::Fresh {
            cluster.clock
        } else {
            source.since
        });
        (cluster.clock - since).num_seconds().max(0)
    };
    let row = |((family, _), members): ((String, &str), Vec<(&SourceId, &Source)>)| {
        let (id, oldest) = *members.iter().max_by_key(|(_, source)| age(source))?;
        let name = if members.len() == 1 {
            id.to_string()
        } else {
            format!("{family} ({} sources)", members.len())
        };
        Some(SourceRow {
            name,
            is_a_list: matches!(id, SourceId::Objects(_)),
            state: oldest.state,
            age_seconds: age(oldest),
            detail: oldest
                .problem
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
        })
    };
    readyz(cluster)
        .into_iter()
        .chain(groups.into_iter().filter_map(row))
        .collect()
}

fn readyz(cluster: &Cluster<'_>) -> Option<SourceRow> {
    if cluster.has_only_machines() {
        return None;
    }
    let latest = cluster
        .state
        .probes(&ProbeTarget::Endpoint)
        .and_then(|history| history.latest.as_ref());
    let state = match latest {
        Some(_) => SyncState::Fresh,
        None if cluster.is_live() => SyncState::Loading,
        None => SyncState::NotCaptured,
    };
    let age_seconds = latest.map_or(0, |probe| {
        (cluster.clock - probe.started).num_seconds().max(0)
    });
    Some(SourceRow {
        name: "/readyz".to_owned(),
        state,
        age_seconds,
        detail: String::new(),
        is_a_list: false,
    })
}
