//! What must have been read before a cluster without findings may be called healthy.

use crate::{
    diagnose::{
        Cluster, Distribution, Flavor, Topology,
        advice::Shell,
        facts::flavor::holds_operators,
        reading::{readiness, standing},
    },
    model::{
        Kind, Scope, Span,
        probe::{ProbeHistory, ServerState},
        sync_state::{Source, SourceId, SourceProblem, SyncState},
        text,
        view::Operand,
        wants::Wants,
    },
};

/// A watch that is resumed within this time leaves the verdict alone.
const STALE_GRACE: Span = Span::seconds(45);

/// Why the absence of findings proves nothing.
pub struct Gap {
    /// What is lacking, and how to get it.
    pub why: String,
    /// Whether it has been asked for, and may come at any moment.
    pub is_coming: bool,
}

impl Gap {
    fn new(lack: &str, remedy: &str) -> Self {
        let why = format!("{}. {remedy}", lack.trim_end_matches('.'));
        Self {
            why,
            is_coming: false,
        }
    }
}

pub fn gap(cluster: &Cluster<'_>, wants: &Wants) -> Option<Gap> {
    if let Some(problem) = cluster.state.credentials_problem() {
        return Some(Gap::new(problem, "Log in again"));
    }
    if let Some((file, source)) = cluster.state.damaged_files().next() {
        let lack = format!("{file} is damaged{}", problem_of(source));
        return Some(Gap::new(&lack, "Get a whole copy"));
    }
    if cluster.has_only_machines() {
        let remedy = "Read it again as root, with --node or --this-node";
        return Some(Gap::new(&lack_in_machines(cluster)?, remedy));
    }
    let unread = if cluster.is_live() {
        gap_in_live_sources(cluster, wants)
    } else {
        gap_in_capture(cluster)
    };
    unread.or_else(|| gap_in_objects(cluster))
}

/// Every machine that was named must have been read whole and lately, and must show that its programs run.
fn lack_in_machines(cluster: &Cluster<'_>) -> Option<String> {
    for (id, source) in cluster.state.sources() {
        if let (SourceId::Machine(name), Some(problem)) = (id, &source.problem) {
            return Some(format!("{name} could not be read ({problem})"));
        }
    }
    cluster.state.machines().find_map(|machine| {
        let name = &machine.name;
        Some(match cluster.host(name) {
            None => format!("what was read on {name} is out of date"),
            _ if machine.has_only_logs => {
                format!("no fault is in the logs of {name}, and nothing else was read")
            }
            _ if machine.is_partial => format!("only a part of {name} was read"),
            Some(host) => host.unproven()?,
        })
    })
}

fn gap_in_live_sources(cluster: &Cluster<'_>, wants: &Wants) -> Option<Gap> {
    let state = cluster.state;
    // A custom resource may be unread. One that was read and could not be decoded may be the one at fault.
    let is_damaged = |scope: &&Scope| state.source(scope).is_some_and(is_damaged);
    let failed = readiness::lists_for_proof(wants).find(|scope| has_failed(cluster, scope));
    if let Some(scope) = failed.or_else(|| wants.scopes.keys().find(is_damaged)) {
        return Some(unread_list(cluster, scope));
    }
    let mut sources = state.sources().iter();
    if sources
        .any(|(id, source)| matches!(id, SourceId::Log(_)) && source.state == SyncState::Forbidden)
    {
        let lack = "we may not read the logs of pods";
        return Some(Gap::new(lack, ASK_FOR_THE_ROLE));
    }
    if let Some(awaited) = readiness::awaited(cluster, wants) {
        let lack = format!("no answer has come yet for {awaited}");
        let mut gap = Gap::new(&lack, "Wait, or raise --request-timeout");
        gap.is_coming = true;
        return Some(gap);
    }
    if has_been_ready(cluster) {
        return None;
    }
    let curl = Shell(cluster).curl_readyz(None).command;
    Some(Gap::new(
        "/readyz has not passed",
        &format!("See what `{curl}` says"),
    ))
}

const ASK_FOR_THE_ROLE: &str = "Ask for the role kubevitals, which is in assets/rbac.yaml";

fn has_failed(cluster: &Cluster<'_>, scope: &Scope) -> bool {
    let source = cluster.state.source(scope);
    source.is_some_and(|source| match source.state {
        SyncState::Failed | SyncState::Forbidden => true,
        SyncState::NotServed => scope.kind.is_on_every_cluster(),
        SyncState::Stale => !is_between_connections(cluster, source),
        // Only a recording has lists that were not captured: those that its release did not read.
        SyncState::Fresh | SyncState::Loading | SyncState::NotCaptured => false,
    })
}

fn is_damaged(source: &Source) -> bool {
    source.has_facts() && matches!(source.problem, Some(SourceProblem::Other(_)))
}

fn is_between_connections(cluster: &Cluster<'_>, source: &Source) -> bool {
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

/// Operators vouch for the rest. Without them, a capture must hold the Nodes and the pods of the platform.
fn gap_in_capture(cluster: &Cluster<'_>) -> Option<Gap> {
    let mut needed = Vec::new();
    // A capture of an upgrade's own objects has no Nodes.
    if cluster.cluster_version().is_none() {
        needed.push(Scope::all(Kind::Node));
    }
    // Some kinds of capture, such as a cluster-info dump, never hold operators.
    if holds_operators(cluster.state) {
        needed.push(Scope::all(Kind::ClusterOperator));
    } else {
        needed.push(standing::static_pods(cluster, Operand::API_SERVER));
    }
    let lacking = needed.iter().find(|scope| !cluster.state.is_fresh(scope))?;
    let lacking = Scope {
        filter: None,
        ..lacking.clone()
    };
    Some(unread_list(cluster, &lacking))
}

/// Lists that are empty prove nothing: a server may have no cluster behind it, and a file may have lost its end.
fn gap_in_objects(cluster: &Cluster<'_>) -> Option<Gap> {
    let state = cluster.state;
    if state.has_facts(&Scope::all(Kind::Node)) && cluster.nodes().next().is_none() {
        let remedy = how_to_see(cluster, "get nodes", &[]);
        return Some(Gap::new("there is no Node", &remedy));
    }
    if state.all(&Kind::ClusterOperator).next().is_some() || !runs_as_pods(cluster) {
        return None;
    }
    // etcd may run elsewhere.
    let mut operands = [Operand::API_SERVER].into_iter().chain(Operand::ELECTED);
    let unseen = operands.find(|operand| cluster.static_pods(operand).next().is_none())?;
    let lack = format!("no pod of {} was seen", unseen.name);
    let remedy = how_to_see(cluster, "get pods --all-namespaces", &[]);
    Some(Gap::new(&lack, &remedy))
}

fn runs_as_pods(cluster: &Cluster<'_>) -> bool {
    use Distribution::{Kops, Kubeadm, Kubespray, OpenShift, Rke2, Talos};
    cluster.topology() != Topology::Managed
        && matches!(
            cluster.distribution(),
            OpenShift | Kubeadm | Kubespray | Rke2 | Talos | Kops
        )
}

/// By this kubectl command, or if the cluster is a file, by a better capture.
fn how_to_see(cluster: &Cluster<'_>, template: &'static str, names: &[&str]) -> String {
    if cluster.is_live() {
        let command = Shell(cluster).kubectl(template, names, "").command;
        return format!("See what `{command}` shows");
    }
    let command = match cluster.flavor {
        Flavor::OpenShift => "oc adm must-gather",
        Flavor::Kubernetes => "kubectl cluster-info dump --all-namespaces",
    };
    format!("Take a capture with `kubevitals snapshot` or `{command}`")
}

fn unread_list(cluster: &Cluster<'_>, scope: &Scope) -> Gap {
    let kind = scope.kind.for_kubectl();
    let state = cluster.state.source(scope).map(|source| source.state);
    let remedy = match &scope.namespace {
        _ if cluster.is_live() && state == Some(SyncState::Forbidden) => {
            ASK_FOR_THE_ROLE.to_owned()
        }
        Some(namespace) => how_to_see(cluster, "get {} -n {}", &[&kind, namespace]),
        None => how_to_see(cluster, "get {} -A", &[&kind]),
    };
    Gap::new(&why_unread(cluster, scope), &remedy)
}

/// ` (why)`, or nothing.
fn problem_of(source: &Source) -> String {
    match &source.problem {
        Some(problem) => format!(" ({})", text::brief(&problem.to_string(), 120)),
        None => String::new(),
    }
}

/// Why `scope` is not fresh, as a clause: `this file has no nodes`.
pub fn why_unread(cluster: &Cluster<'_>, scope: &Scope) -> String {
    let source = cluster.state.source(scope);
    let state = match source {
        Some(source) => source.state,
        None if cluster.is_live() => SyncState::Loading,
        None => SyncState::NotCaptured,
    };
    let problem = source.map(problem_of).unwrap_or_default();
    match state {
        SyncState::NotCaptured => format!("this file has no {scope}"),
        SyncState::NotServed => format!("this server has no {scope}"),
        SyncState::Forbidden => format!("we may not read the {scope}"),
        SyncState::Loading => format!("the {scope} have not been read yet"),
        SyncState::Failed => format!("the {scope} could not be read{problem}"),
        _ if source.is_some_and(is_damaged) => format!("the {scope} were not read whole{problem}"),
        SyncState::Stale | SyncState::Fresh => {
            let last_read =
                source.map_or(cluster.clock, |source| source.as_of.unwrap_or(source.since));
            let age = text::span(cluster.clock - last_read);
            format!("the {scope} were last read {age} ago{problem}")
        }
    }
}
