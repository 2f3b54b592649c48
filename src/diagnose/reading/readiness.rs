//! How far reading may go, when a first verdict may be given, and when a single check has heard enough.

use std::time::Duration;

use crate::{
    diagnose::{Cluster, Finding, Severity, finding::worst, reading::standing},
    model::{
        ClusterState, Kind, Scope, Span,
        log::LogId,
        probe::{MAX_BACKENDS, ProbeHistory, ProbeTarget},
        sync_state::{Source, SourceId, SourceProblem},
        wants::{Priority, Wants},
    },
};

/// How long each priority has the server to itself, at most.
const HEAD_START: Span = Span::seconds(1);
/// After this, sources that have not answered no longer hold the first verdict back.
const PATIENCE: Span = Span::seconds(3);

/// Once probes show a fault, an answer matters more than a whole one.
const WAIT_WHEN_FAILING: Duration = Duration::from_secs(7);
/// Logs come through a kubelet, which may be the very thing that is dead.
const WAIT_FOR_A_LOG: Span = Span::seconds(5);
const FIRST_LOGS: Span = Span::minutes(1);
const WAIT_FOR_ALERTS: Duration = Duration::from_secs(1);

fn running_time(cluster: &Cluster<'_>) -> Span {
    cluster.clock - cluster.state.started().unwrap_or(cluster.clock)
}

/// The last priority that may be read yet. On a struggling server, every other request delays the verdict.
pub(super) fn admitted(cluster: &Cluster<'_>, findings: &[Finding], wants: &Wants) -> Priority {
    let is_loading = |priority| {
        wants
            .scopes
            .iter()
            .any(|(scope, want)| want.priority <= priority && !cluster.state.has_answered(scope))
    };
    let running = running_time(cluster);
    // Once the masters are seen to be well, the verdict will need every list but those of custom resources.
    let looks_well = !cluster.masters.is_empty() && worst(findings) == Severity::Info;
    if running < HEAD_START && !looks_well && is_loading(Priority::Masters) {
        Priority::Masters
    } else if running < HEAD_START * 2 && !looks_well && is_loading(Priority::ControlPlane) {
        Priority::ControlPlane
    } else if running < HEAD_START * 3 && awaited(cluster, wants).is_some() {
        Priority::Platform
    } else {
        Priority::Bulk
    }
}

/// Whether a verdict may be given. Half-loaded state would raise alarms that the other half excuses.
pub fn is_settled(cluster: &Cluster<'_>, findings: &[Finding], wants: &Wants) -> bool {
    if !cluster.is_live() || running_time(cluster) >= PATIENCE {
        return true;
    }
    let last = match worst(findings) {
        Severity::Info => return awaited(cluster, wants).is_none(),
        Severity::Warning => Priority::ControlPlane,
        // What comes after the first priority can only add findings, and nothing is worse than critical.
        Severity::Critical => Priority::Masters,
    };
    let is_conclusive = findings
        .iter()
        .any(|finding| finding.is_conclusive && finding.severity == Severity::Critical);
    let mut needed = standing::scopes(cluster)
        .into_iter()
        .filter(|(scope, want)| {
            want.priority <= last && (!is_conclusive || scope.kind == Kind::Node)
        });
    has_probed(cluster, &ProbeTarget::Endpoint)
        && needed.all(|(scope, _)| cluster.state.has_answered(&scope))
}

/// The lists that a healthy verdict rests on: all but custom resources, and what only the optional roles may read.
pub fn lists_for_proof(wants: &Wants) -> impl Iterator<Item = &Scope> {
    let is_optional =
        |kind: &Kind| kind.is_custom() || matches!(kind, Kind::Secret | Kind::NodeMetrics);
    wants
        .scopes
        .keys()
        .filter(move |scope| !is_optional(&scope.kind))
}

/// The first thing that is still to come from a live cluster, and could change a healthy verdict.
pub fn awaited(cluster: &Cluster<'_>, wants: &Wants) -> Option<String> {
    let state = cluster.state;
    if let Some(scope) = lists_for_proof(wants).find(|scope| !state.has_answered(scope)) {
        return Some(format!("the {scope}"));
    }
    if !has_probed(cluster, &ProbeTarget::Endpoint) {
        return Some("/readyz".to_owned());
    }
    let is_to_be_probed = state.identity().probes_directly && state.backends().len() < MAX_BACKENDS;
    let discovered = wants.backends.iter().flatten().filter(|_| is_to_be_probed);
    let mut backends = state.backends().iter().chain(discovered);
    if let Some(backend) = backends
        .find(|backend| !has_probed(cluster, &ProbeTarget::Backend(backend.address.clone())))
    {
        return Some(format!("/readyz of {}", backend.address));
    }
    // A log that is wanted later is that of a restart, which was seen as it happened.
    if running_time(cluster) > FIRST_LOGS {
        return None;
    }
    let is_coming = |log: &&LogId| match state.sources().get(&SourceId::Log((*log).clone())) {
        Some(source) => !source.is_settled() && cluster.clock - source.since < WAIT_FOR_A_LOG,
        None => true,
    };
    let log = wants.logs_to_read().map(|(log, _)| log).find(is_coming)?;
    Some(format!("the {log}"))
}

fn has_probed(cluster: &Cluster<'_>, target: &ProbeTarget) -> bool {
    let history = cluster.state.probes(target);
    history.is_some_and(|history| history.latest.is_some())
}

/// Whether every list that is wanted has had its first answer.
pub fn objects_are_in(state: &ClusterState, wants: &Wants) -> bool {
    let mut scopes = wants.scopes.keys();
    scopes.all(|scope| has_answered(state, &SourceId::Objects(scope.clone())))
}

fn has_answered(state: &ClusterState, id: &SourceId) -> bool {
    state.sources().get(id).is_some_and(Source::is_settled)
}

/// Whether a single check, which has waited this long, may report.
pub fn is_complete(
    cluster: &Cluster<'_>,
    wants: &Wants,
    is_settled: bool,
    waited: Duration,
) -> bool {
    if !cluster.is_live() {
        return true;
    }
    if waited > WAIT_WHEN_FAILING && probes_show_a_fault(cluster) {
        return true;
    }
    let state = cluster.state;
    let alerts = state.sources().get(&SourceId::Alerts);
    is_settled
        && objects_are_in(state, wants)
        && awaited(cluster, wants).is_none()
        && (waited > WAIT_FOR_ALERTS || alerts.is_none_or(Source::is_settled))
        && probes_are_in(cluster)
        && cluster.etcd_suspects().is_empty()
        && !awaits_new_credentials(state)
}

fn probes_show_a_fault(cluster: &Cluster<'_>) -> bool {
    let servers = cluster.servers();
    servers
        .endpoint
        .is_some_and(|endpoint| endpoint.last_fault.is_some())
        || servers.all.iter().any(|server| server.state.is_fault())
}

fn probes_are_in(cluster: &Cluster<'_>) -> bool {
    // A single failure may be a blip.
    let is_decided = |history: &ProbeHistory| {
        history.latest.is_some()
            && (!history.state().is_fault() || history.confirmed_fault().is_some())
    };
    let servers = cluster.servers();
    let Some(endpoint) = servers.endpoint else {
        return false;
    };
    // Behind a balancer, one bad answer may be one bad server of several.
    let may_be_one_server =
        !servers.seen_directly && endpoint.last_fault.is_some() && endpoint.samples.len() < 2;
    if !is_decided(endpoint) || may_be_one_server {
        return false;
    }
    let are_out_of_reach = !servers.seen_directly && endpoint.failing_since.is_none();
    cluster.state.backends().iter().all(|backend| {
        let history = cluster
            .state
            .probes(&ProbeTarget::Backend(backend.address.clone()));
        history.is_some_and(|history| {
            is_decided(history) || (are_out_of_reach && history.latest.is_some())
        })
    })
}

/// After a 401 the credentials are renewed once, before they count as rejected.
fn awaits_new_credentials(state: &ClusterState) -> bool {
    let is_rejected = |source: &Source| source.problem == Some(SourceProblem::CredentialsRejected);
    state.credentials_problem().is_none() && state.sources().values().any(is_rejected)
}

/// Whether no more /metrics are to be expected from the first round.
pub fn metrics_are_in(cluster: &Cluster<'_>) -> bool {
    let state = cluster.state;
    let has_failed = state
        .sources()
        .get(&SourceId::Metrics)
        .is_some_and(|source| source.problem.is_some());
    has_failed
        || probes_show_a_fault(cluster)
        || state.metrics().len() >= cluster.servers().ready().count().max(1)
}
