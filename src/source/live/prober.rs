//! Asks /readyz and /livez of the endpoint or of one API server, each time on a fresh connection.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use chrono::Utc;
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    task::JoinSet,
    time::{Instant, MissedTickBehavior},
};

use super::{
    Shared,
    dial::Trail,
    health::{self, HealthAnswer},
    metrics,
    request::Read,
};
use crate::{
    model::{
        Address, Observation,
        probe::{Checks, Failure, FailureKind, Layer, Outcome, Probe, ProbeTarget, Question},
    },
    source::{lock, quote},
};

/// /livez, and a failing check's reason, are asked for once in this many probes.
const SELDOM: u32 = 15;
const ETCD_PORT: u16 = 2379;

struct Prober {
    shared: Arc<Shared>,
    target: ProbeTarget,
    /// Set once the server has turned an anonymous probe away and taken one with credentials.
    needs_credentials: AtomicBool,
    reason: Mutex<Option<Reason>>,
}

/// Why a check fails. /readyz withholds that, and the check's own path gives it to an authorised user.
struct Reason {
    path: String,
    asked: Instant,
    text: Option<String>,
}

/// Probes `target` and samples its /metrics, until the tasks are dropped.
pub fn start(shared: &Arc<Shared>, target: ProbeTarget) -> JoinSet<()> {
    let mut tasks = JoinSet::new();
    tasks.spawn(run(shared.clone(), target.clone()));
    if shared.options.measure {
        tasks.spawn(metrics::run(shared.clone(), target));
    }
    tasks
}

async fn run(shared: Arc<Shared>, target: ProbeTarget) {
    let mut ticks = tokio::time::interval(shared.probing.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let prober = Prober {
        shared,
        target,
        needs_credentials: AtomicBool::new(false),
        reason: Mutex::new(None),
    };
    // Probes overlap, so that a slow answer does not hold back the next.
    let mut running = FuturesUnordered::new();
    let mut turns = (0..SELDOM).cycle();
    loop {
        tokio::select! {
            _ = ticks.tick() => {
                running.push(prober.probe(Question::Readyz));
                if turns.next() == Some(0) {
                    running.push(prober.probe(Question::Livez));
                }
            }
            Some(()) = running.next() => {}
        }
    }
}

/// The path that gives the reason for the first failing check, if it may be asked. OpenShift takes any such request to
/// a server that is starting or stopping as a sign of a broken balancer, and raises an event.
fn path_to_reason(checks: &Checks) -> Option<String> {
    if checks.is_starting() || checks.is_shutting_down() {
        return None;
    }
    Some(checks.path_of(checks.failed.first()?))
}

/// A server that demands a client certificate ends the handshake with an alert, or just hangs up.
fn is_refused(answer: &Result<HealthAnswer, Failure>) -> bool {
    match answer {
        Ok(answer) => matches!(answer.outcome, Outcome::Status(401 | 403)),
        Err(failure) => {
            failure.layer >= Layer::Tls
                && matches!(failure.fault, FailureKind::Closed | FailureKind::Other)
        }
    }
}

impl Prober {
    async fn probe(&self, question: Question) {
        let started = Utc::now();
        let stopwatch = Instant::now();
        let mut trail = Trail::default();
        let (mut outcome, skew_seconds) = match self.ask_either_way(question, &mut trail).await {
            Ok(answer) => (answer.outcome, answer.skew_seconds),
            Err(failure) => (Outcome::Failed(failure), None),
        };
        let millis = u32::try_from(stopwatch.elapsed().as_millis()).unwrap_or(u32::MAX);

        let reason_path = outcome.checks().and_then(path_to_reason);
        if let Outcome::Answered(checks) = &mut outcome {
            if checks.etcd_fails() {
                checks.etcd_listens = self.etcd_listens().await;
            }
            if let Some(known) = &*lock(&self.reason)
                && reason_path.as_ref() == Some(&known.path)
            {
                checks.reason.clone_from(&known.text);
            }
        }
        let probe = Probe {
            target: self.target.clone(),
            question,
            started,
            millis,
            resolved: trail.resolved,
            outcome,
            certificate: trail.certificate,
            skew_seconds,
        };
        self.shared.emit(Observation::Probe(Box::new(probe))).await;

        if question == Question::Readyz
            && self.may_identify()
            && let Some(path) = reason_path
        {
            self.learn_reason(path).await;
        }
    }

    fn may_identify(&self) -> bool {
        self.target == ProbeTarget::Endpoint || self.shared.access().peer.verifies()
    }

    /// Anonymous first, because an expired token turns a 200 into a 401.
    async fn ask_either_way(
        &self,
        question: Question,
        trail: &mut Trail,
    ) -> Result<HealthAnswer, Failure> {
        let identifies = self.needs_credentials.load(Ordering::Relaxed);
        let answer = self.ask(question, identifies, trail).await;
        let has_a_certificate = self.shared.access().client_certificate().is_some();
        if is_refused(&answer) && self.may_identify() && (answer.is_ok() || has_a_certificate) {
            let other = self.ask(question, !identifies, trail).await;
            // A 401 tells more than a failed handshake.
            if other.is_ok() && (answer.is_err() || !is_refused(&other)) {
                self.needs_credentials.store(!identifies, Ordering::Relaxed);
                return other;
            }
        }
        answer
    }

    async fn ask(
        &self,
        question: Question,
        identifies: bool,
        trail: &mut Trail,
    ) -> Result<HealthAnswer, Failure> {
        let mut answer = self.ask_once(question, identifies, trail).await?;
        if question == Question::Readyz && answer.lacks_etcd() {
            let trail = &mut Trail::default();
            answer.take_etcd_from(self.ask_once(Question::Livez, identifies, trail).await?);
        }
        Ok(answer)
    }

    /// The server closes a connection after one anonymous request, so each question has its own. Its GOAWAY can reach
    /// the client before the answer does, so a connection that was closed is tried once more.
    async fn ask_once(
        &self,
        question: Question,
        identifies: bool,
        trail: &mut Trail,
    ) -> Result<HealthAnswer, Failure> {
        let access = self.shared.access();
        let connection = access.connect(&self.target, identifies, trail).await?;
        match health::ask(&connection, question).await {
            Err(failure) if failure.fault == FailureKind::Closed => {
                let connection = access.connect(&self.target, identifies, trail).await?;
                health::ask(&connection, question).await
            }
            answer => answer,
        }
    }

    /// When a leader dies, its followers fail their checks too for some seconds. Only the dead one's port is closed.
    /// The connection is opened and dropped; nothing is sent.
    async fn etcd_listens(&self) -> Option<bool> {
        let ProbeTarget::Backend(server) = &self.target else {
            return None;
        };
        let etcd = Address::new(server.host(), ETCD_PORT);
        self.shared.access().peer.listens(&etcd).await
    }

    async fn learn_reason(&self, path: String) {
        let reason = |text| Reason {
            path: path.clone(),
            asked: Instant::now(),
            text,
        };
        let interval = self.shared.probing.interval * SELDOM;
        match &mut *lock(&self.reason) {
            Some(known) if known.path == path && known.asked.elapsed() < interval => return,
            Some(known) if known.path == path => known.asked = Instant::now(),
            other => *other = Some(reason(None)),
        }
        if let Some(text) = self.read_reason(&path).await {
            *lock(&self.reason) = Some(reason(Some(text)));
        }
    }

    async fn read_reason(&self, path: &str) -> Option<String> {
        let connection = self.shared.connect(&self.target).await.ok()?;
        let read = Read::path(path);
        let mut response = connection.ask(&read, health::TIMEOUT).await.ok()?;
        if response.status != http::StatusCode::INTERNAL_SERVER_ERROR {
            return None;
        }
        let body = response.text().await.ok()?;
        let reason = body.trim_start_matches("internal server error: ");
        Some(quote(reason, 160))
    }
}
