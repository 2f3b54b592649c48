//! The one query that asks Prometheus for the vitals, and its answer.

use serde_json::Value;

use super::{Reading, Vital, VitalsSource};
use crate::model::{Json, Time};

/// As OpenShift, kube-prometheus and Prometheus' own example name the jobs.
const API: &str = r#"job=~"apiserver|kube-apiserver|kubernetes-apiservers""#;
const ETCD: &str = r#"job=~".*etcd.*""#;

/// Each vital's name in the answer, and its expression.
///
/// The API servers' latency histograms are left out: they have tens of thousands of series, and /metrics has them.
fn expressions() -> [(Vital, &'static str, String); 8] {
    let requests = |code| {
        let answers = format!(r#"apiserver_request_total{{{API},resource!=""{code}}}"#);
        format!("sum by (instance) (rate({answers}[3m]))")
    };
    let rejections = requests(r#",code="429""#);
    let in_flight = format!("sum by (instance) (apiserver_current_inflight_requests{{{API}}})");
    let gauge = |name| format!("max by (instance) ({name}{{{ETCD}}})");
    let size = gauge("etcd_mvcc_db_total_size_in_bytes");
    let quota = gauge("etcd_server_quota_backend_bytes");
    let syncs = format!("rate(etcd_disk_wal_fsync_duration_seconds_bucket{{{ETCD}}}[3m])");
    let disk_sync = format!("histogram_quantile(0.99, sum by (instance, le) ({syncs}))");
    [
        (Vital::ApiRequests, "requests", requests("")),
        (Vital::ApiErrors, "errors", requests(r#",code=~"5..""#)),
        (Vital::ApiRejections, "rejections", rejections),
        (Vital::ApiInFlight, "in-flight", in_flight),
        (Vital::EtcdSize, "size", size),
        (Vital::EtcdQuota, "quota", quota),
        (Vital::EtcdLeader, "leader", gauge("etcd_server_is_leader")),
        (Vital::EtcdDiskSync, "disk-sync", disk_sync),
    ]
}

pub fn prometheus_query() -> String {
    let labelled = expressions().map(|(_, name, expression)| {
        format!(r#"label_replace({expression}, "vital", "{name}", "", "")"#)
    });
    labelled.join(" or ")
}

/// Reads the answer of `query_range`. `None` if it is no such answer.
pub fn of_prometheus(response: &Value) -> Option<Vec<Reading>> {
    let (expressions, mut readings) = (expressions(), Vec::new());
    for series in response.at("data.result").as_array()? {
        let label = series.text("metric.vital");
        let Some((vital, ..)) = expressions.iter().find(|(_, name, _)| *name == label) else {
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
