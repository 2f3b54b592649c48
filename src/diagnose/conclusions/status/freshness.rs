//! How current the facts on a screen are.

use std::collections::HashMap;

use super::{Status, Tone};
use crate::{
    diagnose::{Cluster, Evidence, advice::ApiAccess, conclusions::proof},
    model::{
        Kind, Scope, Span, Time,
        probe::ProbeTarget,
        sync_state::{Source, SourceId, SyncState},
        text,
        view::Operand,
    },
};

/// Whether a live cluster is being read, and by which way.
pub fn connection(cluster: &Cluster<'_>) -> Status {
    let (state, age) = (cluster.state, |at| text::span(cluster.clock - at));
    if cluster.has_only_machines() {
        return match state
            .machines()
            .filter_map(|machine| machine.received)
            .min()
        {
            Some(read) => Tone::Unknown.saying(format!("no API · read {} ago", age(read))),
            None => Tone::Unknown.saying("no API"),
        };
    }
    let nodes = Scope::all(Kind::Node);
    let age = state.source(&nodes).and_then(stale_since).map(age);
    let is_down = cluster.api_access() == ApiAccess::Down;
    match (age, state.failed_over_to()) {
        (Some(age), _) if is_down => Tone::Critical.saying(format!("API down · data {age} old")),
        (None, _) if is_down => Tone::Critical.saying("API down"),
        (Some(age), _) => Tone::Warning.saying(format!("data {age} old")),
        (None, Some(address)) => {
            let server = state.target_name(&ProbeTarget::Backend(address.into()));
            Tone::Warning.saying(format!("live via {server}"))
        }
        _ if state.has_facts(&nodes) || !cluster.masters.is_empty() => Tone::Good.saying("live"),
        _ => Tone::Unknown.saying("no data"),
    }
}

fn stale_since(source: &Source) -> Option<Time> {
    (source.state == SyncState::Stale).then(|| source.as_of.unwrap_or(source.since))
}

/// The live sources that fail. A missing right has a finding of its own, and stale data is in `connection`.
pub fn unreadable(cluster: &Cluster<'_>) -> Option<Status> {
    let sources = cluster.state.sources().iter();
    // A log fails whenever its node does, and its viewer says why.
    let failed = sources.filter(|(id, source)| {
        source.state == SyncState::Failed && !matches!(id, SourceId::Log(_))
    });
    let names = text::some_of(failed.map(|(id, _)| id.to_string()), 2);
    let is_news = cluster.is_live() && !names.is_empty();
    is_news.then(|| Tone::Unknown.saying(format!("could not read {names}")))
}

/// Why what is known of `scope` may not be so now. `None` if it is current.
pub fn caveat(cluster: &Cluster<'_>, scope: &Scope) -> Option<Status> {
    (!cluster.state.is_fresh(scope))
        .then(|| Tone::Unknown.saying(proof::why_unread(cluster, scope)))
}

pub fn source(state: SyncState) -> Status {
    match state {
        SyncState::Fresh => Tone::Good.saying("current"),
        SyncState::Loading => Tone::Note.saying("loading"),
        SyncState::Failed => Tone::Unknown.saying("unreadable"),
        SyncState::Stale => Tone::Unknown.saying("stale"),
        SyncState::Forbidden => Tone::Unknown.saying("forbidden"),
        SyncState::NotServed => Tone::Quiet.saying("no such API"),
        SyncState::NotCaptured => Tone::Quiet.saying("not in the file"),
    }
}

/// The objects that evidence quotes, of which only the last known state is at hand.
pub struct StaleObjects {
    last_read: HashMap<String, Time>,
    clock: Time,
}

impl StaleObjects {
    pub fn of(cluster: &Cluster<'_>) -> Self {
        let kinds = [
            Kind::Node,
            Kind::Pod,
            Kind::Lease,
            Kind::Deployment,
            Kind::ClusterOperator,
            Kind::ClusterVersion,
        ];
        let mut last_read = HashMap::new();
        for kind in kinds
            .iter()
            .chain(Operand::ALL.map(|operand| &operand.kind))
        {
            for object in cluster.state.all(kind) {
                if let Some(since) = cluster.state.source_of(object).and_then(stale_since) {
                    last_read.insert(object.id.to_string(), since);
                }
            }
        }
        Self {
            last_read,
            clock: cluster.clock,
        }
    }

    /// How long ago the object that `evidence` quotes was last read, if it is stale.
    pub fn age_of(&self, evidence: &Evidence) -> Option<Span> {
        Some(self.clock - *self.last_read.get(&evidence.source)?)
    }
}
