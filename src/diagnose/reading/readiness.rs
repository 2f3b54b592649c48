//! How far reading may go, when a first verdict may be given, and when a single check has heard enough.

use std::time::Duration;

use crate::{
    diagnose::{
        Cluster, Finding, Severity,
        finding::worst,
        reading::{basis, standing},
    },
    model::{
        ClusterState, Kind, Scope, Span,
        probe::{ProbeHistory, Target},
        sync_state::{Source, SourceId, SourceProblem},
        wants::{Priority, Wants},
    },
};

/// How long each of the first two priorities has the server to itself, at most.
const HEAD_START: Span = Span::seconds(1);
/// After this, sources that have not answered no longer hold the first verdict back.
const PATIENCE: Span = Span::seconds(3);
/// A list that has not answered in this time counts as failing.
pub const LOADING_GRACE: Span = Span::seconds(2);

/// Once probes show a fault, an answer matters more than a whole one.
const WAIT_WHEN_FAILING: Duration = Duration::from_secs(7);
/// Logs come through a kubelet, which may be the very thing that is dead.
const WAIT_FOR_LOGS: Duration = Duration::from_secs(5);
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
    // Once the masters are seen to be well, the verdict will most likely need the next priority too.
    let looks_well = !cluster.masters.is_empty() && worst(findings) == Severity::Info;
    if running_time(cluster) < HEAD_START && !looks_well && is_loading(Priority::Masters) {
        Priority::Masters
    } else if running_time(cluster) < HEAD_START * 2 && is_loading(Priority::ControlPlane) {
        Priority::ControlPlane
    } else {
        Priority::Bulk
    }
}

/// Whether the list of all Nodes would still delay the small lists that can prove health without it.
pub(super) fn small_lists_go_first(cluster: &Cluster<'_>) -> bool {
    let mut small = basis::supporting(cluster);
    small.extend([Kind::NodeRow, Kind::ClusterOperator].map(Scope::all));
    running_time(cluster) < HEAD_START
        && !small.iter().all(|scope| cluster.state.has_answered(scope))
}

/// Whether a verdict may be given. Half-loaded state would raise alarms that the other half excuses.
pub fn is_settled(cluster: &Cluster<'_>, findings: &[Finding]) -> bool {
    if !cluster.is_live() {
        return true;
    }
    if running_time(cluster) >= PATIENCE {
        return worst(findings) > Severity::Info || !awaits_admission(cluster);
    }
    let has_probed = cluster
        .servers()
        .endpoint
        .is_some_and(|endpoint| endpoint.latest.is_some());
    has_probed
        && needed(cluster, findings)
            .iter()
            .all(|scope| cluster.state.has_answered(scope))
}

/// The lists that the verdict of these findings waits for.
fn needed(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<Scope> {
    // With nothing to explain or excuse, proof of health is enough.
    let is_a_note = |finding: &Finding| {
        finding.severity == Severity::Info && !finding.is_pending && !finding.is_planned()
    };
    if findings.iter().all(is_a_note) {
        return [basis::essential(cluster), basis::supporting(cluster)].concat();
    }
    // What comes after the first priority can only add findings, and nothing is worse than critical.
    let last = match worst(findings) {
        Severity::Critical => Priority::Masters,
        _ => Priority::ControlPlane,
    };
    let is_conclusive = findings
        .iter()
        .any(|finding| finding.is_conclusive && finding.severity == Severity::Critical);
    standing::scopes(cluster)
        .into_iter()
        .filter(move |(scope, want)| {
            want.priority <= last && (!is_conclusive || scope.kind == Kind::Node)
        })
        .map(|(scope, _)| scope)
        .collect()
}

/// Whether the webhooks, or the Services that they name, were asked for too lately to count as failing.
fn awaits_admission(cluster: &Cluster<'_>) -> bool {
    // The Services are asked for a moment after the webhooks have come.
    let lately = LOADING_GRACE + HEAD_START;
    let is_new = |kind| {
        let source = cluster.state.source(&Scope::all(kind));
        source.is_some_and(|source| cluster.clock - source.since < lately)
    };
    standing::WEBHOOK_KINDS.into_iter().any(is_new)
        && standing::admission(cluster)
            .iter()
            .any(|scope| !cluster.state.has_answered(scope))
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
    let mut logs = wants.logs.keys();
    let alerts = state.sources().get(&SourceId::Alerts);
    is_settled
        && objects_are_in(state, wants)
        && (waited > WAIT_FOR_LOGS
            || logs.all(|log| has_answered(state, &SourceId::Log(log.clone()))))
        && (waited > WAIT_FOR_ALERTS || alerts.is_none_or(Source::is_settled))
        && probes_are_in(cluster)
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
            .probes(&Target::Backend(backend.address.clone()));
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
