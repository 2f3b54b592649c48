//! The demo's probes, figures and logs at each second of its incident.

use std::sync::Arc;

use super::{API_FAILS, DISK_IS_LOGGED, DISK_SLOWS, RECOVERY, at};
use crate::model::{
    Span,
    certificate::Certificate,
    log::{LogId, PodLogReader},
    probe::{Backend, Probe, ProbeTarget, Question},
    vitals::{Reading, Vital, VitalsSource},
};
use crate::testing::{world::MASTERS, *};

pub const API_HOST: &str = "api.prod-eu.example.com";
/// The master whose disk is slow.
const SICK: usize = 1;

pub fn backends() -> Vec<Backend> {
    let backend = |(at, node): (usize, &str)| Backend {
        address: format!("10.0.1.1{at}:6443").into(),
        node: Some(node.to_owned().into()),
    };
    MASTERS.into_iter().enumerate().map(backend).collect()
}

/// From 0 while all is well to 1 at the worst.
fn strain(second: i64) -> f64 {
    let rising = (second - DISK_SLOWS) as f64 / 12.0;
    let falling = (RECOVERY + 4 - second) as f64 / 8.0;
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
        let fails = index == SICK && (API_FAILS..RECOVERY).contains(&second);
        let worst_millis = if index == SICK { 900.0 } else { 120.0 };
        Observation::Probe(Box::new(Probe {
            target,
            question: Question::Readyz,
            started: at(second),
            millis: dice.u32(4..9) + (worst_millis * strain(second) * (0.5 + dice.f64())) as u32,
            resolved: vec!["10.0.1.5".into()],
            outcome: if fails { unready("etcd") } else { ready() },
            certificate: Some(certificate.clone()),
            skew_seconds: Some(0),
        }))
    };
    targets.enumerate().map(probe).collect()
}

pub fn vitals(second: i64, dice: &mut fastrand::Rng) -> Observation {
    const GIB: f64 = (1 << 30) as f64;
    let leader = if second < API_FAILS { SICK } else { 2 };
    let mut readings = Vec::new();
    for (index, node) in MASTERS.into_iter().enumerate() {
        let local = if index == SICK { strain(second) } else { 0.0 };
        let mut noisy = |usual: f64, extra: f64| (usual + extra) * (0.85 + 0.3 * dice.f64());
        let figures = [
            (Vital::ApiLatency, noisy(0.06, 4.0 * strain(second))),
            (Vital::ApiRequests, noisy(210.0, -70.0 * strain(second))),
            (Vital::ApiErrors, noisy(0.0, 11.0 * strain(second))),
            (Vital::ApiRejections, noisy(0.0, 3.0 * strain(second))),
            (Vital::ApiInFlight, noisy(9.0, 120.0 * strain(second))),
            (Vital::EtcdLatency, noisy(0.025, 3.0 * strain(second))),
            (Vital::EtcdDiskSync, noisy(0.004, 2.4 * local)),
            (Vital::Cpu, noisy(2.3, 2.8 * local)),
            (Vital::Memory, 17.0 * GIB),
            (Vital::EtcdSize, 1.3 * GIB),
            (Vital::EtcdQuota, 8.0 * GIB),
            (Vital::EtcdLeader, f64::from(index == leader)),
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

/// The tail of each etcd member's log. After the recovery, the warnings have scrolled out of it.
pub fn logs(second: i64) -> Vec<Observation> {
    let log = |(index, node): (usize, &str)| {
        let id = LogId {
            namespace: "openshift-etcd".into(),
            pod: format!("etcd-{node}"),
            container: "etcd".into(),
            previous: false,
        };
        let mut reader = PodLogReader::new(id, 100);
        let mut write = |second, line: serde_json::Value| {
            reader.read_line(&format!("{} {line}", at(second).to_rfc3339()))
        };
        write(
            -170,
            json!({"level": "info", "msg": "finished scheduled compaction", "took": "212ms"}),
        );
        if index == SICK && (DISK_IS_LOGGED..RECOVERY).contains(&second) {
            for logged in (DISK_SLOWS..=second).step_by(3) {
                let took = format!("{:.2}s", 1.1 + 1.5 * strain(logged));
                write(
                    logged,
                    json!({"level": "warn", "msg": "slow fdatasync", "took": took, "expected-duration": "1s"}),
                );
            }
        }
        Observation::Log(Arc::new(reader.finish()))
    };
    MASTERS.into_iter().enumerate().map(log).collect()
}
