//! The few figures taken from an API server's /metrics, and from etcd's own status.

mod exposition;

use std::collections::{BTreeMap, VecDeque};

pub use exposition::{Histogram, MetricLine};

use serde::{Deserialize, Serialize};

use super::Time;

const MAX_RATES: usize = 60;
/// Of webhooks, and of deprecated APIs.
const MAX_NAMES: usize = 100;
const MAX_QUEUED_REQUESTS: usize = 10_000;

/// One reading of one process. All but the gauges are counters since that process started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MetricsSample {
    /// The API server's address, or `ENDPOINT`.
    pub backend: String,
    pub process_started: f64,
    pub requests: f64,
    pub server_errors: f64,
    pub throttled: f64,
    pub rejected: f64,
    pub in_flight: f64,
    pub latency: Histogram,
    pub etcd: Timer,
    pub etcd_latency: Histogram,
    pub etcd_bytes: f64,
    pub webhooks: BTreeMap<String, Timer>,
    /// Requests waiting in priority-and-fairness queues, by the user or namespace that they are queued under.
    pub queued: BTreeMap<String, u32>,
    /// Each deprecated `group/version/resource` that was called, with the release that removes it, if one is set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub deprecated_apis: BTreeMap<String, String>,
}

/// The `_sum` and `_count` of a histogram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timer {
    pub seconds: f64,
    pub count: f64,
}

impl Timer {
    fn mean_since(self, before: Timer) -> f64 {
        let count = self.count - before.count;
        if count > 0.0 {
            (self.seconds - before.seconds) / count
        } else {
            0.0
        }
    }

    fn add(&mut self, line: MetricLine<'_>) {
        let value = line.value().unwrap_or_default();
        if line.name.ends_with("_sum") {
            self.seconds += value;
        } else {
            self.count += value;
        }
    }
}

impl MetricsSample {
    /// Stands for whichever API server answers behind the endpoint.
    pub const ENDPOINT: &str = "endpoint";

    /// Takes in one line of the Prometheus text format.
    pub fn read_line(&mut self, line: &str) {
        let line = MetricLine::new(line);
        let value = || line.value().unwrap_or_default();
        match line.name {
            "process_start_time_seconds" => self.process_started = value(),
            "apiserver_request_total" if is_for_a_resource(line) => {
                self.requests += value();
                match line.label("code") {
                    Some("429") => self.throttled += value(),
                    Some(code) if code.starts_with('5') => self.server_errors += value(),
                    _ => {}
                }
            }
            "apiserver_request_duration_seconds_bucket"
                if is_for_a_resource(line) && !is_long_running(line) =>
            {
                self.latency.add(line);
            }
            "apiserver_requested_deprecated_apis" if self.deprecated_apis.len() < MAX_NAMES => {
                let label = |key| line.label(key).unwrap_or_default();
                let api = ["group", "version", "resource"].map(label).join("/");
                let (api, release) = (api.trim_start_matches('/'), label("removed_release"));
                self.deprecated_apis.insert(api.into(), release.into());
            }
            "apiserver_flowcontrol_rejected_requests_total" => self.rejected += value(),
            "apiserver_current_inflight_requests" => self.in_flight += value(),
            "etcd_request_duration_seconds_bucket" => self.etcd_latency.add(line),
            "etcd_request_duration_seconds_sum" | "etcd_request_duration_seconds_count" => {
                self.etcd.add(line);
            }
            "apiserver_storage_size_bytes"
            | "apiserver_storage_db_total_size_in_bytes"
            | "etcd_db_total_size_in_bytes" => self.etcd_bytes = self.etcd_bytes.max(value()),
            "apiserver_admission_webhook_admission_duration_seconds_sum"
            | "apiserver_admission_webhook_admission_duration_seconds_count" => {
                if let Some(name) = line.label("name")
                    && (self.webhooks.len() < MAX_NAMES || self.webhooks.contains_key(name))
                {
                    self.webhooks.entry(name.to_owned()).or_default().add(line);
                }
            }
            _ => {}
        }
    }

    /// Takes in the table of `/debug/api_priority_and_fairness/dump_requests`.
    pub fn read_queue_dump(&mut self, dump: &str) {
        let mut rows = dump
            .lines()
            .map(|line| line.split(',').map(str::trim).collect::<Vec<_>>());
        let header = rows.next().unwrap_or_default();
        let column = |title| header.iter().position(|name| name.starts_with(title));
        // The server misspells this title as `FlowDistingsher`.
        let Some(flow_column) = column("FlowDisting") else {
            return;
        };
        let place_column = column("RequestIndexInQueue");
        for row in rows.take(MAX_QUEUED_REQUESTS) {
            // Since 1.28 the table also lists the requests that are being served, with no place in a queue.
            let is_being_served = place_column.and_then(|column| row.get(column)) == Some(&"-1");
            if let Some(&flow) = row.get(flow_column)
                && !is_being_served
                && !matches!(flow, "" | "<none>")
            {
                *self.queued.entry(flow.to_owned()).or_default() += 1;
            }
        }
    }
}

/// Health checks and /metrics have no resource. Leaving them out keeps our own probes out of the figures.
fn is_for_a_resource(line: MetricLine<'_>) -> bool {
    line.label("resource") != Some("")
}

fn is_long_running(line: MetricLine<'_>) -> bool {
    matches!(line.label("verb"), Some("WATCH" | "WATCHLIST" | "CONNECT"))
}

/// What happened between two samples of the same process. Rates are per second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub at: Time,
    pub requests: f64,
    pub server_errors: f64,
    pub throttled: f64,
    pub rejected: f64,
    pub in_flight: f64,
    pub etcd_seconds: f64,
    pub slowest_webhook: Option<(String, f64)>,
}

impl Rates {
    pub(super) fn between(
        then: Time,
        before: &MetricsSample,
        at: Time,
        now: &MetricsSample,
    ) -> Self {
        let seconds = (at - then).as_seconds_f64();
        let rate = |now: f64, before: f64| (now - before).max(0.0) / seconds;
        let webhooks = now.webhooks.iter().map(|(name, timer)| {
            let earlier = before.webhooks.get(name).copied().unwrap_or_default();
            (name.clone(), timer.mean_since(earlier))
        });
        Self {
            at,
            requests: rate(now.requests, before.requests),
            server_errors: rate(now.server_errors, before.server_errors),
            throttled: rate(now.throttled, before.throttled),
            rejected: rate(now.rejected, before.rejected),
            in_flight: now.in_flight,
            etcd_seconds: now.etcd.mean_since(before.etcd),
            slowest_webhook: webhooks.max_by(|a, b| a.1.total_cmp(&b.1)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricsHistory {
    pub latest: Option<(Time, MetricsSample)>,
    pub rates: VecDeque<Rates>,
}

impl MetricsHistory {
    /// The last sample, if `now` is a later one of the same process. Counters start over at a restart.
    pub(super) fn before(&self, now: &MetricsSample, at: Time) -> Option<&(Time, MetricsSample)> {
        self.latest
            .as_ref()
            .filter(|(then, old)| old.process_started == now.process_started && *then < at)
    }

    pub(super) fn record(&mut self, now: MetricsSample, at: Time) {
        if let Some((then, before)) = self.before(&now, at) {
            self.rates
                .push_back(Rates::between(*then, before, at, &now));
        }
        if self.rates.len() > MAX_RATES {
            self.rates.pop_front();
        }
        self.latest = Some((at, now));
    }
}

/// One member, as a must-gather's `etcd_info` describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EtcdMember {
    pub name: String,
    /// Why it failed its health check.
    pub error: Option<String>,
    pub db_bytes: Option<u64>,
    pub alarms: Vec<String>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::ago;

    fn read(text: &str) -> MetricsSample {
        let mut sample = MetricsSample::default();
        for line in text.lines() {
            sample.read_line(line);
        }
        sample
    }

    fn sample(started: u32, errors: u32) -> MetricsSample {
        read(&format!(
            "# HELP apiserver_request_total x\nprocess_start_time_seconds {started}\n\
             apiserver_request_total{{code=\"200\",verb=\"GET\"}} 1e+03\n\
             apiserver_request_total{{code=\"503\",verb=\"GET\"}} {errors} 1700000000\n"
        ))
    }

    #[test]
    fn rates_are_never_taken_across_a_restart() {
        let mut history = MetricsHistory::default();
        history.record(sample(1, 10), ago(2));
        history.record(sample(1, 130), ago(1));
        history.record(sample(2, 0), ago(0));
        let errors: Vec<_> = history
            .rates
            .iter()
            .map(|rates| rates.server_errors)
            .collect();
        assert_eq!(errors, [2.0]);
    }

    #[test]
    fn failing_health_checks_are_no_failing_requests() {
        let sample =
            read(r#"apiserver_request_total{code="500",resource="",subresource="/readyz"} 9"#);
        assert_eq!(sample.server_errors, 0.0);
    }

    #[test]
    fn watches_are_no_slow_requests() {
        let sample = read(
            "apiserver_request_duration_seconds_bucket{resource=\"pods\",verb=\"WATCH\",le=\"+Inf\"} 9\n\
             apiserver_request_duration_seconds_bucket{resource=\"pods\",verb=\"LIST\",le=\"+Inf\"} 2",
        );
        assert_eq!(sample.latency.count, 2.0);
    }

    #[test]
    fn only_waiting_requests_are_counted_as_queued() {
        let mut sample = MetricsSample::default();
        sample.read_queue_dump(
            "PriorityLevelName, RequestIndexInQueue, FlowDistingsher,\n\
             exempt, <none>, <none>,\nlow, 0, bot,\nlow, 1, bot,\nlow, -1, busy,\n",
        );
        assert_eq!(sample.queued, BTreeMap::from([("bot".to_owned(), 2)]));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_line_spoils_a_counter(line in "(apiserver_request_total)?(\\{.*\\})? ?(NaN|-1|\\+Inf|.*)") {
            let sample = read(&line);
            prop_assert!(sample.requests.is_finite() && sample.requests >= 0.0);
        }
    }
}
