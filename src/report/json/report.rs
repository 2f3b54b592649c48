//! What `check` and `watch` print.

use super::{SCHEMA, Wire, array, cluster, finding};

use crate::{
    diagnose::{
        Cluster, Severity, Snapshot, Verdict,
        alerts::Placed,
        safety::{self, Answer, RebootAdvice},
        sources::{self, SourceRow},
        walkthrough::{Evaluated, StepState},
    },
    model::{Time, episode::Episode, sync_state::SyncState},
    report::episodes::Turn,
};

pub fn diagnosis<'r>(snapshot: &'r Snapshot, cluster: &'r Cluster<'_>) -> impl Wire {
    let diagnosis = &snapshot.diagnosis;
    let masters = cluster.masters.iter();
    let usage = masters.filter_map(|node| safety::usage(cluster, *node));
    object! {
        schema: SCHEMA,
        verdict: word!(diagnosis.verdict, {
            Verdict::Healthy => "healthy",
            Verdict::Warning => "warning",
            Verdict::Critical => "critical",
            Verdict::Unknown => "unknown",
        }),
        headline: &diagnosis.headline,
        impact: &diagnosis.impact,
        next: diagnosis.root().and_then(finding::next_step),
        as_of: snapshot.time(),
        cluster: cluster::identity(cluster),
        findings: array(&diagnosis.findings, finding::finding),
        incidents: array(&snapshot.episodes, |episode| incident(episode, snapshot.at)),
        steps: array(&diagnosis.steps, step),
        sources: array(sources::rows(cluster), source),
        operators: array(cluster.operators(), cluster::operator),
        revisions: array(cluster.rollouts(), cluster::revisions),
        backends: Vec::from_iter(cluster.servers().all.iter().filter_map(cluster::backend)),
        upgrade: diagnosis.upgrade.as_ref().map(cluster::upgrade),
        master_reboot: reboot(&diagnosis.reboot),
        master_usage: array(usage, cluster::usage),
        clients: array(cluster.clients(), cluster::client),
        alerts: array(&diagnosis.alerts, alert),
        notices: Vec::from_iter(snapshot.state.notices()),
    }
}

fn incident(episode: &Episode, now: Time) -> impl Wire {
    object! {
        key: &episode.key,
        id: &episode.id,
        summary: &episode.summary,
        severity: finding::severity(Severity::critical_if(episode.is_critical)),
        subjects: &episode.subjects,
        began: episode.began,
        diagnosed_at: episode.diagnosed_at,
        ended: episode.ended,
        api_down_seconds: episode.api_downtime(now).num_seconds(),
        probes: episode.probes,
        failed_probes: episode.failed_probes,
    }
}

fn step(step: &Evaluated) -> impl Wire {
    object! {
        id: step.step.guide().id,
        state: word!(step.state, {
            StepState::Ok => "ok",
            StepState::Warning => "warning",
            StepState::Critical => "critical",
            StepState::Unknown => "unknown",
            StepState::NotApplicable => "not-applicable",
        }),
        summary: &step.summary,
    }
}

fn source(row: SourceRow) -> impl Wire {
    object! {
        name: row.name,
        state: word!(row.state, {
            SyncState::Loading | SyncState::Failed => "unsynced",
            SyncState::Fresh => "fresh",
            SyncState::Stale => "stale",
            SyncState::Forbidden => "forbidden",
            SyncState::NotServed => "not-served",
            SyncState::NotCaptured => "not-captured",
        }),
        age_seconds: row.age_seconds,
        // Left out when it is empty.
        #[serde(flatten)]
        detail: (!row.detail.is_empty()).then_some(object! { detail: row.detail, }),
    }
}

fn reboot(advice: &RebootAdvice) -> impl Wire {
    object! {
        answer: word!(advice.answer, {
            Answer::Yes => "yes",
            Answer::No => "no",
            Answer::Unknown => "unknown",
            Answer::NotApplicable => "not-applicable",
        }),
        why: &advice.why,
    }
}

fn alert(placed: &Placed) -> impl Wire {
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

/// What `watch --events` prints.
pub fn event<'e>(snapshot: &'e Snapshot, turn: Turn, episode: &'e Episode) -> impl Wire {
    object! {
        schema: SCHEMA,
        event: word!(turn, {
            Turn::Opened => "opened",
            Turn::Changed => "changed",
            Turn::Ended => "ended",
        }),
        at: snapshot.at,
        cluster: &snapshot.state.identity().name,
        #[serde(flatten)]
        incident: incident(episode, snapshot.at),
    }
}
