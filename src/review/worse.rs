//! What is worse than it was before: new findings, unhealthy resources and slower vitals.

use crate::{
    diagnose::{Finding, Snapshot},
    model::{
        ClusterState, Object,
        health::Health,
        metrics::{Histogram, MetricsSample},
    },
};

/// A percentile of fewer requests than this is noise.
const ENOUGH_REQUESTS: f64 = 200.0;

#[derive(Clone, Debug)]
pub struct Worse {
    pub subject: String,
    pub detail: String,
}

pub fn between(before: &Snapshot, after: &Snapshot) -> Vec<Worse> {
    let mut worse = Vec::new();
    for new in after.diagnosis.findings.iter().filter(|new| new.is_alarm()) {
        let is_as_bad = |old: &Finding| old.key() == new.key() && old.severity >= new.severity;
        if !before.diagnosis.findings.iter().any(is_as_bad) {
            let (subject, detail) = (new.rule.id.to_owned(), new.summary.clone());
            worse.push(Worse { subject, detail });
        }
    }
    let (before, after) = (&before.state, &after.state);
    for kind in after.kinds().filter(|kind| kind.is_custom()) {
        worse.extend(
            after
                .unwell(kind)
                .filter_map(|(object, _)| resource(before, object)),
        );
    }
    worse.extend(vitals(before, after));
    worse
}

fn resource(before: &ClusterState, object: &Object) -> Option<Worse> {
    let now = object.assessment.as_ref()?;
    let was = match before.get(&object.id).and_then(Object::health) {
        Some(was) if now.health < was => format!("was {}", was.word()),
        // A new one takes a while to come up.
        None if now.health == Health::Degraded => "is new".to_owned(),
        _ => return None,
    };
    Some(Worse {
        subject: object.id.to_string(),
        detail: format!("{was}, and is {}: {}", now.health.word(), now.reason),
    })
}

/// Each is over the life of an API server, which an upgrade starts anew. The worst server counts.
fn vitals(before: &ClusterState, after: &ClusterState) -> impl Iterator<Item = Worse> {
    // `least` is the least that is worth a word.
    let compare = |name: &str, least, unit, figure: fn(&MetricsSample) -> Option<f64>| {
        let worst = |state: &ClusterState| {
            let latest = state.metrics().values().flat_map(|history| &history.latest);
            let figures = latest.filter_map(|(_, sample)| figure(sample));
            figures.reduce(f64::max)
        };
        let (was, is) = (worst(before)?, worst(after)?);
        (is >= least && is >= was * 2.0).then(|| Worse {
            subject: name.to_owned(),
            detail: format!("was {was:.0}{unit}, and is {is:.0}{unit}"),
        })
    };
    let api = |sample: &MetricsSample| p99_millis(&sample.latency);
    let etcd = |sample: &MetricsSample| p99_millis(&sample.etcd_latency);
    let worse = [
        compare("the API's latency (p99)", 250.0, " ms", api),
        compare("etcd's latency (p99)", 100.0, " ms", etcd),
        compare("the share of failed requests", 2.0, "%", failed_percent),
    ];
    worse.into_iter().flatten()
}

fn p99_millis(histogram: &Histogram) -> Option<f64> {
    let seconds = histogram.p99_since(&Histogram::default())?;
    (histogram.count >= ENOUGH_REQUESTS).then_some(seconds * 1000.0)
}

fn failed_percent(sample: &MetricsSample) -> Option<f64> {
    (sample.requests >= ENOUGH_REQUESTS).then(|| sample.server_errors / sample.requests * 100.0)
}
