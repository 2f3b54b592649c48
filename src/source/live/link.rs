//! A link is a lasting connection for lists and watches, which moves to whichever API server can reach etcd.
//!
//! A server without etcd keeps a watch open and silent, so a connection is trusted only while the etcd check, asked
//! over that same connection, does not fail.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    ServerStates, Shared,
    backoff::{Backoff, jitter},
    client::{Connection, Error},
    dial::Trail,
    health,
};
use crate::model::{
    Address, Observation,
    probe::{Failure, Outcome, ProbeTarget, Question, ServerState},
    sync_state::SourceProblem,
};

const CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// After this, a server that is slow to say whether it is ready is used for what its cache holds.
const SEARCH_TIME: Duration = Duration::from_secs(3);
/// Between the tries of a search.
const STAGGER: Duration = Duration::from_millis(400);
const MAX_DIRECT_TRIES: usize = 3;
/// A server that has been starting for this long is stuck, and worth reading for the cause.
const STARTUP_TIME: Duration = Duration::from_mins(2);

#[derive(Clone)]
pub enum LinkState {
    Connecting,
    Up(Arc<Connection>),
    /// Connected to a server that may answer from a cache of any age.
    Doubtful(Arc<Connection>, SourceProblem),
    Down(SourceProblem),
}

impl PartialEq for LinkState {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Connecting, Self::Connecting) => true,
            (Self::Up(a), Self::Up(b)) => Arc::ptr_eq(a, b),
            (Self::Doubtful(a, why_a), Self::Doubtful(b, why_b)) => {
                Arc::ptr_eq(a, b) && why_a == why_b
            }
            (Self::Down(a), Self::Down(b)) => a == b,
            _ => false,
        }
    }
}

pub struct Link {
    state: watch::Sender<LinkState>,
    check_now: Notify,
}

impl Link {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            state: watch::Sender::new(LinkState::Connecting),
            check_now: Notify::new(),
        })
    }

    pub fn states(&self) -> watch::Receiver<LinkState> {
        self.state.subscribe()
    }

    /// Has the connection checked now rather than at its next turn.
    pub fn check_now(&self) {
        self.check_now.notify_one();
    }

    /// The connection for a single read, once the link is either up or known not to be.
    pub async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let mut states = self.states();
        loop {
            let state = states.borrow_and_update().clone();
            match state {
                LinkState::Up(connection) => return Ok(connection),
                LinkState::Doubtful(_, problem) | LinkState::Down(problem) => {
                    return Err(Error::NoLink(problem));
                }
                // It fails only if the sender is gone, and `self` holds the sender.
                LinkState::Connecting => _ = states.changed().await,
            }
        }
    }

    /// Watches start over whenever the state is sent, so the same state is not sent twice.
    fn publish(&self, state: LinkState) {
        super::send_if_new(&self.state, state);
    }
}

/// What a health check says of a connection.
enum Fitness {
    Ready(Arc<Connection>),
    /// Its data is current, but another server is better: it is shutting down, say.
    Unready(Arc<Connection>),
    Doubtful(Arc<Connection>, SourceProblem),
    Unusable(SourceProblem),
}

impl Fitness {
    /// The best sorts first.
    fn rank(&self) -> u8 {
        match self {
            Self::Ready(_) => 0,
            Self::Unready(_) => 1,
            Self::Doubtful(..) => 2,
            Self::Unusable(_) => 3,
        }
    }

    fn connection(&self) -> Option<&Arc<Connection>> {
        match self {
            Self::Ready(connection) | Self::Unready(connection) | Self::Doubtful(connection, _) => {
                Some(connection)
            }
            Self::Unusable(_) => None,
        }
    }

    /// The API server that is used in place of the endpoint.
    fn direct_address(&self) -> Option<Address> {
        self.connection()?.address.as_deref().map(Address::from)
    }

    fn state(&self) -> LinkState {
        match self {
            Self::Ready(connection) | Self::Unready(connection) => {
                LinkState::Up(connection.clone())
            }
            Self::Doubtful(connection, problem) => {
                LinkState::Doubtful(connection.clone(), problem.clone())
            }
            Self::Unusable(problem) => LinkState::Down(problem.clone()),
        }
    }

    async fn closed(&self) {
        match self.connection() {
            Some(connection) => connection.closed().await,
            None => std::future::pending().await,
        }
    }
}

/// Keeps `link` connected. `is_first` marks the control plane's link, which speaks for all of them on screen.
pub async fn maintain(shared: Arc<Shared>, link: Arc<Link>, is_first: bool) {
    let mut servers = shared.servers.subscribe();
    let mut logins = shared.credentials.changes();
    let mut backoff = Backoff::new(Duration::from_millis(300), CHECK_INTERVAL);
    let mut announced = None;
    let mut finder = Finder {
        shared: &shared,
        starting_since: None,
    };
    let mut health = finder.search().await;
    loop {
        finder.note(&health);
        if is_first && announced != health.direct_address() {
            announced = health.direct_address();
            shared
                .emit(Observation::FailedOver(announced.clone()))
                .await;
        }
        link.publish(health.state());

        let pause = if matches!(health, Fitness::Ready(_)) {
            backoff.reset();
            jitter(CHECK_INTERVAL)
        } else {
            backoff.next()
        };
        let mut new_login = logins.clone();
        let is_woken = tokio::select! {
            () = sleep(pause) => false,
            () = health.closed() => true,
            () = link.check_now.notified() => true,
            _ = servers.changed() => true,
            _ = new_login.changed() => true,
        };
        if is_woken {
            // One cause wakes every link and every watch. The pause makes that one check.
            sleep(jitter(Duration::from_millis(200))).await;
        }

        if let Some(connection) = health.connection() {
            health = finder.check(connection.clone()).await;
            match &health {
                Fitness::Doubtful(..) => link.publish(health.state()),
                Fitness::Unusable(_) => link.publish(LinkState::Connecting),
                Fitness::Ready(_) | Fitness::Unready(_) => {}
            }
        }
        let endpoint_is_back = health.direct_address().is_some()
            && servers.borrow().endpoint == Some(ServerState::Ready);
        let has_new_login = logins.has_changed().unwrap_or(false);
        if !matches!(health, Fitness::Ready(_)) || endpoint_is_back || has_new_login {
            logins.mark_unchanged();
            let found = finder.search().await;
            if matches!(found, Fitness::Ready(_)) || matches!(health, Fitness::Unusable(_)) {
                health = found;
            }
        }
    }
}

/// Finds a connection that can be trusted.
struct Finder<'a> {
    shared: &'a Shared,
    /// Since when only starting servers have answered.
    starting_since: Option<Instant>,
}

impl Finder<'_> {
    fn note(&mut self, health: &Fitness) {
        match health {
            Fitness::Unusable(SourceProblem::ServerStarting) => {
                self.starting_since.get_or_insert_with(Instant::now);
            }
            Fitness::Ready(_) => self.starting_since = None,
            _ => {}
        }
    }

    async fn check(&self, connection: Arc<Connection>) -> Fitness {
        let outcome = match ask_health(&connection).await {
            Ok(outcome) => outcome,
            Err(failure) => return Fitness::Unusable(SourceProblem::Connection(failure)),
        };
        if outcome == Outcome::Status(401) {
            self.shared.credentials.note_rejected();
            return Fitness::Unusable(SourceProblem::CredentialsRejected);
        }
        self.shared.set_credentials_problem(None).await;
        if self.is_too_early(&outcome, &connection) {
            return Fitness::Unusable(SourceProblem::ServerStarting);
        }
        match outcome {
            Outcome::Answered(checks) if checks.etcd_fails() => {
                Fitness::Doubtful(connection, SourceProblem::EtcdUnreachable)
            }
            Outcome::Answered(checks) if !checks.failed.is_empty() => Fitness::Unready(connection),
            Outcome::Status(code @ 500..) => Fitness::Unusable(SourceProblem::Status {
                code,
                message: "/readyz gives no health report".to_owned(),
            }),
            // A proxy or narrow rights may keep /readyz from us; that says nothing against the server.
            _ => Fitness::Ready(connection),
        }
    }

    /// OpenShift takes any request but a health check to a starting server as a sign of a broken balancer, and raises
    /// a `NonReadyRequests` event. There is one for each start, so ours would also hide a real client's.
    fn is_too_early(&self, outcome: &Outcome, connection: &Connection) -> bool {
        let is_direct = connection.address.is_some();
        let is_starting = match outcome {
            Outcome::Answered(checks) => {
                checks.is_starting() && (is_direct || checks.is_openshift())
            }
            // Until RBAC has loaded, a server forbids even /readyz.
            Outcome::Status(403) => is_direct,
            _ => false,
        };
        is_starting
            && self
                .starting_since
                .is_none_or(|since| since.elapsed() < STARTUP_TIME)
    }

    /// Tries the ways in side by side, each a little after the last, and takes the first that is ready.
    async fn search(&self) -> Fitness {
        let may_go_direct = self.shared.credentials.current().peer.verifies();
        let targets = targets(&self.shared.servers.borrow(), may_go_direct);
        let deadline = Instant::now() + SEARCH_TIME;
        let mut tries = FuturesUnordered::new();
        for (turn, target) in (0..).zip(targets) {
            tries.push(async move {
                if turn > 0 {
                    sleep(STAGGER * turn).await;
                }
                (turn, self.try_target(target, deadline).await)
            });
        }
        let mut lesser = Vec::new();
        while let Ok(Some((turn, health))) = timeout(health::TIMEOUT, tries.next()).await {
            if matches!(health, Fitness::Ready(_)) {
                return health;
            }
            lesser.push((turn, health));
        }
        match lesser
            .into_iter()
            .min_by_key(|(turn, health)| (health.rank(), *turn))
        {
            Some((_, best)) => best,
            None => Fitness::Unusable(SourceProblem::SlowHealthCheck),
        }
    }

    async fn try_target(&self, target: ProbeTarget, deadline: Instant) -> Fitness {
        let trail = &mut Trail::default();
        let connection = match self.shared.connect(target.address(), true, trail).await {
            Ok(connection) => connection,
            Err(failure) => return Fitness::Unusable(SourceProblem::Connection(failure)),
        };
        let deadline = deadline.max(Instant::now() + STAGGER * 2);
        match timeout_at(deadline, self.check(connection.clone())).await {
            Ok(health) => health,
            Err(_) => Fitness::Doubtful(connection, SourceProblem::SlowHealthCheck),
        }
    }
}

async fn ask_health(connection: &Connection) -> Result<Outcome, Failure> {
    let mut answer = health::ask(connection, Question::Readyz).await?;
    if answer.lacks_etcd() {
        answer.take_etcd_from(health::ask(connection, Question::Livez).await?);
    }
    Ok(answer.outcome)
}

/// The ways in, in the order in which they are tried.
fn targets(servers: &ServerStates, may_go_direct: bool) -> Vec<ProbeTarget> {
    let mut targets = vec![ProbeTarget::Endpoint];
    // A second connection to a balancer usually lands on another server.
    if !servers.endpoint.is_some_and(ServerState::is_fault) {
        targets.push(ProbeTarget::Endpoint);
    }
    if may_go_direct {
        let mut backends: Vec<_> = servers
            .backends
            .iter()
            .filter(|(_, state)| {
                matches!(
                    state,
                    ServerState::Ready | ServerState::Unknown | ServerState::Unready
                )
            })
            .collect();
        fastrand::shuffle(&mut backends);
        backends.sort_by_key(|(_, state)| **state != ServerState::Ready);
        for (address, _) in backends.into_iter().take(MAX_DIRECT_TRIES) {
            targets.push(ProbeTarget::Backend(address.clone()));
        }
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn servers(endpoint: ServerState) -> ServerStates {
        let backends = [
            ("a:1", ServerState::Unready),
            ("b:1", ServerState::ShuttingDown),
            ("c:1", ServerState::Ready),
            ("d:1", ServerState::Hung),
        ];
        ServerStates {
            endpoint: Some(endpoint),
            backends: backends
                .map(|(address, state)| (address.into(), state))
                .into(),
        }
    }

    #[test]
    fn the_endpoint_is_tried_first_and_then_the_ready_servers() {
        let direct = |address: &str| ProbeTarget::Backend(address.into());
        assert_eq!(
            targets(&servers(ServerState::Unreachable), true),
            [ProbeTarget::Endpoint, direct("c:1"), direct("a:1")]
        );
    }

    #[test]
    fn a_server_that_cannot_be_verified_is_not_dialled() {
        assert_eq!(
            targets(&servers(ServerState::Ready), false),
            [ProbeTarget::Endpoint, ProbeTarget::Endpoint]
        );
    }
}
