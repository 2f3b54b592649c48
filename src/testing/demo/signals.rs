//! The demo's probes, figures and logs at each second of its incident.

use std::sync::Arc;

use super::{CRASHES, NEW_REVISION, REPAIRED, TURN, at};
use crate::model::{
    Span,
    certificate::Certificate,
    log::{LogId, PodLogReader},
    probe::{Backend, Probe, ProbeTarget, Question},
    vitals::{Reading, Vital, VitalsSource},
};
use crate::testing::{world::MASTERS, *};

pub const API_HOST: &str = "api.prod-eu.example.com";
/// The master that gets the bad revision.
const SICK: usize = 0;

pub fn backends() -> Vec<Backend> {
    let backend = |(at, node): (usize, &str)| Backend {
        address: format!("10.0.1.1{at}:6443").into(),
        node: Some(node.to_owned().into()),
    };
    MASTERS.into_iter().enumerate().map(backend).collect()
}

/// From 0 while all is well to 1 at the worst.
fn strain(second: i64) -> f64 {
    let rising = (second - CRASHES) as f64 / 6.0;
    let falling = (REPAIRED + 4 - second) as f64 / 8.0;
    rising.min(falling).clamp(0.0, 1.0)
}

pub fn probes(second: i64, dice: &mut fastrand::Rng) -> Vec<Observation> {
    let targets = backends()
        .into_iter()
        .map(|backend| ProbeTarget::Backend(backend.address))
        .chain([ProbeTarget::Endpoint]);
    let certificate = Certificate {
        subject: API_HOST.into(),
        issuer: "kube-apiserver-lb-signer".into(),
        names: vec![API_HOST.into()],
        not_before: ago(0) - Span::days(6),
        not_after: ago(0) + Span::days(24),
    };
    let probe = |(index, target): (usize, ProbeTarget)| {
        let restarts_at = NEW_REVISION + TURN * i64::try_from(index).unwrap() + 2;
        let outcome = match index {
            SICK if (CRASHES..REPAIRED).contains(&second) => refused(),
            1 | 2 if (restarts_at..restarts_at + TURN - 4).contains(&second) => unready("shutdown"),
            _ => ready(),
        };
        Observation::Probe(Box::new(Probe {
            target,
            question: Question::Readyz,
            started: at(second),
            millis: dice.u32(4..9) + (12.0 * strain(second) * (0.5 + dice.f64())) as u32,
            resolved: vec!["10.0.1.5".into()],
            outcome,
            certificate: Some(certificate.clone()),
            skew_seconds: Some(0),
        }))
    };
    targets.enumerate().map(probe).collect()
}

pub fn vitals(second: i64, dice: &mut fastrand::Rng) -> Observation {
    const GIB: f64 = (1 << 30) as f64;

    let mut readings = Vec::new();
    for (index, node) in MASTERS.into_iter().enumerate() {
        // The others take over the load of the one that is down.
        let shift = strain(second) * if index == SICK { -1.0 } else { 0.5 };
        let mut noisy = |usual: f64, extra: f64| (usual + extra) * (0.85 + 0.3 * dice.f64());
        let figures = [
            (Vital::ApiLatency, noisy(0.06, 0.2 * strain(second))),
            (Vital::ApiRequests, noisy(210.0, 210.0 * shift)),
            (Vital::ApiErrors, noisy(0.0, 0.2 * strain(second))),
            (Vital::ApiRejections, noisy(0.0, 0.0)),
            (Vital::ApiInFlight, noisy(9.0, 14.0 * strain(second))),
            (Vital::EtcdLatency, noisy(0.025, 0.0)),
            (Vital::EtcdDiskSync, noisy(0.004, 0.0)),
            (Vital::Cpu, noisy(2.3, 2.0 * shift)),
            (Vital::Memory, 17.0 * GIB),
            (Vital::EtcdSize, 1.3 * GIB),
            (Vital::EtcdQuota, 8.0 * GIB),
            (Vital::EtcdLeader, f64::from(index == 1)),
        ];
        readings.extend(figures.map(|(vital, value)| Reading {
            vital,
            origin: VitalsSource::Prometheus,
            subject: node.to_owned(),
            at: Some(at(second)),
            value,
        }));
    }
    Observation::Vitals(readings)
}

/// The last words of the API server that crashes.
pub fn logs(second: i64) -> Option<Observation> {
    let id = LogId {
        namespace: "openshift-kube-apiserver".into(),
        pod: "kube-apiserver-master-0".into(),
        container: "kube-apiserver".into(),
        previous: true,
    };
    let mut reader = PodLogReader::new(id, 100);
    reader.read_line(&format!(
        "{} Error: unknown flag: --max-request-inflight",
        at(CRASHES).to_rfc3339()
    ));
    (second == CRASHES).then(|| Observation::Log(Arc::new(reader.finish())))
}
