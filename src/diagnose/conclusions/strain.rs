//! Which of the vitals deserve a second look.

use crate::{
    diagnose::{Cluster, cluster::BLIP, facts::vitals::etcd_quota},
    model::vitals::Vital,
};

/// It raises no alarm. Findings have their own thresholds, and wait for a figure to stay high.
pub fn is_high(cluster: &Cluster<'_>, vital: Vital, value: f64) -> bool {
    let limit = match vital {
        Vital::ApiLatency | Vital::ApiErrors | Vital::ApiRejections => Some(1.0),
        Vital::EtcdLatency | Vital::EtcdDiskSync => Some(0.5),
        Vital::EtcdSize => etcd_quota(cluster).map(|quota| quota * 0.8),
        Vital::Cpu | Vital::Memory => Some(90.0),
        Vital::ApiRequests | Vital::ApiInFlight | Vital::EtcdQuota | Vital::EtcdLeader => None,
    };
    limit.is_some_and(|limit| value >= limit)
}

/// The first figure that shows the API servers or etcd to be struggling just now, as the subject of a sentence.
pub fn first(cluster: &Cluster<'_>) -> Option<&'static str> {
    let figures = [
        (Vital::ApiErrors, "the rate of failed requests"),
        (Vital::ApiLatency, "the API's latency"),
        (Vital::EtcdDiskSync, "the latency of etcd's disk"),
        (Vital::EtcdLatency, "etcd's latency"),
    ];
    figures.into_iter().find_map(|(vital, figure)| {
        let series = cluster.state.vitals().of(vital);
        let latest = series.filter_map(|(_, points)| points.back());
        let mut current = latest.filter(|point| cluster.clock - point.at < BLIP);
        let is_high_now = current.any(|point| is_high(cluster, vital, point.value));
        is_high_now.then_some(figure)
    })
}
