//! The vitals as charts: each under its node's name, combined over the cluster, or the reason why there is none.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use crate::diagnose::{Cluster, Flavor, Topology};
use crate::model::address::host_of;
use crate::model::{
    Kind, Scope, Span, Time,
    metrics::MetricsSample,
    sync_state::{Source, SourceId, SourceProblem, SyncState},
    view::{Operand, usage},
    vitals::{Point, Vital, VitalsSource},
};

/// Points that are further apart have a gap between them.
const LONGEST_STEP: Span = Span::seconds(100);

#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    /// The whole cluster: the sum of a rate or of the requests in flight, and the highest of anything else.
    pub overall: Series,
    /// Under its node's name, where that is known.
    pub by_node: BTreeMap<String, Series>,
}

/// Points on our clock, oldest first. There is at least one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series(pub Vec<Point>);

/// Why a vital has no chart.
#[derive(Clone, Debug, PartialEq)]
pub enum Unavailable {
    /// The first samples are on their way.
    Loading,
    MissingRight(String),
    Failing(SourceProblem),
    NeedsPrometheus,
    NotInPrometheus,
    NoMetricsApi,
    NotReported,
    Managed,
    NotCaptured,
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loading => f.write_str("measuring…"),
            Self::MissingRight(right) => write!(f, "no right to {right}"),
            Self::Failing(problem) => f.write_str(problem.in_brief()),
            Self::NeedsPrometheus => f.write_str("needs Prometheus"),
            Self::NotInPrometheus => f.write_str("not in Prometheus"),
            Self::NoMetricsApi => f.write_str("no metrics API"),
            Self::NotReported => f.write_str("not reported"),
            Self::Managed => f.write_str("run by the provider"),
            Self::NotCaptured => f.write_str("not in this capture"),
        }
    }
}

impl Series {
    pub fn latest(&self) -> Option<Point> {
        self.0.last().copied()
    }

    /// `None` in a gap. A point describes the time since the one before it, and stands until the next is overdue.
    pub fn value_at(&self, time: Time) -> Option<f64> {
        let (before, after) = self
            .0
            .split_at(self.0.partition_point(|point| point.at < time));
        match (before.last(), after.first()) {
            (_, Some(next)) if next.at == time => Some(next.value),
            (Some(last), Some(next)) if next.at - last.at <= LONGEST_STEP => Some(next.value),
            (Some(last), None) if time - last.at <= LONGEST_STEP => Some(last.value),
            _ => None,
        }
    }
}

/// In the units that `Vital` states, but for CPU and memory, which are percentages of what the node can allocate.
pub fn chart(cluster: &Cluster<'_>, vital: Vital) -> Result<Chart, Unavailable> {
    let by_node = series_by_node(cluster, vital);
    if by_node.is_empty() {
        return Err(why_unavailable(cluster, vital));
    }
    Ok(Chart {
        overall: combine(vital, &by_node),
        by_node,
    })
}

/// The node of the member that last said that it leads. `Ok(None)` if none does.
pub fn etcd_leader(cluster: &Cluster<'_>) -> Result<Option<String>, Unavailable> {
    let chart = chart(cluster, Vital::EtcdLeader)?;
    let newest = chart.overall.latest().map(|point| point.at);
    let leader = chart.by_node.into_iter().find(|(_, series)| {
        series
            .latest()
            .is_some_and(|point| point.value > 0.0 && Some(point.at) == newest)
    });
    Ok(leader.map(|(node, _)| node))
}

/// In bytes: as the user's config, etcd itself or etcd's configuration states it.
pub fn etcd_quota(cluster: &Cluster<'_>) -> Option<f64> {
    const GIB: f64 = (1 << 30) as f64;
    if let Some(configured) = cluster.thresholds().etcd_quota_gib {
        return Some(f64::from(configured.get()) * GIB);
    }
    let reported = cluster.state.vitals().of(Vital::EtcdQuota);
    let smallest = reported
        .filter_map(|(_, points)| points.back())
        .map(|point| point.value)
        .reduce(f64::min);
    if smallest.is_some() {
        return smallest;
    }
    if cluster.flavor == Flavor::OpenShift {
        let stated = cluster
            .state
            .all(&Kind::Etcd)
            .find_map(usage::etcd_quota_gib);
        return Some(stated.unwrap_or(8).max(8) as f64 * GIB);
    }
    let pod = cluster.static_pods(Operand::ETCD).next()?;
    Some(usage::etcd_quota_flag(pod).unwrap_or(2.0 * GIB))
}

fn series_by_node(cluster: &Cluster<'_>, vital: Vital) -> BTreeMap<String, Series> {
    let mut by_node = BTreeMap::<String, Series>::new();
    // Our own samples come first. Prometheus then fills in the time before and after them.
    for (id, points) in cluster.state.vitals().of(vital) {
        let node = node_of(cluster, &id.subject);
        let Some(scale) = scale(cluster, vital, node) else {
            continue;
        };
        let Series(known) = by_node.entry(node.to_owned()).or_default();
        let covered = known
            .first()
            .zip(known.last())
            .map(|(first, last)| first.at..=last.at + LONGEST_STEP);
        for point in points {
            if covered
                .as_ref()
                .is_none_or(|covered| !covered.contains(&point.at))
            {
                known.push(Point {
                    at: point.at,
                    value: point.value * scale,
                });
            }
        }
        known.sort_by_key(|point| point.at);
    }
    // The server behind the endpoint is one of the others, and must not be counted twice.
    if let Some(Series(mut points)) = by_node.remove(MetricsSample::ENDPOINT) {
        points.retain(|point| by_node.values().all(|one| one.value_at(point.at).is_none()));
        if !points.is_empty() {
            by_node.insert(MetricsSample::ENDPOINT.to_owned(), Series(points));
        }
    }
    by_node
}

/// The master that an address, a node or an etcd member stands for; failing that, the subject itself.
fn node_of<'a>(cluster: &Cluster<'a>, subject: &'a str) -> &'a str {
    let host = host_of(subject);
    let master = cluster
        .masters
        .iter()
        .find(|node| node.addresses().any(|address| address == host));
    let backend = cluster
        .state
        .backends()
        .iter()
        .find(|backend| host_of(&backend.address) == host);
    master
        .map(|node| node.name())
        .or_else(|| backend?.node.as_deref())
        .unwrap_or(subject)
}

/// What turns a stored value into a charted one. `None` for a node that is no master.
fn scale(cluster: &Cluster<'_>, vital: Vital, node: &str) -> Option<f64> {
    let resource = match vital {
        Vital::Cpu => "cpu",
        Vital::Memory => "memory",
        _ => return Some(1.0),
    };
    let master = cluster
        .masters
        .iter()
        .find(|master| master.name() == node)?;
    Some(100.0 / usage::allocatable(*master, resource)?)
}

fn combine(vital: Vital, by_node: &BTreeMap<String, Series>) -> Series {
    let adds_up = matches!(
        vital,
        Vital::ApiRequests | Vital::ApiErrors | Vital::ApiRejections | Vital::ApiInFlight
    );
    let points = by_node.values().flat_map(|series| &series.0);
    let times: BTreeSet<_> = points.map(|point| point.at).collect();
    let point = |at| {
        let values = by_node.values().filter_map(|series| series.value_at(at));
        let value = if adds_up {
            values.sum()
        } else {
            values.fold(0.0, f64::max)
        };
        Point { at, value }
    };
    Series(times.into_iter().map(point).collect())
}

fn why_unavailable(cluster: &Cluster<'_>, vital: Vital) -> Unavailable {
    let origin = match vital {
        Vital::Cpu | Vital::Memory => VitalsSource::MetricsApi,
        Vital::EtcdQuota | Vital::EtcdLeader | Vital::EtcdDiskSync => VitalsSource::Prometheus,
        _ => VitalsSource::ApiServer,
    };
    if origin != VitalsSource::ApiServer && cluster.topology() == Topology::Managed {
        return Unavailable::Managed;
    }
    if !cluster.is_live() {
        return Unavailable::NotCaptured;
    }
    let sources = cluster.state.sources();
    match origin {
        VitalsSource::Prometheus => match sources.get(&SourceId::Prometheus) {
            Some(source) if source.state != SyncState::NotServed => {
                reason_of(source).unwrap_or(Unavailable::NotInPrometheus)
            }
            _ => Unavailable::NeedsPrometheus,
        },
        VitalsSource::MetricsApi => why_no_node_metrics(cluster),
        VitalsSource::ApiServer | VitalsSource::File => {
            let has_rates = cluster
                .state
                .metrics()
                .values()
                .any(|history| !history.rates.is_empty());
            match sources.get(&SourceId::Metrics).and_then(reason_of) {
                Some(reason) => reason,
                None if has_rates => Unavailable::NotReported,
                None => Unavailable::Loading,
            }
        }
    }
}

fn why_no_node_metrics(cluster: &Cluster<'_>) -> Unavailable {
    let list =
        cluster.state.sources().iter().find(
            |(id, _)| matches!(id, SourceId::Objects(scope) if scope.kind == Kind::NodeMetrics),
        );
    if let Some((_, source)) = list {
        return reason_of(source).unwrap_or(Unavailable::NotReported);
    }
    // The list is asked for only once its APIService is seen to be available.
    match cluster.state.source(&Scope::all(Kind::ApiService)) {
        Some(source) => reason_of(source).unwrap_or(Unavailable::NoMetricsApi),
        None => Unavailable::Loading,
    }
}

/// `None` if the source works.
fn reason_of(source: &Source) -> Option<Unavailable> {
    match (source.state, &source.problem) {
        (SyncState::Fresh, _) => None,
        (SyncState::Loading, _) => Some(Unavailable::Loading),
        (_, Some(SourceProblem::MissingRight(right))) => {
            Some(Unavailable::MissingRight(right.clone()))
        }
        (_, Some(problem)) => Some(Unavailable::Failing(problem.clone())),
        (_, None) => Some(Unavailable::NotReported),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        diagnose::Settings,
        model::vitals::Reading,
        testing::{Observation, World, ago, json, known, ready},
    };

    fn live() -> World {
        World::kubeadm().probed(ready(), [ready(), ready(), ready()])
    }

    fn chart_of(world: World, vital: Vital) -> Result<Chart, Unavailable> {
        chart(
            &Cluster::new(&world.state(), ago(0), &Settings::default()),
            vital,
        )
    }

    /// Each reading as its origin, subject, age in minutes and value.
    fn with_readings(vital: Vital, readings: &[(VitalsSource, &str, i64, f64)]) -> World {
        let readings = readings
            .iter()
            .map(|&(origin, subject, minutes, value)| Reading {
                vital,
                origin,
                subject: subject.to_owned(),
                at: Some(ago(minutes)),
                value,
            });
        live().observe(Observation::Vitals(readings.collect()))
    }

    fn values(series: &Series) -> Vec<f64> {
        series.0.iter().map(|point| point.value).collect()
    }

    #[test]
    fn rates_add_up_over_the_servers_and_latencies_do_not() {
        let readings = [
            (VitalsSource::ApiServer, "127.0.0.10:6443", 0, 2.0),
            (VitalsSource::ApiServer, "127.0.0.11:6443", 0, 3.0),
        ];
        for (vital, overall) in [(Vital::ApiErrors, 5.0), (Vital::ApiLatency, 3.0)] {
            let chart = chart_of(with_readings(vital, &readings), vital).unwrap();
            assert_eq!(values(&chart.overall), [overall]);
            assert_eq!(
                chart.by_node.keys().collect::<Vec<_>>(),
                ["master-0", "master-1"]
            );
        }
    }

    #[test]
    fn prometheus_fills_in_the_time_before_our_own_samples() {
        let readings = [
            (VitalsSource::Prometheus, "127.0.0.10:6443", 2, 1.0),
            (VitalsSource::Prometheus, "127.0.0.10:6443", 0, 9.0),
            (VitalsSource::ApiServer, "127.0.0.10:6443", 1, 2.0),
        ];
        let chart = chart_of(with_readings(Vital::ApiErrors, &readings), Vital::ApiErrors);
        assert_eq!(values(&chart.unwrap().overall), [1.0, 2.0]);
    }

    #[test]
    fn the_server_behind_the_endpoint_is_not_counted_twice() {
        let readings = [
            (VitalsSource::ApiServer, MetricsSample::ENDPOINT, 0, 2.0),
            (VitalsSource::Prometheus, "127.0.0.10:6443", 0, 2.0),
        ];
        let chart = chart_of(with_readings(Vital::ApiErrors, &readings), Vital::ApiErrors);
        assert_eq!(values(&chart.unwrap().overall), [2.0]);
    }

    #[test]
    fn an_outage_is_a_gap() {
        let series = Series(
            [10, 9, 3]
                .map(|minutes| Point {
                    at: ago(minutes),
                    value: 1.0,
                })
                .into(),
        );
        let is_known = [11, 9, 6, 2, 0].map(|minutes| series.value_at(ago(minutes)).is_some());
        assert_eq!(is_known, [false, true, false, true, false]);
    }

    #[test]
    fn cpu_is_a_share_of_what_a_master_can_allocate() {
        let master = json!({
            "metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}},
            "status": {"allocatable": {"cpu": "4"}},
        });
        let usage = known(
            Kind::NodeMetrics,
            "master-9",
            json!({"usage": {"cpu": "1000m"}}),
        );
        let world = live()
            .add(Kind::Node, "master-9", master)
            .observe(Observation::Listed {
                scope: Scope::all(Kind::NodeMetrics),
                objects: vec![usage.into()],
                as_of: None,
                problem: None,
            });
        assert_eq!(
            values(&chart_of(world, Vital::Cpu).unwrap().by_node["master-9"]),
            [25.0]
        );
    }

    #[test]
    fn a_figure_that_cannot_be_read_says_why() {
        let forbidden = Observation::source(
            SourceId::Metrics,
            SyncState::Forbidden,
            Some(SourceProblem::MissingRight("get /metrics".to_owned())),
        );
        for (world, vital, why) in [
            (live(), Vital::ApiLatency, "measuring…"),
            (
                live().observe(forbidden),
                Vital::ApiLatency,
                "no right to get /metrics",
            ),
            (live(), Vital::EtcdDiskSync, "needs Prometheus"),
            (World::kubeadm(), Vital::EtcdSize, "not in this capture"),
        ] {
            assert_eq!(chart_of(world, vital).unwrap_err().to_string(), why);
        }
    }
}
