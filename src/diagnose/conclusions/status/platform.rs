//! Operators, the system's pods and workloads, and extensions.

use super::{Status, Tone, freshness};
use crate::{
    diagnose::{
        Cluster, Finding, extensions::Extension, extensions::custom_scope, operators::Operator,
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

/// How many cluster operators are well. `None` if none is known.
pub fn operators(cluster: &Cluster<'_>) -> Option<Status> {
    let all = cluster.operators().len();
    if all == 0 {
        return None;
    }
    let well = cluster
        .operators()
        .iter()
        .filter(|operator| operator.is_well())
        .count();
    let tone = if well == all {
        Tone::Good
    } else {
        Tone::Warning
    };
    let is_current = cluster.state.is_fresh(&Scope::all(Kind::ClusterOperator));
    Some(
        tone.saying(format!("{well} of {all} operators healthy"))
            .unless_stale(is_current),
    )
}

/// `None` if no node is known.
pub fn nodes(cluster: &Cluster<'_>) -> Option<Status> {
    let (ready, all) = cluster.ready_nodes();
    if all == 0 {
        return None;
    }
    let tone = if ready == all {
        Tone::Good
    } else {
        Tone::Warning
    };
    let is_current = cluster.state.is_fresh(&Scope::all(Kind::Node));
    Some(
        tone.saying(format!("{ready} of {all} nodes Ready"))
            .unless_stale(is_current),
    )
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
    let tone = if is_blamed(findings, &workload.0.id) {
        Tone::Warning
    } else if workload.wanted() == 0 {
        Tone::Quiet
    } else if workload.is_down() {
        Tone::Warning
    } else if workload.is_short() {
        Tone::Note
    } else {
        Tone::Good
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
    [
        crds(findings, extension),
        controller(findings, extension),
        resources(cluster, extension),
    ]
}

fn crds(findings: &[Finding], extension: &Extension<'_>) -> Status {
    let sound = extension
        .crds
        .iter()
        .filter(|each| crd(findings, **each) == Tone::Good)
        .count();
    match extension.crds.len() {
        0 => Tone::Unknown.saying("none read"),
        all if all == sound => Tone::Good.saying(all),
        all => Tone::Warning.saying(format!("{sound} of {all}")),
    }
}

fn controller(findings: &[Finding], extension: &Extension<'_>) -> Status {
    let worst = extension
        .controllers
        .iter()
        .map(|controller| {
            (
                controller.workload.0.name(),
                workload(findings, controller.workload),
            )
        })
        .max_by_key(|(_, status)| status.tone.is_fault());
    match worst {
        Some((name, status)) => {
            status
                .tone
                .saying(format!("{} {}", text::brief(name, 32), status.text))
        }
        None if extension.is_platform() => Tone::Quiet.saying("the platform"),
        None => Tone::Unknown.saying("not found"),
    }
}

fn resources(cluster: &Cluster<'_>, extension: &Extension<'_>) -> Status {
    let gap = extension
        .crds
        .iter()
        .filter_map(|crd| cluster.state.source(&custom_scope(crd.kind())))
        .find(|source| source.state != SyncState::Fresh);
    let present: Vec<_> = Health::ALL
        .into_iter()
        .filter(|health| extension.tally.of(*health) > 0)
        .collect();
    let mut parts: Vec<_> = present
        .iter()
        .map(|health| format!("{} {}", extension.tally.of(*health), health.word()))
        .collect();
    if let Some(source) = gap {
        let gap = freshness::source(source.state);
        parts.insert(0, gap.text);
        return gap.tone.saying(parts.join(", "));
    }
    // A resource without a status is no alarm, so it does not colour the rest.
    let worst = present
        .iter()
        .find(|health| **health != Health::Unknown)
        .or(present.first());
    match worst {
        Some(worst) => Tone::from(*worst).saying(parts.join(", ")),
        None => Tone::Quiet.saying("none"),
    }
}
