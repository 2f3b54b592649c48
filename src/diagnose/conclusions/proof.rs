//! What must have been read before a cluster without findings may be called healthy.

use std::fmt;

use crate::{
    diagnose::{
        Cluster,
        reading::{basis, readiness::LOADING_GRACE},
    },
    model::{
        Scope, Span,
        probe::{ProbeHistory, ServerState},
        sync_state::{Source, SourceId, SyncState},
        text,
    },
};

/// A watch that is resumed within this time leaves the verdict alone.
const STALE_GRACE: Span = Span::seconds(45);

/// Why the absence of findings proves nothing.
pub enum Gap {
    Credentials(String),
    Damaged {
        file: String,
        problem: Option<String>,
    },
    Unread(String),
    NoProbe,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Credentials(why) | Self::Unread(why) => f.write_str(why),
            Self::Damaged {
                file,
                problem: None,
            } => write!(f, "{file} is damaged"),
            Self::Damaged {
                file,
                problem: Some(problem),
            } => {
                write!(f, "{file} is damaged ({})", text::brief(problem, 160))
            }
            Self::NoProbe => f.write_str("/readyz has not answered"),
        }
    }
}

pub fn gap(cluster: &Cluster<'_>) -> Option<Gap> {
    if let Some(problem) = cluster.state.credentials_problem() {
        return Some(Gap::Credentials(problem.to_owned()));
    }
    if let Some((file, source)) = cluster.state.damaged_files().next() {
        return Some(Gap::Damaged {
            file: file.to_owned(),
            problem: source.problem.as_ref().map(ToString::to_string),
        });
    }
    if cluster.has_only_machines() {
        return machine_gap(cluster).map(Gap::Unread);
    }
    let missing = basis::essential(cluster)
        .into_iter()
        .find(|scope| !is_usable(cluster, scope));
    let failing = || {
        basis::supporting(cluster)
            .into_iter()
            .find(|scope| is_failing(cluster, scope))
    };
    if let Some(scope) = missing.or_else(failing) {
        return Some(Gap::Unread(why_unread(cluster, &scope)));
    }
    if cluster.is_live() && !has_been_ready(cluster) {
        return Some(Gap::NoProbe);
    }
    None
}

/// Every machine that was named must have been read lately, and must show that its programs run.
fn machine_gap(cluster: &Cluster<'_>) -> Option<String> {
    for (id, source) in cluster.state.sources() {
        if let (SourceId::Machine(name), Some(problem)) = (id, &source.problem) {
            return Some(format!("{name} could not be read ({problem})"));
        }
    }
    let mut machines = cluster.state.machines();
    if let Some(old) = machines.find(|machine| cluster.host(&machine.name).is_none()) {
        return Some(format!("what was read on {} is out of date", old.name));
    }
    cluster.hosts().iter().find_map(|host| host.unproven())
}

fn is_usable(cluster: &Cluster<'_>, scope: &Scope) -> bool {
    let Some(source) = cluster.state.source(scope) else {
        return false;
    };
    match source.state {
        SyncState::Fresh | SyncState::NotServed => true,
        SyncState::Stale => is_excused(cluster, source),
        _ => false,
    }
}

fn is_failing(cluster: &Cluster<'_>, scope: &Scope) -> bool {
    let Some(source) = cluster.state.source(scope) else {
        return false;
    };
    match source.state {
        SyncState::Failed => true,
        SyncState::Loading => cluster.clock - source.since >= LOADING_GRACE,
        SyncState::Stale => !is_excused(cluster, source),
        _ => false,
    }
}

/// Whether a stale source is only between two connections.
fn is_excused(cluster: &Cluster<'_>, source: &Source) -> bool {
    let servers = cluster.servers();
    let only_server_restarts = servers.restarts_alone(cluster).is_some()
        || matches!(&servers.all[..], [only] if only.planned.is_some());
    only_server_restarts || cluster.clock - source.since < STALE_GRACE
}

fn has_been_ready(cluster: &Cluster<'_>) -> bool {
    let answers = |history: &ProbeHistory| {
        history.last_ready.is_some() || history.state() == ServerState::ShuttingDown
    };
    let servers = cluster.servers();
    servers.endpoint.is_some_and(answers) || servers.ready().next().is_some()
}

/// Why `scope` is not fresh, as a clause: `this file has no nodes`.
pub fn why_unread(cluster: &Cluster<'_>, scope: &Scope) -> String {
    let source = cluster.state.source(scope);
    let state = match source {
        Some(source) => source.state,
        None if cluster.is_live() => SyncState::Loading,
        None => SyncState::NotCaptured,
    };
    let problem = match source.and_then(|source| source.problem.as_ref()) {
        Some(problem) => format!(" ({})", text::brief(&problem.to_string(), 120)),
        None => String::new(),
    };
    match state {
        SyncState::NotCaptured => format!("this file has no {scope}"),
        SyncState::NotServed => format!("this cluster has no {scope}"),
        SyncState::Forbidden => format!("we may not read the {scope}"),
        SyncState::Loading => format!("the {scope} have not been read yet"),
        SyncState::Failed => format!("the {scope} could not be read{problem}"),
        SyncState::Stale | SyncState::Fresh => {
            let last_read =
                source.map_or(cluster.clock, |source| source.as_of.unwrap_or(source.since));
            let age = text::span(cluster.clock - last_read);
            format!("the {scope} were last read {age} ago{problem}")
        }
    }
}
