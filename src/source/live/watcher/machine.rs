//! What a watcher does next, given how its last request ended. It does no I/O.
//!
//! ```text
//!           ┌── polled ──┐
//!           ▼            │                     ┌── ended ──┐
//!   ──▶   List ──────────┴───── watched ──▶  Watch ◀───────┘
//!         │  ▲                                 │
//!         │  └──── expired, storm, refused ────┘
//!         └── forbidden ──▶ CheckGroup ── forbidden or not served ──▶ List, much later
//! ```

use std::time::Duration;

use kube::core::Status;
use tokio::time::Instant;

use crate::{
    model::{
        Kind,
        sync_state::SourceProblem,
        wants::{LOOK_AGAIN, Priority, Refresh, STORM_INTERVAL, Want},
    },
    source::live::{
        backoff::{Backoff, jitter},
        client::Error,
        list::Freshness,
    },
};

/// A starting server answers 403 and 404 to everything for a moment, so it takes this many in a row to be believed.
const REFUSALS_AT_FIRST: u32 = 3;
const REFUSALS_OF_WATCH: u32 = 4;
const REFUSALS_LATER: u32 = 6;
/// A CRD is Established a moment before every server serves it. These tries take about eight seconds.
const TRIES_UNTIL_SERVED: u32 = 5;
/// A kind's cache is filled when it is first asked for. Until then the server answers 429, which is no overload.
const TRIES_UNTIL_CACHED: u32 = 5;
/// A watch that has lasted this long has worked, however it ends.
const WORKING_WATCH: Duration = Duration::from_secs(2);
const STORM_TIME: Duration = Duration::from_mins(4);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(2);
const AFTER_BROKEN_CONNECTION: Duration = Duration::from_millis(500);

/// The state of the machine is the request that it sends next.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    List(Freshness),
    /// From this resource version.
    Watch(String),
    /// RBAC is asked before the path is looked up, so an API that does not exist is forbidden too.
    CheckGroup,
}

pub enum Reply {
    /// With its resource version.
    Listed(Option<String>),
    WatchEnded,
    /// The watch was given up, because listing now and then costs less.
    Storm,
    GroupExists,
    Failed(Error),
}

/// What to do before the next request.
#[derive(Debug, PartialEq)]
pub struct Next {
    pub report: Option<Report>,
    pub signal: Option<Signal>,
    pub pause: Pause,
}

/// What the source is now said to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Loading,
    Fresh,
    Stale(SourceProblem),
    Forbidden,
    NotServed,
}

/// What concerns the other watchers too.
#[derive(Debug, PartialEq)]
pub enum Signal {
    CheckLink,
    Throttle(Duration),
}

#[derive(Debug, PartialEq)]
pub enum Pause {
    None,
    /// Ends early if the link changes.
    Retry(Duration),
    Fixed(Duration),
    /// Ends early if the kind's CRD appears.
    UntilDefined(Duration),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Strategy {
    Watch,
    /// It was wanted so, or the server refuses to let it be watched.
    Poll(Duration),
    /// Until this time.
    PollInStorm(Instant),
}

/// How often each kind of answer has come since a request last worked.
#[derive(Default)]
struct Counts {
    broken: u32,
    refused: u32,
    not_served: u32,
    not_cached: u32,
}

pub struct StateMachine {
    kind: Kind,
    pub want: Want,
    request: Request,
    strategy: Strategy,
    has_crd: bool,
    /// Whether a 404 may be only because its CRD is new.
    may_be_new: bool,
    sent: Instant,
    counts: Counts,
    backoff: Backoff,
    /// For what will not mend soon: a list without end, or a kind that has a CRD and is not served.
    slow_backoff: Backoff,
}

impl Next {
    fn pause(pause: Pause) -> Self {
        Self {
            report: None,
            signal: None,
            pause,
        }
    }

    fn report(report: Report, pause: Pause) -> Self {
        Self {
            report: Some(report),
            ..Self::pause(pause)
        }
    }

    fn signal(mut self, signal: Signal) -> Self {
        self.signal = Some(signal);
        self
    }
}

impl StateMachine {
    pub fn new(kind: Kind, want: Want) -> Self {
        Self {
            has_crd: kind.is_custom(),
            may_be_new: true,
            kind,
            want,
            request: Request::List(Freshness::AnyCache),
            strategy: match want.refresh {
                Refresh::Watch => Strategy::Watch,
                Refresh::Poll(interval) => Strategy::Poll(interval),
            },
            sent: Instant::now(),
            counts: Counts::default(),
            backoff: Backoff::new(Duration::from_millis(100), Duration::from_secs(30)),
            slow_backoff: Backoff::new(Duration::from_mins(1), LOOK_AGAIN),
        }
    }

    /// A server that lacks one old CRD may lack hundreds, so it gets no quick tries.
    pub fn set_crd_is_old(&mut self) {
        self.may_be_new = false;
    }

    /// The request to send now.
    pub fn send(&mut self) -> Request {
        self.sent = Instant::now();
        if matches!(self.strategy, Strategy::PollInStorm(until) if self.sent >= until) {
            self.strategy = Strategy::Watch;
        }
        self.request.clone()
    }

    /// Whether a watch follows the next list. If not, the list's facts age.
    pub fn watches(&self) -> bool {
        self.strategy == Strategy::Watch
    }

    pub fn has_listed(&self) -> bool {
        self.request != Request::List(Freshness::AnyCache) && self.request != Request::CheckGroup
    }

    /// The control plane is followed whatever it costs, and a list that is not cached would cost etcd more.
    pub fn may_poll_in_storm(&self) -> bool {
        self.want.priority >= Priority::Platform && self.kind.is_cached()
    }

    /// Whether a server without etcd could still list it. Only kinds that are in use are in its cache.
    pub fn may_be_in_cache(&self) -> bool {
        self.want.priority != Priority::Bulk && self.kind.is_cached()
    }

    /// The watch has got this far, and would be resumed from here.
    pub fn watched_to(&mut self, resource_version: String) {
        self.request = Request::Watch(resource_version);
    }

    pub fn set_has_crd(&mut self, has_crd: bool) {
        if has_crd != self.has_crd {
            self.has_crd = has_crd;
            self.reset();
        }
    }

    pub fn next(&mut self, outcome: Reply) -> Next {
        if self.is_watching() && self.sent.elapsed() > WORKING_WATCH {
            self.reset();
        }
        match outcome {
            Reply::Listed(resource_version) => self.listed(resource_version),
            Reply::WatchEnded => Next::pause(Pause::Retry(self.backoff.next())),
            Reply::Storm => {
                self.strategy = Strategy::PollInStorm(Instant::now() + STORM_TIME);
                self.list_again();
                Next::pause(Pause::None)
            }
            Reply::GroupExists => self.forbidden(),
            Reply::Failed(error) => self.failed(&error),
        }
    }

    pub fn is_watching(&self) -> bool {
        matches!(self.request, Request::Watch(_))
    }

    fn reset(&mut self) {
        self.counts = Counts::default();
        self.backoff.reset();
    }

    /// Has a list take the place of the watch. It must not go back in time.
    pub fn list_again(&mut self) {
        if let Request::Watch(resource_version) = &self.request {
            self.request = Request::List(Freshness::NotOlderThan(resource_version.clone()));
        }
    }

    fn listed(&mut self, resource_version: Option<String>) -> Next {
        self.slow_backoff.reset();
        let interval = match (self.strategy, &resource_version) {
            (Strategy::Watch, Some(version)) => {
                // The backoff is kept, in case the watch fails at once and another list follows.
                self.counts = Counts::default();
                self.watched_to(version.clone());
                return Next::pause(Pause::None);
            }
            (Strategy::Watch, None) => self.want.interval_without_watch(),
            (Strategy::Poll(interval), _) => interval,
            (Strategy::PollInStorm(_), _) => STORM_INTERVAL,
        };
        self.reset();
        self.request =
            Request::List(resource_version.map_or(Freshness::FromEtcd, Freshness::NotOlderThan));
        Next::pause(Pause::Fixed(jitter(interval)))
    }

    fn failed(&mut self, error: &Error) -> Next {
        if self.request == Request::CheckGroup {
            return match error.code() {
                Some(404) => self.not_served(),
                _ => self.forbidden(),
            };
        }
        let stale = Report::Stale(error.problem());
        match error {
            Error::Status(status) => self.refused(status, stale),
            Error::Endless(_) => Next::report(stale, Pause::Fixed(self.slow_backoff.next())),
            // An event has been missed.
            Error::Malformed(_) if self.is_watching() => self.expired(stale),
            Error::Transport(_) | Error::Malformed(_) | Error::NoLink(_) => self.broken(stale),
        }
    }

    /// One broken connection is no news: the link finds another at once.
    fn broken(&mut self, stale: Report) -> Next {
        self.counts.broken += 1;
        let pause = Pause::Retry(self.backoff.next().max(jitter(AFTER_BROKEN_CONNECTION)));
        let step = match self.counts.broken {
            1 => Next::pause(pause),
            _ => Next::report(stale, pause),
        };
        step.signal(Signal::CheckLink)
    }

    fn refused(&mut self, status: &Status, stale: Report) -> Next {
        match status.code {
            404 if !self.has_listed() => self.not_served(),
            403 | 405 if self.is_watching() => self.watch_refused(),
            403 | 404 => self.denied(status.code),
            410 => self.expired(stale),
            429 if is_filling_cache(status) && self.counts.not_cached < TRIES_UNTIL_CACHED => {
                self.counts.not_cached += 1;
                Next::pause(Pause::Retry(self.backoff.next() / 2))
            }
            429 => {
                let pause = self.pause_for(status);
                let throttle = retry_after(status).unwrap_or(AFTER_BROKEN_CONNECTION);
                Next::report(stale, pause).signal(Signal::Throttle(throttle))
            }
            504 if is_version_too_large(status) => {
                self.request = Request::List(Freshness::FromEtcd);
                Next::report(stale, self.pause_for(status))
            }
            _ => Next::report(stale, self.pause_for(status)).signal(Signal::CheckLink),
        }
    }

    fn pause_for(&mut self, status: &Status) -> Pause {
        let delay = self.backoff.next();
        match retry_after(status) {
            Some(asked) => Pause::Fixed(jitter(asked).max(delay)),
            None => Pause::Retry(delay),
        }
    }

    /// Every quiet kind expires together when a server restarts, so the lists are spread, the control plane's first.
    fn expired(&mut self, stale: Report) -> Next {
        self.list_again();
        let delay = self.backoff.next();
        let spread =
            |seconds| Pause::Fixed(delay + Duration::from_secs(seconds).mul_f64(fastrand::f64()));
        let pause = match self.want.priority {
            Priority::Masters | Priority::ControlPlane => Pause::Retry(delay),
            Priority::Platform => spread(2),
            Priority::Bulk => spread(20),
        };
        Next::report(stale, pause)
    }

    fn watch_refused(&mut self) -> Next {
        self.counts.refused += 1;
        if self.counts.refused < REFUSALS_OF_WATCH {
            return Next::pause(Pause::Retry(self.backoff.next()));
        }
        self.strategy = Strategy::Poll(self.want.interval_without_watch());
        self.list_again();
        Next::pause(Pause::None)
    }

    /// A 403 or a 404.
    fn denied(&mut self, code: u16) -> Next {
        self.counts.refused += 1;
        let needed = if self.has_listed() {
            REFUSALS_LATER
        } else {
            REFUSALS_AT_FIRST
        };
        if self.counts.refused < needed {
            return Next::pause(Pause::Retry(self.backoff.next()));
        }
        if code == 404 {
            return self.not_served();
        }
        if self.has_crd || Kind::is_built_in_group(self.kind.group()) {
            return self.forbidden();
        }
        self.request = Request::CheckGroup;
        Next::pause(Pause::None)
    }

    /// Our rights may have changed by the next try, so watching is tried again too.
    fn start_over(&mut self) {
        self.request = Request::List(Freshness::AnyCache);
        if self.want.refresh == Refresh::Watch {
            self.strategy = Strategy::Watch;
        }
    }

    fn forbidden(&mut self) -> Next {
        self.start_over();
        Next::report(Report::Forbidden, Pause::Fixed(jitter(LOOK_AGAIN)))
    }

    fn not_served(&mut self) -> Next {
        self.start_over();
        self.counts.not_served += 1;
        let pause = if !self.has_crd {
            Pause::UntilDefined(jitter(LOOK_AGAIN))
        } else if self.may_be_new && self.counts.not_served <= TRIES_UNTIL_SERVED {
            Pause::Fixed(self.backoff.next() * 2)
        } else {
            Pause::Fixed(self.slow_backoff.next())
        };
        Next::report(Report::NotServed, pause)
    }
}

fn retry_after(status: &Status) -> Option<Duration> {
    match status.details.as_ref()?.retry_after_seconds {
        0 => None,
        seconds => Some(Duration::from_secs(seconds.into()).min(LONGEST_RETRY_AFTER)),
    }
}

/// The server gives no reason or cause for this, only the message `storage is (re)initializing`.
fn is_filling_cache(status: &Status) -> bool {
    status.message.contains("initializing")
}

/// No cache has reached the version that we had, as after etcd was restored from a backup.
fn is_version_too_large(status: &Status) -> bool {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    causes.any(|cause| cause.reason == "ResourceVersionTooLarge")
}
