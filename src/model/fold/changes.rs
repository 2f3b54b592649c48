//! The transitions that lie between two observations of the same thing.

use serde_json::Value;

use crate::model::{
    Json, Kind, Object, Time,
    health::Health,
    probe::{ProbeHistory, ServerState},
    text,
    transition::{Transition, Trend, is_followed},
    view::{Condition, Node, Operand, Workload},
};

fn about(object: &Object, at: Time, trend: Trend, text: &str) -> Transition {
    Transition {
        object: Some(object.id.clone()),
        ..Transition::new(at, &object.id.to_string(), trend, text::brief(text, 300))
    }
}

/// Kinds that change what the API serves or admits, and the cluster-wide settings.
fn is_configuration(kind: &Kind) -> bool {
    matches!(kind, Kind::Crd | Kind::ApiService)
        || matches!(kind, Kind::ValidatingWebhooks | Kind::MutatingWebhooks)
        || Kind::CONFIGURATION.contains(kind)
}

fn has_a_life_story(kind: &Kind) -> bool {
    is_configuration(kind) || *kind == Kind::Node
}

/// Only a watch event says that an object was created or deleted; a re-list never does.
pub(super) fn created(object: &Object, at: Time) -> Option<Transition> {
    has_a_life_story(&object.id.kind).then(|| about(object, at, Trend::Created, "created"))
}

pub(super) fn deleted(object: &Object, at: Time) -> Option<Transition> {
    has_a_life_story(&object.id.kind).then(|| about(object, at, Trend::Deleted, "deleted"))
}

pub(super) fn changed(old: &Object, new: &Object, at: Time) -> Vec<Transition> {
    let kind = &new.id.kind;
    if kind.is_custom() {
        return health_change(old, new, at).into_iter().collect();
    }
    let mut changes = Vec::new();
    let mut note = |trend, text: String| changes.push(about(new, at, trend, &text));
    for now in new.conditions().filter(|now| is_followed(kind, now.name())) {
        let (name, is) = (now.name(), now.status());
        let was = old.condition(name).map_or(is, Condition::status);
        match now.reason() {
            _ if was == is => {}
            "" => note(Trend::of(now), format!("{name} {was} → {is}")),
            reason => note(Trend::of(now), format!("{name} {was} → {is} ({reason})")),
        }
    }
    if is_configuration(kind) && old.int("metadata.generation") != new.int("metadata.generation") {
        let by = new.last_edit().map(|edit| format!(" by {}", edit.manager));
        note(Trend::Edited, format!("edited{}", by.unwrap_or_default()));
    }
    if Operand::ALL.iter().any(|operand| operand.kind == *kind) {
        for status in new.items("status.nodeStatuses") {
            if let Some(text) = revision_change(old, status) {
                note(Trend::Neutral, text);
            }
        }
    }
    if Workload::KINDS.contains(kind) {
        match (Workload(old).is_down(), Workload(new).is_down()) {
            (false, true) => note(Trend::Worse, Workload(new).replicas()),
            (true, false) => note(Trend::Better, Workload(new).replicas()),
            _ => {}
        }
    }
    if *kind == Kind::Node && Node(old).info("bootID") != Node(new).info("bootID") {
        note(Trend::Neutral, "rebooted".to_owned());
    }
    changes
}

fn health_change(old: &Object, new: &Object, at: Time) -> Option<Transition> {
    let (before, now) = (old.health()?, new.health()?);
    let trend = match now {
        _ if now == before => return None,
        Health::Healthy => Trend::Better,
        Health::Degraded => Trend::Worse,
        _ => Trend::Neutral,
    };
    let text = format!("{} → {}", before.word(), now.word());
    Some(about(new, at, trend, &text))
}

/// `now` is one node's entry in the status that follows `old`'s.
fn revision_change(old: &Object, now: &Value) -> Option<String> {
    let node = now.text("nodeName");
    let before = old.item_with("status.nodeStatuses", "nodeName", node)?;
    let moved = |field, verb| {
        let revision = now.int(field).filter(|&revision| revision > 0)?;
        (before.int(field) != Some(revision)).then(|| format!("{node} {verb} revision {revision}"))
    };
    moved("currentRevision", "is at").or_else(|| moved("targetRevision", "starts on"))
}

pub(super) fn probed(
    name: &str,
    before: ServerState,
    now: &ProbeHistory,
    at: Time,
) -> Option<Transition> {
    let trend = match now.state() {
        state if state == before => return None,
        ServerState::Ready if before == ServerState::Unknown => return None,
        ServerState::Ready => Trend::Better,
        ServerState::ShuttingDown => Trend::Neutral,
        _ => Trend::Worse,
    };
    let text = format!("/readyz: {}", now.latest.as_ref()?.outcome);
    Some(Transition::new(at, name, trend, text))
}
