//! Operators, the system's pods and workloads, and extensions.

use itertools::{Itertools, chain};

use super::{Status, Tone, freshness};
use crate::{
    diagnose::{
        Cluster, Finding,
        extensions::{Extension, custom_scope},
        operators::Operator,
    },
    model::{
        Kind, ObjectId, Scope,
        health::Health,
        sync_state::SyncState,
        text,
        view::{Condition, Crd, Pod, Workload},
    },
};

/// Its Available, Progressing and Degraded conditions, in that order.
pub fn operator_conditions(cluster: &Cluster<'_>, operator: &Operator<'_>) -> [Status; 3] {
    let is_current = cluster.state.is_fresh(&Scope::all(Kind::ClusterOperator));
    let conditions = [
        ("Available", true, Tone::Critical),
        ("Progressing", false, Tone::Note),
        ("Degraded", false, Tone::Warning),
    ];
    conditions.map(|(name, usual, otherwise)| {
        let Some(value) = operator.is(name) else {
            return Tone::Unknown.saying("unknown");
        };
        let word = if value { "yes" } else { "no" };
        if value != usual {
            let since = operator.object.condition(name).and_then(Condition::since);
            return otherwise.saying(format!("{word}{}", cluster.for_how_long(since)));
        }
        if value {
            Tone::Good.saying(word).unless_stale(is_current)
        } else {
            Tone::Quiet.saying(word)
        }
    })
}

/// How many nodes are Ready, and how many cluster operators are well, where any is known.
pub fn tallies(cluster: &Cluster<'_>) -> impl Iterator<Item = Status> + use<> {
    let tally = |kind, (well, all): (usize, usize), what| {
        let tone = if well < all {
            Tone::Warning
        } else {
            Tone::Good
        };
        let status = tone.saying(format!("{well} of {all} {what}"));
        (all > 0).then(|| status.unless_stale(cluster.state.is_fresh(&Scope::all(kind))))
    };
    let all = cluster.operators();
    let well = (
        all.iter().filter(|operator| operator.is_well()).count(),
        all.len(),
    );
    let nodes = tally(Kind::Node, cluster.ready_nodes(), "nodes Ready");
    let operators = tally(Kind::ClusterOperator, well, "operators healthy");
    nodes.into_iter().chain(operators)
}

pub fn condition(condition: Condition<'_>) -> Tone {
    match condition.is_good() {
        Some(true) => Tone::Good,
        Some(false) => Tone::Warning,
        None if condition.is_true() && condition.name() == "Progressing" => Tone::Note,
        None => Tone::Quiet,
    }
}

pub fn static_pod(cluster: &Cluster<'_>, pod: Pod<'_>) -> Status {
    if cluster.is_node_silent(pod.node()) {
        return Tone::Unknown.saying("its node is silent");
    }
    let status = match pod.not_ready() {
        Some(ready) => {
            Tone::Critical.saying(format!("not ready{}", cluster.for_how_long(ready.since())))
        }
        None => Tone::Good.saying("ready"),
    };
    status.unless_stale(cluster.are_masters_current())
}

pub fn workload(findings: &[Finding], workload: Workload<'_>) -> Status {
    let tone = match workload.wanted() {
        _ if is_blamed(findings, &workload.0.id) => Tone::Warning,
        0 => Tone::Quiet,
        _ if workload.is_down() => Tone::Warning,
        _ if workload.is_short() => Tone::Note,
        _ => Tone::Good,
    };
    tone.saying(format!("{}/{}", workload.available(), workload.wanted()))
}

pub fn crd(findings: &[Finding], crd: Crd<'_>) -> Tone {
    if crd.is_established() && !is_blamed(findings, &crd.0.id) {
        Tone::Good
    } else {
        Tone::Warning
    }
}

fn is_blamed(findings: &[Finding], id: &ObjectId) -> bool {
    findings
        .iter()
        .any(|finding| finding.is_alarm() && finding.objects.first() == Some(id))
}

/// Its CRDs, its controller and its resources, in that order.
pub fn extension(
    cluster: &Cluster<'_>,
    findings: &[Finding],
    extension: &Extension<'_>,
) -> [Status; 3] {
    let tones = extension.crds.iter().map(|each| crd(findings, *each));
    let sound = tones.filter(|tone| *tone == Tone::Good).count();
    let crds = match extension.crds.len() {
        0 => Tone::Unknown.saying("none read"),
        all if all == sound => Tone::Good.saying(all),
        all => Tone::Warning.saying(format!("{sound} of {all}")),
    };
    let workloads = extension
        .controllers
        .iter()
        .map(|controller| controller.workload);
    let judged = workloads.map(|each| (text::brief(each.0.name(), 32), workload(findings, each)));
    let controller = match judged.max_by_key(|(_, status)| status.tone.is_fault()) {
        Some((name, status)) => status.tone.saying(format!("{name} {}", status.text)),
        None if extension.is_platform() => Tone::Quiet.saying("the platform"),
        None => Tone::Unknown.saying("not found"),
    };
    [crds, controller, resources(cluster, extension)]
}

fn resources(cluster: &Cluster<'_>, extension: &Extension<'_>) -> Status {
    let count = |health| extension.tally.of(health);
    let present = || Health::ALL.into_iter().filter(|health| count(*health) > 0);
    let mut counts = present().map(|health| format!("{} {}", count(health), health.word()));
    let scopes = extension.crds.iter().map(|crd| custom_scope(crd.kind()));
    let mut sources = scopes.filter_map(|scope| cluster.state.source(&scope));
    if let Some(source) = sources.find(|source| source.state != SyncState::Fresh) {
        let gap = freshness::source(source.state);
        return gap.tone.saying(chain([gap.text], counts).join(", "));
    }
    // A resource without a status is no alarm, so it does not colour the rest.
    match present().find_or_first(|health| *health != Health::Unknown) {
        Some(worst) => Tone::from(worst).saying(counts.join(", ")),
        None => Tone::Quiet.saying("none"),
    }
}
