//! The transitions that lie between two observations of the same thing.

use crate::model::{
    Json, Kind, Object, Time,
    health::Health,
    probe::{ProbeHistory, ServerState},
    text,
    transition::{Transition, Trend, is_followed},
    view::{Operand, Workload},
};

fn about(object: &Object, at: Time, trend: Trend, text: &str) -> Transition {
    let id = &object.id;
    Transition {
        at,
        subject: id.to_string(),
        object: Some(id.clone()),
        text: text::brief(text, 300),
        trend,
    }
}

/// Kinds that change what the API serves or admits.
fn extends_the_api(kind: &Kind) -> bool {
    matches!(
        kind,
        Kind::Crd | Kind::ApiService | Kind::ValidatingWebhooks | Kind::MutatingWebhooks
    )
}

fn has_a_life_story(kind: &Kind) -> bool {
    extends_the_api(kind) || *kind == Kind::Node || Kind::CONFIGURATION.contains(kind)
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
    let flips = new
        .conditions()
        .filter(|condition| is_followed(kind, condition.name()))
        .filter_map(|now| {
            let before = old
                .condition(now.name())
                .filter(|before| before.status() != now.status())?;
            let reason = if now.reason().is_empty() {
                String::new()
            } else {
                format!(" ({})", now.reason())
            };
            Some(about(
                new,
                at,
                Trend::of(now),
                &format!(
                    "{} {} → {}{reason}",
                    now.name(),
                    before.status(),
                    now.status()
                ),
            ))
        });
    let mut changes: Vec<_> = flips.collect();
    let is_operand = Operand::ALL.iter().any(|operand| operand.kind == *kind);
    let is_configuration = extends_the_api(kind) || Kind::CONFIGURATION.contains(kind);
    if is_configuration && old.int("metadata.generation") != new.int("metadata.generation") {
        let writer = new
            .last_edit()
            .map(|write| format!(" by {}", write.manager))
            .unwrap_or_default();
        changes.push(about(new, at, Trend::Edited, &format!("edited{writer}")));
    }
    if is_operand {
        changes
            .extend(revision_changes(old, new).map(|text| about(new, at, Trend::Neutral, &text)));
    }
    if Workload::KINDS.contains(kind) && Workload(old).is_down() != Workload(new).is_down() {
        let trend = if Workload(new).is_down() {
            Trend::Worse
        } else {
            Trend::Better
        };
        changes.push(about(new, at, trend, &Workload(new).replicas()));
    }
    if *kind == Kind::Node
        && old.text("status.nodeInfo.bootID") != new.text("status.nodeInfo.bootID")
    {
        changes.push(about(new, at, Trend::Neutral, "rebooted"));
    }
    changes
}

fn health_change(old: &Object, new: &Object, at: Time) -> Option<Transition> {
    let (before, now) = (
        old.assessment.as_ref()?.health,
        new.assessment.as_ref()?.health,
    );
    let trend = match now {
        Health::Healthy => Trend::Better,
        Health::Degraded => Trend::Worse,
        _ => Trend::Neutral,
    };
    (before != now).then(|| {
        about(
            new,
            at,
            trend,
            &format!("{} → {}", before.word(), now.word()),
        )
    })
}

fn revision_changes<'a>(old: &'a Object, new: &'a Object) -> impl Iterator<Item = String> + 'a {
    new.items("status.nodeStatuses").iter().filter_map(|now| {
        let node = now.text("nodeName");
        let before = old
            .items("status.nodeStatuses")
            .iter()
            .find(|status| status.text("nodeName") == node)?;
        let moved_to = |field| {
            now.int(field)
                .filter(|&revision| revision > 0 && before.int(field) != Some(revision))
        };
        let reached =
            moved_to("currentRevision").map(|revision| format!("{node} is at revision {revision}"));
        reached.or_else(|| {
            moved_to("targetRevision")
                .map(|revision| format!("{node} starts on revision {revision}"))
        })
    })
}

pub(super) fn probed(
    subject: String,
    before: ServerState,
    now: &ProbeHistory,
    at: Time,
) -> Option<Transition> {
    let state = now.state();
    if state == before || (before == ServerState::Unknown && state == ServerState::Ready) {
        return None;
    }
    let trend = match state {
        ServerState::Ready => Trend::Better,
        ServerState::ShuttingDown => Trend::Neutral,
        _ => Trend::Worse,
    };
    let text = format!("/readyz: {}", now.latest.as_ref()?.outcome);
    Some(Transition {
        at,
        subject,
        object: None,
        text,
        trend,
    })
}

pub(super) fn failed_over(address: Option<&str>, at: Time) -> Transition {
    let text = format!("now reading through {}", address.unwrap_or("the endpoint"));
    Transition {
        at,
        subject: "kubevitals".to_owned(),
        object: None,
        text,
        trend: Trend::Neutral,
    }
}
