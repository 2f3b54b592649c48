//! Which of the vitals deserve a second look, and which certificate expires next.

use super::Tone;
use crate::model::machine::file_name;
use crate::{
    diagnose::{Cluster, cluster::BLIP, facts::vitals::etcd_quota},
    model::{Kind, Time, view::secret::CertificateSecret, vitals::Vital},
};

/// It only colours a chart. Findings have their own thresholds, and wait for a figure to stay high.
pub fn tone(cluster: &Cluster<'_>, vital: Vital, value: f64) -> Tone {
    let limit = match vital {
        Vital::ApiLatency | Vital::ApiErrors | Vital::ApiRejections => Some(1.0),
        Vital::EtcdLatency | Vital::EtcdDiskSync => Some(0.5),
        Vital::EtcdSize => etcd_quota(cluster).map(|quota| quota * 0.8),
        Vital::Cpu | Vital::Memory => Some(90.0),
        Vital::ApiRequests | Vital::ApiInFlight | Vital::EtcdQuota | Vital::EtcdLeader => None,
    };
    if limit.is_some_and(|limit| value >= limit) {
        Tone::Warning
    } else {
        Tone::Good
    }
}

/// The first figure that shows the API servers or etcd to be struggling just now, as the subject of a sentence.
pub fn strain(cluster: &Cluster<'_>) -> Option<&'static str> {
    let figures = [
        (Vital::ApiErrors, "the rate of failed requests"),
        (Vital::ApiLatency, "the API's latency"),
        (Vital::EtcdDiskSync, "the latency of etcd's disk"),
        (Vital::EtcdLatency, "etcd's latency"),
    ];
    let is_high = |vital: Vital| {
        let mut latest = cluster
            .state
            .vitals()
            .of(vital)
            .filter_map(|(_, points)| points.back());
        latest.any(|point| {
            cluster.clock - point.at < BLIP && tone(cluster, vital, point.value) == Tone::Warning
        })
    };
    figures
        .into_iter()
        .find(|(vital, _)| is_high(*vital))
        .map(|(_, figure)| figure)
}

pub struct Expiry {
    pub name: String,
    pub at: Time,
    /// Whether an operator is expected to replace it first.
    pub is_rotated: bool,
}

/// Of those that the API serves, those whose Secrets state their dates, and those on the machines at hand.
pub fn next_expiry(cluster: &Cluster<'_>) -> Option<Expiry> {
    let stored = cluster
        .state
        .all(&Kind::Secret)
        .filter_map(CertificateSecret::new)
        .map(|secret| Expiry {
            name: secret.object.name().to_owned(),
            at: secret.not_after,
            is_rotated: secret.is_rotated_by_an_operator(),
        });
    let served = cluster
        .state
        .all_probes()
        .values()
        .filter_map(|history| history.latest.as_ref()?.certificate.as_ref())
        .map(|leaf| Expiry {
            name: leaf.subject.clone(),
            at: leaf.not_after,
            is_rotated: false,
        });
    let on_disk = cluster
        .hosts()
        .iter()
        .flat_map(|host| host.certificates_in_use())
        .map(|used| Expiry {
            name: file_name(used.path).to_owned(),
            at: used.leaf.certificate.not_after,
            is_rotated: false,
        });
    stored
        .chain(served)
        .chain(on_disk)
        .min_by_key(|expiry| expiry.at)
}
