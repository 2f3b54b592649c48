//! What `check` and `watch` print.

use serde::Serialize;

use super::{SCHEMA, Spacing, array, cluster, finding};
use crate::{
    diagnose::{
        Severity, Snapshot, Verdict,
        alerts::Placed,
        safety::{self, Answer, RebootAdvice},
        sources::{self, SourceRow},
        walkthrough::{Evaluated, StepState},
    },
    model::{Time, episode::Episode, sync_state::SyncState},
};

pub fn diagnosis(snapshot: &Snapshot, layout: Spacing) -> String {
    let cluster = snapshot.cluster();
    let diagnosis = &snapshot.diagnosis;
    let masters = cluster.masters.iter();
    let usage = masters.filter_map(|node| safety::usage(&cluster, *node));
    let report = object! {
        schema: SCHEMA,
        verdict: match diagnosis.verdict {
            Verdict::Healthy => "healthy",
            Verdict::Warning => "warning",
            Verdict::Critical => "critical",
            Verdict::Unknown => "unknown",
        },
        headline: &diagnosis.headline,
        as_of: snapshot.at,
        cluster: cluster::identity(&cluster),
        findings: array(&diagnosis.findings, finding::finding),
        incidents: array(&snapshot.episodes, |episode| incident(episode, snapshot.at)),
        steps: array(&diagnosis.steps, step),
        sources: array(sources::rows(&cluster), source),
        operators: array(cluster.operators(), cluster::operator),
        revisions: array(cluster.rollouts(), cluster::revisions),
        backends: Vec::from_iter(cluster.servers().all.iter().filter_map(cluster::backend)),
        upgrade: diagnosis.upgrade.as_ref().map(cluster::upgrade),
        master_reboot: reboot(&diagnosis.reboot),
        master_usage: array(usage, cluster::usage),
        clients: array(cluster.clients(), cluster::client),
        alerts: array(&diagnosis.alerts, alert),
        notices: snapshot.state.notices(),
    };
    super::render(&report, layout)
}

fn incident(episode: &Episode, now: Time) -> impl Serialize {
    object! {
        id: &episode.id,
        summary: &episode.summary,
        severity: finding::severity(Severity::critical_if(episode.is_critical)),
        subjects: &episode.subjects,
        began: episode.began,
        diagnosed_at: episode.diagnosed_at,
        ended: episode.ended,
        api_down_seconds: episode.api_downtime(now).num_seconds(),
    }
}

fn step(step: &Evaluated) -> impl Serialize {
    object! {
        id: step.step.guide().id,
        state: match step.state {
            StepState::Ok => "ok",
            StepState::Warning => "warning",
            StepState::Critical => "critical",
            StepState::Unknown => "unknown",
            StepState::NotApplicable => "not-applicable",
        },
        summary: &step.summary,
    }
}

fn source(row: SourceRow) -> impl Serialize {
    object! {
        name: row.name,
        state: match row.state {
            SyncState::Loading | SyncState::Failed => "unsynced",
            SyncState::Fresh => "fresh",
            SyncState::Stale => "stale",
            SyncState::Forbidden => "forbidden",
            SyncState::NotServed => "not-served",
            SyncState::NotCaptured => "not-captured",
        },
        age_seconds: row.age_seconds,
        // Left out when it is empty.
        #[serde(flatten)]
        detail: (!row.detail.is_empty()).then_some(object! { detail: row.detail, }),
    }
}

fn reboot(advice: &RebootAdvice) -> impl Serialize {
    object! {
        answer: match advice.answer {
            Answer::Yes => "yes",
            Answer::No => "no",
            Answer::Unknown => "unknown",
            Answer::NotApplicable => "not-applicable",
        },
        why: &advice.why,
    }
}

fn alert(placed: &Placed) -> impl Serialize {
    let alert = &placed.alert;
    object! {
        name: &alert.name,
        severity: &alert.severity,
        summary: &alert.summary,
        since: alert.since,
        labels: &alert.labels,
        step: placed.step.map(|step| step.guide().id),
        explained_by: placed.explained_by,
    }
}
