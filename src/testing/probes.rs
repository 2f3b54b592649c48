//! Probe results and metrics for a `World`.

use super::{FailureKind, Layer, Observation, Outcome, World, ago};
use crate::model::{
    Span,
    certificate::Certificate,
    metrics::{MetricsSample, Timer},
    probe::{Backend, Failure, Probe, ProbeTarget, Question},
};

pub fn ready() -> Outcome {
    Outcome::parse(200, "[+]ping ok\n[+]etcd ok\n[+]shutdown ok\n")
}

pub fn unready(check: &str) -> Outcome {
    Outcome::parse(
        500,
        &format!("[+]ping ok\n[-]{check} failed: reason withheld\n"),
    )
}

pub fn failed(layer: Layer, fault: FailureKind) -> Outcome {
    Outcome::Failed(Failure::new(
        layer,
        fault,
        format!("{fault:?}").to_lowercase(),
    ))
}

pub fn refused() -> Outcome {
    failed(Layer::Tcp, FailureKind::Refused)
}

pub fn timed_out() -> Outcome {
    failed(Layer::Tcp, FailureKind::TimedOut)
}

impl World {
    /// The certificate that probes are shown: this many days old, of so many.
    pub fn served(mut self, age: i64, life: i64) -> Self {
        self.served_days = (age, life);
        self
    }

    pub fn skewed(mut self, seconds: i64) -> Self {
        self.skew_seconds = seconds;
        self
    }

    pub fn probed(self, endpoint: Outcome, servers: [Outcome; 3]) -> Self {
        self.probed_at(0, endpoint, servers)
    }

    /// Two rounds of the same answers.
    pub fn probed_at(mut self, minutes: i64, endpoint: Outcome, servers: [Outcome; 3]) -> Self {
        let backends: Vec<_> = (0..3)
            .map(|at| Backend {
                address: format!("127.0.0.1{at}:6443").into(),
                node: Some(format!("master-{at}").into()),
            })
            .collect();
        let targets: Vec<_> = backends
            .iter()
            .map(|backend| ProbeTarget::Backend(backend.address.clone()))
            .chain([ProbeTarget::Endpoint])
            .collect();
        let not_before = ago(0) - Span::days(self.served_days.0);
        let not_after = not_before + Span::days(self.served_days.1);
        let leaf = Certificate {
            subject: "api.test".into(),
            issuer: "test-ca".into(),
            names: vec!["api.test".into()],
            not_before,
            not_after,
        };
        let skew_seconds = Some(self.skew_seconds);
        self.is_live = true;
        self = self.observe(Observation::Backends(backends));
        for seconds in [3, 1] {
            for (target, outcome) in targets
                .iter()
                .cloned()
                .zip(servers.iter().chain([&endpoint]).cloned())
            {
                let certificate = outcome
                    .failure()
                    .is_none_or(Failure::is_about_the_certificate)
                    .then(|| leaf.clone());
                let (started, resolved) = (
                    ago(minutes) - Span::seconds(seconds),
                    vec!["127.0.0.1".into()],
                );
                let probe = Probe {
                    target,
                    question: Question::Readyz,
                    started,
                    millis: 4,
                    resolved,
                    outcome,
                    certificate,
                    skew_seconds,
                };
                self = self.observe_at(started, Observation::Probe(Box::new(probe)));
            }
        }
        self
    }

    /// A sample a minute, with these counts of rejected requests.
    pub fn metrics(self, rejected: &[f64]) -> Self {
        self.sampled(
            rejected
                .iter()
                .map(|&rejected| MetricsSample {
                    rejected,
                    ..MetricsSample::default()
                })
                .collect(),
        )
    }

    pub fn webhook_metrics(self, name: &str, seconds_a_call: f64) -> Self {
        let sample = |count| MetricsSample {
            webhooks: [(
                name.to_owned(),
                Timer {
                    seconds: count * seconds_a_call,
                    count,
                },
            )]
            .into(),
            ..MetricsSample::default()
        };
        self.sampled([1.0, 2.0, 3.0].map(sample).into())
    }

    fn sampled(self, samples: Vec<MetricsSample>) -> Self {
        let minutes = (0..i64::try_from(samples.len()).unwrap()).rev();
        samples
            .into_iter()
            .zip(minutes)
            .fold(self, |world, (sample, minutes)| {
                world.observe_at(
                    ago(minutes),
                    Observation::Metrics(Box::new(MetricsSample {
                        backend: "127.0.0.10:6443".into(),
                        ..sample
                    })),
                )
            })
    }
}
