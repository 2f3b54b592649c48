//! How each source's figures become readings.

use super::{Reading, Vital, VitalsSource};
use crate::model::{
    Json, Object, Time,
    metrics::{Histogram, MetricLine, MetricsSample, Rates},
    parse_quantity,
};

fn readings(origin: VitalsSource, subject: &str, figures: &[(Vital, Option<f64>)]) -> Vec<Reading> {
    let reading = |&(vital, value): &(Vital, Option<f64>)| {
        Some(Reading {
            vital,
            origin,
            subject: subject.to_owned(),
            at: None,
            value: value?,
        })
    };
    figures.iter().filter_map(reading).collect()
}

/// Gauges come from any sample. Rates and percentiles need the one before it.
pub fn of_api_server(
    now: &MetricsSample,
    at: Time,
    previous: Option<&(Time, MetricsSample)>,
) -> Vec<Reading> {
    let mut figures = vec![
        (Vital::ApiInFlight, Some(now.in_flight)),
        (Vital::EtcdSize, etcd_size(now)),
    ];
    if let Some((then, before)) = previous {
        let rates = Rates::between(*then, before, at, now);
        let etcd_latency = now.etcd_latency.p99_since(&before.etcd_latency);
        figures.extend([
            (Vital::ApiLatency, now.latency.p99_since(&before.latency)),
            (Vital::ApiRequests, Some(rates.requests)),
            (Vital::ApiErrors, Some(rates.server_errors)),
            (Vital::ApiRejections, Some(rates.throttled)),
            (Vital::EtcdLatency, etcd_latency),
        ]);
    }
    readings(VitalsSource::ApiServer, &now.backend, &figures)
}

fn etcd_size(sample: &MetricsSample) -> Option<f64> {
    (sample.etcd_bytes > 0.0).then_some(sample.etcd_bytes)
}

/// From a `NodeMetrics` object.
pub fn of_node(metrics: &Object) -> Vec<Reading> {
    let figures = [
        (Vital::Cpu, parse_quantity(metrics.text("usage.cpu"))),
        (Vital::Memory, parse_quantity(metrics.text("usage.memory"))),
    ];
    readings(VitalsSource::MetricsApi, metrics.name(), &figures)
}

/// From one entry of `etcdctl endpoint status -w json`.
pub fn of_etcd_member(name: &str, entry: &serde_json::Value) -> Vec<Reading> {
    let number = |path| entry.at(path).as_u64();
    let leads = number("Status.header.member_id").map(|id| number("Status.leader") == Some(id));
    let bytes = |path| number(path).map(|bytes| bytes as f64);
    let figures = [
        (Vital::EtcdSize, bytes("Status.dbSize")),
        (Vital::EtcdQuota, bytes("Status.dbSizeQuota")),
        (Vital::EtcdLeader, leads.map(f64::from)),
    ];
    readings(VitalsSource::File, name, &figures)
}

/// A saved /metrics page of an API server or an etcd member. Its percentiles cover the whole life of the process.
#[derive(Default)]
pub struct SavedMetrics {
    api_server: MetricsSample,
    disk_sync: Histogram,
    etcd_gauges: [Option<f64>; 3],
}

impl SavedMetrics {
    pub fn read_line(&mut self, text: &str) {
        let line = MetricLine::new(text);
        let [size, quota, is_leader] = &mut self.etcd_gauges;
        match line.name {
            "etcd_mvcc_db_total_size_in_bytes" => *size = line.value(),
            "etcd_server_quota_backend_bytes" => *quota = line.value(),
            "etcd_server_is_leader" => *is_leader = line.value(),
            "etcd_disk_wal_fsync_duration_seconds_bucket" => self.disk_sync.add(line),
            _ => self.api_server.read_line(text),
        }
    }

    /// Empty if the page was of some other program.
    pub fn finish(self, subject: &str) -> Vec<Reading> {
        let [size, quota, is_leader] = self.etcd_gauges;
        let server = &self.api_server;
        let in_flight = (server.requests > 0.0).then_some(server.in_flight);
        let p99 = |histogram: &Histogram| histogram.p99_since(&Histogram::default());
        let figures = [
            (Vital::ApiLatency, p99(&server.latency)),
            (Vital::ApiInFlight, in_flight),
            (Vital::EtcdLatency, p99(&server.etcd_latency)),
            (Vital::EtcdSize, size.or(etcd_size(server))),
            (Vital::EtcdQuota, quota),
            (Vital::EtcdLeader, is_leader),
            (Vital::EtcdDiskSync, p99(&self.disk_sync)),
        ];
        readings(VitalsSource::File, subject, &figures)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn figures(readings: Vec<Reading>) -> Vec<(Vital, f64)> {
        readings
            .iter()
            .map(|reading| (reading.vital, reading.value))
            .collect()
    }

    #[test]
    fn a_member_leads_if_it_names_its_own_id() {
        let status =
            |leader: u64| json!({"Status": {"header": {"member_id": u64::MAX}, "leader": leader}});
        assert_eq!(
            figures(of_etcd_member("a", &status(u64::MAX))),
            [(Vital::EtcdLeader, 1.0)]
        );
        assert_eq!(
            figures(of_etcd_member("a", &status(u64::MAX - 1))),
            [(Vital::EtcdLeader, 0.0)]
        );
    }

    #[test]
    fn etcds_own_page_gives_only_etcds_figures() {
        let mut page = SavedMetrics::default();
        page.read_line("etcd_mvcc_db_total_size_in_bytes 2.5e+06");
        page.read_line("etcd_server_is_leader 1");
        page.read_line("go_goroutines 200");
        assert_eq!(
            figures(page.finish("a")),
            [(Vital::EtcdSize, 2.5e6), (Vital::EtcdLeader, 1.0)]
        );
    }
}
