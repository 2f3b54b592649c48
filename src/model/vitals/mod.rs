//! The control plane's figures over time, whichever source they came from.

mod prometheus;
mod sources;

use std::{collections::VecDeque, sync::Arc};

use imbl::OrdMap;
pub use prometheus::{of_prometheus, prometheus_query};
use serde::{Deserialize, Serialize};
pub use sources::{SavedMetrics, of_etcd_member};
pub(super) use sources::{of_api_server, of_node};

use super::{Span, Time};

/// How far back a series goes.
pub const HISTORY: Span = Span::minutes(30);
const MAX_POINTS: usize = 240;
/// The servers, members or nodes that one vital is kept for.
pub const MAX_SUBJECTS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vital {
    /// Seconds, at the 99th percentile, watches aside.
    ApiLatency,
    /// Requests a second.
    ApiRequests,
    /// 5xx answers a second.
    ApiErrors,
    /// 429 answers a second.
    ApiRejections,
    ApiInFlight,
    /// Seconds, at the 99th percentile, as the API servers see it.
    EtcdLatency,
    /// Bytes.
    EtcdSize,
    /// Bytes.
    EtcdQuota,
    /// 1 for the member that leads, 0 for the others.
    EtcdLeader,
    /// Seconds for an fsync of the write-ahead log, at the 99th percentile.
    EtcdDiskSync,
    /// Cores in use on a master.
    Cpu,
    /// Bytes in use on a master.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VitalsSource {
    /// An API server's /metrics.
    ApiServer,
    MetricsApi,
    Prometheus,
    /// A file in an archive.
    File,
}

/// One figure, as a source reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub vital: Vital,
    pub origin: VitalsSource,
    /// What was measured, in the source's own words: an address, a node or an etcd member.
    pub subject: String,
    /// `None` is the time at which it was observed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub at: Time,
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesId {
    pub vital: Vital,
    pub origin: VitalsSource,
    pub subject: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Reading>", into = "Vec<Reading>")]
pub struct Vitals(OrdMap<SeriesId, Arc<VecDeque<Point>>>);

impl Vitals {
    /// Each series of `vital`, with its oldest point first.
    pub fn of(&self, vital: Vital) -> impl Iterator<Item = (&SeriesId, &VecDeque<Point>)> {
        let series = self.0.iter().filter(move |(id, _)| id.vital == vital);
        series.map(|(id, points)| (id, points.as_ref()))
    }

    pub(super) fn record(&mut self, readings: impl IntoIterator<Item = Reading>, observed: Time) {
        for reading in readings {
            let (at, value) = (reading.at.unwrap_or(observed), reading.value);
            let id = SeriesId {
                vital: reading.vital,
                origin: reading.origin,
                subject: reading.subject,
            };
            if value.is_finite() {
                self.make_room_for(&id);
                let points = Arc::make_mut(self.0.entry(id).or_default());
                append(points, Point { at, value });
            }
        }
    }

    /// Masters are replaced over time, so the series that ended longest ago gives way.
    fn make_room_for(&mut self, id: &SeriesId) {
        if self.0.contains_key(id) || self.of(id.vital).count() < MAX_SUBJECTS {
            return;
        }
        let end = |points: &VecDeque<Point>| points.back().map(|last| last.at);
        if let Some((oldest, _)) = self.of(id.vital).min_by_key(|(_, points)| end(points)) {
            let oldest = oldest.clone();
            self.0.remove(&oldest);
        }
    }
}

fn append(points: &mut VecDeque<Point>, point: Point) {
    if points.back().is_some_and(|last| last.at >= point.at) {
        return;
    }
    points.push_back(point);
    while points.len() > MAX_POINTS || point.at - points[0].at > HISTORY {
        points.pop_front();
    }
}

impl From<Vec<Reading>> for Vitals {
    fn from(readings: Vec<Reading>) -> Self {
        let mut vitals = Self::default();
        vitals.record(readings, Time::UNIX_EPOCH);
        vitals
    }
}

impl From<Vitals> for Vec<Reading> {
    fn from(vitals: Vitals) -> Self {
        let mut readings = Vec::new();
        for (id, points) in &vitals.0 {
            readings.extend(points.iter().map(|point| Reading {
                vital: id.vital,
                origin: id.origin,
                subject: id.subject.clone(),
                at: Some(point.at),
                value: point.value,
            }));
        }
        readings
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{ago, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_readings_stay_bounded_in_order_and_survive_storing(
            readings in prop::collection::vec((0..50_u8, 0..90_i64, any::<f64>()), 0..200)
        ) {
            let readings: Vec<_> = readings
                .into_iter()
                .map(|(subject, minutes, value)| Reading {
                    vital: Vital::Cpu,
                    origin: VitalsSource::MetricsApi,
                    subject: subject.to_string(),
                    at: Some(ago(minutes)),
                    value,
                })
                .collect();
            let vitals = Vitals::from(readings);
            prop_assert!(vitals.of(Vital::Cpu).count() <= MAX_SUBJECTS);
            for (_, points) in vitals.of(Vital::Cpu) {
                prop_assert!(points.iter().is_sorted_by_key(|point| point.at));
                prop_assert!(points[points.len() - 1].at - points[0].at <= HISTORY);
            }
            prop_assert_eq!(&Vitals::from(Vec::from(vitals.clone())), &vitals);
        }
    }
}
