//! The one query that asks Prometheus for the vitals, and its answer.

use serde_json::Value;

use super::{Reading, Vital, VitalsSource};
use crate::model::{Json, Time};

/// Each vital's name in the answer, and its expression. `API` and `ETCD` stand for the selectors of their jobs.
///
/// The API servers' latency histograms are left out: they have tens of thousands of series, and /metrics has them.
const EXPRESSIONS: [(Vital, &str, &str); 8] = [
    (
        Vital::ApiRequests,
        "requests",
        r#"sum by (instance) (rate(apiserver_request_total{API,resource!=""}[3m]))"#,
    ),
    (
        Vital::ApiErrors,
        "errors",
        r#"sum by (instance) (rate(apiserver_request_total{API,resource!="",code=~"5.."}[3m]))"#,
    ),
    (
        Vital::ApiRejections,
        "rejections",
        r#"sum by (instance) (rate(apiserver_request_total{API,resource!="",code="429"}[3m]))"#,
    ),
    (
        Vital::ApiInFlight,
        "in-flight",
        "sum by (instance) (apiserver_current_inflight_requests{API})",
    ),
    (
        Vital::EtcdSize,
        "size",
        "max by (instance) (etcd_mvcc_db_total_size_in_bytes{ETCD})",
    ),
    (
        Vital::EtcdQuota,
        "quota",
        "max by (instance) (etcd_server_quota_backend_bytes{ETCD})",
    ),
    (
        Vital::EtcdLeader,
        "leader",
        "max by (instance) (etcd_server_is_leader{ETCD})",
    ),
    (
        Vital::EtcdDiskSync,
        "disk-sync",
        "histogram_quantile(0.99, sum by (instance, le) (rate(etcd_disk_wal_fsync_duration_seconds_bucket{ETCD}[3m])))",
    ),
];

/// As OpenShift, kube-prometheus and Prometheus' own example name the jobs.
const API_JOBS: &str = r#"job=~"apiserver|kube-apiserver|kubernetes-apiservers""#;
const ETCD_JOBS: &str = r#"job=~".*etcd.*""#;

pub fn prometheus_query() -> String {
    let labelled = EXPRESSIONS.map(|(_, name, expression)| {
        let expression = expression
            .replace("API", API_JOBS)
            .replace("ETCD", ETCD_JOBS);
        format!(r#"label_replace({expression}, "vital", "{name}", "", "")"#)
    });
    labelled.join(" or ")
}

/// Reads the answer of `query_range`. `None` if it is no such answer.
pub fn of_prometheus(response: &Value) -> Option<Vec<Reading>> {
    let mut readings = Vec::new();
    for series in response.at("data.result").as_array()? {
        let known = EXPRESSIONS
            .iter()
            .find(|(_, name, _)| *name == series.text("metric.vital"));
        let Some((vital, ..)) = known else {
            continue;
        };
        for (at, value) in series.items("values").iter().filter_map(point) {
            readings.push(Reading {
                vital: *vital,
                origin: VitalsSource::Prometheus,
                subject: series.text("metric.instance").to_owned(),
                at: Some(at),
                value,
            });
        }
    }
    Some(readings)
}

/// `[seconds, "value"]`. A quantile of no requests is NaN, and no point.
fn point(pair: &Value) -> Option<(Time, f64)> {
    let at = Time::from_timestamp(pair[0].as_f64()? as i64, 0)?;
    let value: f64 = pair[1].as_str()?.parse().ok()?;
    value.is_finite().then_some((at, value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_numbers_of_known_vitals_become_readings() {
        let series = |vital, values| json!({"metric": {"vital": vital, "instance": "a:2379"}, "values": values});
        let result = [
            series(
                "disk-sync",
                json!([[60, "NaN"], [120.5, "0.004"], [180], "x"]),
            ),
            series("other", json!([[60, "1"]])),
        ];
        let expected = Reading {
            vital: Vital::EtcdDiskSync,
            origin: VitalsSource::Prometheus,
            subject: "a:2379".to_owned(),
            at: Time::from_timestamp(120, 0),
            value: 0.004,
        };
        assert_eq!(
            of_prometheus(&json!({"data": {"result": result}})),
            Some(vec![expected])
        );
        assert_eq!(of_prometheus(&json!({"status": "error"})), None);
    }
}
