//! What is worse than it was before: new findings, unhealthy resources and slower vitals.

use crate::{
    diagnose::{Finding, Snapshot},
    model::{
        ClusterState,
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
    let was_known = |new: &Finding| {
        before
            .diagnosis
            .findings
            .iter()
            .any(|old| old.key() == new.key() && old.severity >= new.severity)
    };
    let findings = after
        .diagnosis
        .findings
        .iter()
        .filter(|finding| finding.is_alarm() && !was_known(finding));
    let findings = findings.map(|finding| Worse {
        subject: finding.rule.id.to_owned(),
        detail: finding.summary.clone(),
    });
    findings
        .chain(resources(&before.state, &after.state))
        .chain(vitals(&before.state, &after.state))
        .collect()
}

fn resources(before: &ClusterState, after: &ClusterState) -> Vec<Worse> {
    let unwell = after
        .kinds()
        .filter(|kind| kind.is_custom())
        .flat_map(|kind| after.unwell(kind));
    let worse = unwell.filter_map(|(object, _)| {
        let now = object.assessment.as_ref()?;
        let was = before
            .get(&object.id)
            .and_then(|old| old.assessment.as_ref())
            .map(|old| old.health);
        // A new one takes a while to come up.
        let is_worse = was.map_or(now.health == Health::Degraded, |was| now.health < was);
        let was = was.map_or("is new".to_owned(), |was| format!("was {}", was.word()));
        let detail = format!("{was}, and is {}: {}", now.health.word(), now.reason);
        is_worse.then(|| Worse {
            subject: object.id.to_string(),
            detail,
        })
    });
    worse.collect()
}

/// Each is over the life of an API server, which an upgrade starts anew. The worst server counts.
fn vitals(before: &ClusterState, after: &ClusterState) -> Vec<Worse> {
    type Figure = fn(&MetricsSample) -> Option<f64>;
    fn p99(histogram: &Histogram) -> Option<f64> {
        histogram
            .p99_since(&Histogram::default())
            .filter(|_| histogram.count >= ENOUGH_REQUESTS)
    }
    let errors: Figure = |sample| {
        (sample.requests >= ENOUGH_REQUESTS).then(|| sample.server_errors / sample.requests)
    };
    // With the least that is worth a word, and what makes it a figure in its unit.
    let figures: [(&str, Figure, f64, f64, &str); 3] = [
        (
            "the API's latency (p99)",
            |sample| p99(&sample.latency),
            0.25,
            1000.0,
            " ms",
        ),
        (
            "etcd's latency (p99)",
            |sample| p99(&sample.etcd_latency),
            0.1,
            1000.0,
            " ms",
        ),
        ("the share of failed requests", errors, 0.02, 100.0, "%"),
    ];
    let worse = figures
        .into_iter()
        .filter_map(|(name, figure, least, scale, unit)| {
            let [was, is] = [before, after].map(|state| {
                state
                    .metrics()
                    .values()
                    .filter_map(|history| figure(&history.latest.as_ref()?.1))
                    .reduce(f64::max)
            });
            let (was, is) = was
                .zip(is)
                .filter(|(was, is)| *is >= least && *is >= was * 2.0)?;
            Some(Worse {
                subject: name.to_owned(),
                detail: format!(
                    "was {:.0}{unit}, and is {:.0}{unit}",
                    was * scale,
                    is * scale
                ),
            })
        });
    worse.collect()
}
