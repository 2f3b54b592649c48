//! Results of /readyz and /livez probes, and what has to be remembered of them.

use std::{collections::VecDeque, fmt};

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Address, NodeName, Span, Time, certificate::Certificate};

/// Five minutes of probes, two seconds apart.
const SAMPLES: usize = 150;
/// No more API servers than this are probed.
pub const MAX_BACKENDS: usize = 16;
const MAX_CHECKS: usize = 200;
const LONG_FAILURE_MILLIS: u32 = 5000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProbeTarget {
    /// The kubeconfig's server: usually a load balancer.
    Endpoint,
    Backend(Address),
}

impl ProbeTarget {
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Endpoint => None,
            Self::Backend(address) => Some(address),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Backend {
    pub address: Address,
    pub node: Option<NodeName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Readyz,
    Livez,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub target: ProbeTarget,
    pub question: Question,
    pub started: Time,
    pub millis: u32,
    /// The IP addresses that the target's name resolved to.
    pub resolved: Vec<String>,
    pub outcome: Outcome,
    pub certificate: Option<Certificate>,
    /// How far the server's clock is ahead of ours.
    pub skew_seconds: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered(Checks),
    /// An HTTP status that is no health report.
    Status(u16),
    Failed(Failure),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// Why the first check fails, from that check's own path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// While an etcd check fails: whether anything listens on etcd's port beside this server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_listens: Option<bool>,
    /// Whether the etcd check was taken from /livez. From OpenShift 4.19, /readyz has none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub etcd_from_livez: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{layer} failed: {detail}")]
pub struct Failure {
    pub layer: Layer,
    pub fault: FailureKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Layer {
    Dns,
    #[strum(to_string = "proxy")]
    Proxy,
    Tcp,
    Tls,
    Http,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Refused,
    TimedOut,
    NoRoute,
    Closed,
    Untrusted,
    Expired,
    WrongName,
    Other,
}

impl Failure {
    pub fn new(layer: Layer, fault: FailureKind, detail: impl fmt::Display) -> Self {
        Self {
            layer,
            fault,
            detail: detail.to_string(),
        }
    }

    pub fn is_about_the_certificate(&self) -> bool {
        matches!(
            self.fault,
            FailureKind::Untrusted | FailureKind::Expired | FailureKind::WrongName
        )
    }
}

impl Checks {
    pub fn etcd_fails(&self) -> bool {
        self.failed.iter().any(|check| is_etcd(check))
    }

    pub fn tests_etcd(&self) -> bool {
        self.all().any(|check| is_etcd(check))
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        self.passed.iter().chain(&self.failed)
    }

    /// Adds the etcd checks of the same server's /livez to these of its /readyz.
    pub fn take_etcd_from(&mut self, livez: Checks) {
        self.etcd_from_livez = livez.tests_etcd();
        self.passed
            .extend(livez.passed.into_iter().filter(|check| is_etcd(check)));
        self.failed
            .extend(livez.failed.into_iter().filter(|check| is_etcd(check)));
    }

    /// Whether /readyz itself passes, which is all that a balancer sees.
    pub fn passes_readyz(&self) -> bool {
        self.failed.iter().all(|check| self.is_from_livez(check))
    }

    /// Where `check` can be asked by itself, which gives its reason.
    pub fn path_of(&self, check: &str) -> String {
        if self.is_from_livez(check) {
            format!("/livez/{check}")
        } else {
            format!("/readyz/{check}")
        }
    }

    fn is_from_livez(&self, check: &str) -> bool {
        self.etcd_from_livez && is_etcd(check)
    }

    pub fn is_shutting_down(&self) -> bool {
        self.failed.iter().any(|check| check == "shutdown")
    }

    /// Whether a check fails that passes for good once the server has started.
    pub fn is_starting(&self) -> bool {
        self.failed.iter().any(|check| {
            check.starts_with("poststarthook/")
                || check.starts_with("api-openshift-")
                || matches!(check.as_str(), "informer-sync" | "autoregister-completion")
        })
    }

    /// OpenShift's API servers add checks of their own.
    pub fn is_openshift(&self) -> bool {
        self.all().any(|check| check.contains("openshift"))
    }
}

/// `etcd`, `etcd-readiness`, or the check of one of several etcd clusters.
fn is_etcd(check: &str) -> bool {
    check.starts_with("etcd")
}

impl Outcome {
    /// Reads the answer to `/readyz?verbose` or `/livez?verbose`.
    pub fn parse(status: u16, body: &str) -> Self {
        let named = |prefix: &'static str| {
            let names = body
                .lines()
                // An excluded check is listed as passing, but has not run.
                .filter(|line| !line.contains(" excluded:"))
                .filter_map(move |line| line.strip_prefix(prefix)?.split_whitespace().next());
            names
                .take(MAX_CHECKS)
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let checks = Checks {
            passed: named("[+]"),
            failed: named("[-]"),
            ..Checks::default()
        };
        let is_report = match status {
            200 => body.trim() == "ok" || !checks.passed.is_empty(),
            _ => !checks.failed.is_empty(),
        };
        if is_report {
            Self::Answered(checks)
        } else {
            Self::Status(status)
        }
    }

    pub fn checks(&self) -> Option<&Checks> {
        match self {
            Self::Answered(checks) => Some(checks),
            _ => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    pub fn state(&self) -> ServerState {
        match self {
            Self::Answered(checks) if checks.failed.is_empty() => ServerState::Ready,
            Self::Answered(checks) if checks.is_shutting_down() => ServerState::ShuttingDown,
            Self::Status(401 | 403) => ServerState::Unknown,
            Self::Answered(_) | Self::Status(_) => ServerState::Unready,
            Self::Failed(failure) => match (failure.layer, failure.fault) {
                _ if failure.is_about_the_certificate() => ServerState::BadCertificate,
                (Layer::Tls | Layer::Http, FailureKind::TimedOut) => ServerState::Hung,
                _ => ServerState::Unreachable,
            },
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answered(checks) if checks.failed.is_empty() => f.write_str("ok"),
            Self::Answered(checks) => {
                if checks.passes_readyz() {
                    f.write_str("ok, but /livez ")?;
                }
                write!(f, "fails {}", super::text::some_of(&checks.failed, 4))?;
                if let Some(reason) = &checks.reason {
                    write!(f, " ({reason})")?;
                }
                Ok(())
            }
            Self::Status(status) => write!(f, "HTTP {status}, which is no health report"),
            Self::Failed(failure) => failure.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerState {
    Ready,
    Unready,
    ShuttingDown,
    Hung,
    Unreachable,
    BadCertificate,
    /// The endpoint works, but no API server can be dialled directly. That is no fault.
    NotReachableFromHere,
    Unknown,
}

impl ServerState {
    pub fn is_fault(self) -> bool {
        matches!(
            self,
            Self::Unready | Self::Hung | Self::Unreachable | Self::BadCertificate
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundTrip {
    pub at: Time,
    pub millis: u32,
    pub state: ServerState,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProbeHistory {
    /// The /readyz probe that started last, of those that have ended.
    pub latest: Option<Probe>,
    pub livez: Option<Probe>,
    /// The last /readyz probe that showed a fault. Behind a balancer, good and bad answers alternate.
    pub last_fault: Option<Probe>,
    pub samples: VecDeque<RoundTrip>,
    /// Since when it has not been ready.
    pub failing_since: Option<Time>,
    /// Since when it has answered over verified TLS without a break.
    pub answering_since: Option<Time>,
    /// When it began the graceful shutdown that it has not yet come back from.
    pub shutdown_since: Option<Time>,
    pub last_ready: Option<Time>,
}

impl ProbeHistory {
    pub(super) fn record(&mut self, probe: Probe) {
        if probe.question == Question::Livez {
            self.livez = Some(probe);
            return;
        }
        let at = probe.started;
        let state = probe.outcome.state();
        let position = self.samples.partition_point(|sample| sample.at <= at);
        let millis = probe.millis;
        self.samples
            .insert(position, RoundTrip { at, millis, state });
        if self.samples.len() > SAMPLES {
            self.samples.pop_front();
        }
        if state.is_fault() {
            self.last_fault = Some(probe.clone());
        }
        // Probes overlap, so a slow failure can end after a later success.
        if self.latest.as_ref().is_some_and(|last| last.started > at) {
            return;
        }
        if state == ServerState::Ready {
            self.failing_since = None;
            self.shutdown_since = None;
            self.last_ready = Some(at);
        } else {
            self.failing_since.get_or_insert(at);
        }
        if state == ServerState::ShuttingDown {
            self.shutdown_since.get_or_insert(at);
        }
        if probe.outcome.failure().is_some() {
            self.answering_since = None;
        } else {
            self.answering_since.get_or_insert(at);
        }
        self.latest = Some(probe);
    }

    /// A server that is told to stop takes itself out of the `kubernetes` Service at once, and may be gone before
    /// any probe sees it shut down. One that is killed stays listed for five seconds or more.
    pub(super) fn note_withdrawal(&mut self, at: Time) {
        let is_recent = |ready: Time| at - ready < Span::seconds(4);
        if self.last_ready.is_some_and(is_recent) {
            self.shutdown_since.get_or_insert(at);
        }
    }

    /// When the last probe that showed a fault began, on our clock.
    pub fn last_failed(&self) -> Option<Time> {
        Some(self.last_fault.as_ref()?.started)
    }

    pub fn state(&self) -> ServerState {
        let latest = self.latest.as_ref();
        latest.map_or(ServerState::Unknown, |probe| probe.outcome.state())
    }

    /// The latest probe, if it shows a fault that is no blip: the second in a row, or one that needs no second look.
    pub fn confirmed_fault(&self) -> Option<&Probe> {
        let latest = self.latest.as_ref().filter(|_| self.state().is_fault())?;
        let newest_first = self.samples.iter().rev();
        let in_a_row = newest_first
            .take_while(|trip| trip.state.is_fault())
            .count();
        let stated_from_the_start = latest.outcome.checks().is_some() && self.last_ready.is_none();
        let is_certain =
            self.state() == ServerState::BadCertificate || latest.millis >= LONG_FAILURE_MILLIS;
        (in_a_row >= 2 || stated_from_the_start || is_certain).then_some(latest)
    }

    pub fn recent(&self, now: Time, window: Span) -> impl Iterator<Item = &RoundTrip> {
        let newest_first = self.samples.iter().rev();
        newest_first.take_while(move |sample| now - sample.at <= window)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_page_that_is_no_health_report_is_not_ready() {
        assert_eq!(
            Outcome::parse(200, "<html>Sign in</html>"),
            Outcome::Status(200)
        );
        assert_eq!(Outcome::parse(200, "ok").state(), ServerState::Ready);
        assert_eq!(Outcome::parse(403, "{}").state(), ServerState::Unknown);
    }

    #[test]
    fn an_excluded_check_has_not_passed() {
        let outcome = Outcome::parse(200, "[+]ping ok\n[+]etcd excluded: ok\n");
        assert!(!outcome.checks().unwrap().tests_etcd());
    }

    #[test]
    fn only_etcds_check_is_taken_from_livez_and_it_says_so() {
        let checks = |status, body| Outcome::parse(status, body).checks().unwrap().clone();
        let mut readyz = checks(200, "[+]ping ok\n");
        readyz.take_etcd_from(checks(
            500,
            "[-]log failed\n[-]etcd failed: reason withheld\n",
        ));
        assert!(readyz.etcd_fails() && readyz.passes_readyz());
        assert_eq!(readyz.path_of("etcd"), "/livez/etcd");
        assert_eq!(
            Outcome::Answered(readyz).to_string(),
            "ok, but /livez fails etcd"
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_named_check_is_kept(checks in prop::collection::vec(("[a-z/-]{1,20}", any::<bool>()), 1..30)) {
            let line = |(name, ok): &(String, bool)| match ok {
                true => format!("[+]{name} ok\r\n"),
                false => format!("[-]{name} failed: reason withheld\n"),
            };
            let failed: Vec<_> = checks.iter().filter(|check| !check.1).map(|check| check.0.clone()).collect();
            let status = if failed.is_empty() { 200 } else { 500 };
            let outcome = Outcome::parse(status, &checks.iter().map(line).collect::<String>());
            prop_assert_eq!(&outcome.checks().unwrap().failed, &failed);
            prop_assert_eq!(outcome.checks().unwrap().passed.len(), checks.len() - failed.len());
        }

        #[test]
        fn no_body_makes_an_error_status_ready(body in ".*", status in 201..600_u16) {
            prop_assert_ne!(Outcome::parse(status, &body).state(), ServerState::Ready);
        }
    }
}
