//! A link is a lasting connection for lists and watches, which moves to whichever API server can reach etcd.
//!
//! A server without etcd keeps a watch open and silent, so a connection is trusted only while the etcd check, asked
//! over that same connection, does not fail.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use strum::{EnumDiscriminants, EnumIs, IntoDiscriminant};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    ServerStates, Shared,
    backoff::{Backoff, jitter},
    client::{Connection, Error},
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

/// What a health check says of a connection. The best comes first.
#[derive(Clone, PartialEq, EnumIs, EnumDiscriminants, Default)]
#[strum_discriminants(derive(PartialOrd, Ord))]
pub enum LinkState {
    Up(Arc<Connection>),
    /// Its data is current, but another server is better: it is shutting down, say.
    Unready(Arc<Connection>),
    /// Connected to a server that may answer from a cache of any age.
    Doubtful(Arc<Connection>, SourceProblem),
    Down(SourceProblem),
    #[default]
    Connecting,
}

#[derive(Default)]
pub struct Link {
    state: watch::Sender<LinkState>,
    check_now: Notify,
}

impl Link {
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
                LinkState::Up(connection) | LinkState::Unready(connection) => {
                    return Ok(connection);
                }
                LinkState::Doubtful(_, problem) | LinkState::Down(problem) => {
                    return Err(Error::NoLink(problem));
                }
                // It fails only if the sender is gone, and `self` holds the sender.
                LinkState::Connecting => _ = states.changed().await,
            }
        }
    }

    /// Watches start over whenever the state is sent, so the same state is not sent twice. To them, unready is up.
    fn publish(&self, state: &LinkState) {
        let state = match state.clone() {
            LinkState::Unready(connection) => LinkState::Up(connection),
            other => other,
        };
        super::send_if_new(&self.state, state);
    }
}

impl LinkState {
    fn connection(&self) -> Option<&Arc<Connection>> {
        match self {
            Self::Up(open) | Self::Unready(open) | Self::Doubtful(open, _) => Some(open),
            Self::Down(_) | Self::Connecting => None,
        }
    }

    /// The API server that is used in place of the endpoint.
    fn direct_address(&self) -> Option<Address> {
        self.connection()?.address.as_deref().map(Address::from)
    }

    async fn closed(&self) {
        match self.connection() {
            Some(connection) => connection.closed().await,
            None => std::future::pending().await,
        }
    }
}

/// Keeps `link` connected. The control plane's link speaks for all of them on screen.
pub async fn maintain(shared: Arc<Shared>, link: Arc<Link>) {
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
        if Arc::ptr_eq(&link, &shared.link) && announced != health.direct_address() {
            announced = health.direct_address();
            let moved = Observation::FailedOver(announced.clone());
            shared.emit(moved).await;
        }
        link.publish(&health);

        let pause = if health.is_up() {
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
                LinkState::Doubtful(..) => link.publish(&health),
                LinkState::Down(_) => link.publish(&LinkState::Connecting),
                _ => {}
            }
        }
        let endpoint_is_back = health.direct_address().is_some()
            && servers.borrow().endpoint == Some(ServerState::Ready);
        let has_new_login = logins.has_changed().unwrap_or(false);
        if !health.is_up() || endpoint_is_back || has_new_login {
            logins.mark_unchanged();
            let found = finder.search().await;
            if found.is_up() || health.is_down() {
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
    fn note(&mut self, health: &LinkState) {
        match health {
            LinkState::Down(SourceProblem::ServerStarting) => {
                self.starting_since.get_or_insert_with(Instant::now);
            }
            LinkState::Up(_) => self.starting_since = None,
            _ => {}
        }
    }

    async fn check(&self, connection: Arc<Connection>) -> LinkState {
        let outcome = match ask_health(&connection).await {
            Ok(outcome) => outcome,
            Err(failure) => return LinkState::Down(SourceProblem::Connection(failure)),
        };
        if outcome == Outcome::Status(401) {
            self.shared.credentials.note_rejected();
            return LinkState::Down(SourceProblem::CredentialsRejected);
        }
        self.shared.set_credentials_problem(None).await;
        if self.is_too_early(&outcome, &connection) {
            return LinkState::Down(SourceProblem::ServerStarting);
        }
        match outcome {
            Outcome::Answered(checks) if checks.etcd_fails() => {
                LinkState::Doubtful(connection, SourceProblem::EtcdUnreachable)
            }
            Outcome::Answered(checks) if !checks.failed.is_empty() => {
                LinkState::Unready(connection)
            }
            Outcome::Status(code @ 500..) => LinkState::Down(SourceProblem::Status {
                code,
                message: "/readyz gives no health report".to_owned(),
            }),
            // A proxy or narrow rights may keep /readyz from us; that says nothing against the server.
            _ => LinkState::Up(connection),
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
        let waited = self.starting_since.map(|since| since.elapsed());
        is_starting && waited.is_none_or(|waited| waited < STARTUP_TIME)
    }

    /// Tries the ways in side by side, each a little after the last, and takes the first that is ready.
    async fn search(&self) -> LinkState {
        let may_go_direct = self.shared.access().peer.verifies();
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
            if health.is_up() {
                return health;
            }
            lesser.push((turn, health));
        }
        lesser.sort_by_key(|(turn, health)| (health.discriminant(), *turn));
        match lesser.into_iter().next() {
            Some((_, best)) => best,
            None => LinkState::Down(SourceProblem::SlowHealthCheck),
        }
    }

    async fn try_target(&self, target: ProbeTarget, deadline: Instant) -> LinkState {
        let connection = match self.shared.connect(&target).await {
            Ok(connection) => connection,
            Err(failure) => return LinkState::Down(SourceProblem::Connection(failure)),
        };
        let deadline = deadline.max(Instant::now() + STAGGER * 2);
        match timeout_at(deadline, self.check(connection.clone())).await {
            Ok(health) => health,
            Err(_) => LinkState::Doubtful(connection, SourceProblem::SlowHealthCheck),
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
        let usable = [
            ServerState::Ready,
            ServerState::Unknown,
            ServerState::Unready,
        ];
        let mut backends = Vec::from_iter(&servers.backends);
        backends.retain(|(_, state)| usable.contains(state));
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
