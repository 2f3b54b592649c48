//! The one place that sends requests. It takes only a `Read`, and every response has a deadline.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Empty};
use hyper::{
    body::Incoming,
    client::conn::{http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::core::Status;
use serde_json::json;
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, timeout_at},
};

use super::{
    dial::{Dialled, Peer, Trail, other, timed_out, within},
    gzip::Gunzip,
    protobuf,
    proxy::Proxy,
    request::Read,
};
use crate::{
    model::{
        Observation,
        probe::{Failure, FailureKind, Layer},
        sync_state::{SourceId, SourceProblem, SyncState},
    },
    source::quote,
};

const PING_INTERVAL: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(3);
const FAR: Duration = Duration::from_millis(15);
/// How much a server may send before we have read it. A long way needs more, and a short one would only fill memory.
const FAR_WINDOW: u32 = 2 << 20;
const NEAR_WINDOW: u32 = 512 << 10;
/// Four times the default. Each frame costs both sides a write and a wake-up.
const MAX_FRAME: u32 = 64 << 10;
const MAX_SMALL_BODY: usize = 1 << 20;
const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("kubevitals/", env!("CARGO_PKG_VERSION")));

#[derive(Debug, thiserror::Error)]
#[error("{}", self.problem())]
pub enum Error {
    Transport(#[from] Failure),
    /// The server's answer, in a response or in a watch event.
    Status(Box<Status>),
    Malformed(String),
    /// A list that was given up, and why.
    Endless(String),
    /// There is no connection to ask on.
    NoLink(SourceProblem),
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status(status) => Some(status.code),
            _ => None,
        }
    }

    pub fn malformed(what: impl std::fmt::Display) -> Self {
        Self::Malformed(what.to_string())
    }

    /// The state that a failed single read leaves its source in.
    pub fn observation(&self, id: SourceId, right: &str) -> Observation {
        let lack = SourceProblem::MissingRight(right.to_owned());
        let (state, problem) = match self.code() {
            Some(403) => (SyncState::Forbidden, Some(lack)),
            Some(404) => (SyncState::NotServed, None),
            _ => (SyncState::Stale, Some(self.problem())),
        };
        tracing::info!(source = %id, ?problem, "{}", state.word());
        Observation::source(id, state, problem)
    }

    /// Of a `Status`, only the code and the message are kept.
    pub fn problem(&self) -> SourceProblem {
        match self {
            Self::Transport(failure) => SourceProblem::Connection(failure.clone()),
            Self::Status(status) => SourceProblem::Status {
                code: status.code,
                message: quote(&status.message, 300),
            },
            Self::Malformed(why) | Self::Endless(why) => SourceProblem::Other(why.clone()),
            Self::NoLink(problem) => problem.clone(),
        }
    }
}

pub struct Connection {
    peer: Peer,
    /// Set when it goes to one API server rather than to the endpoint.
    pub address: Option<String>,
    /// The headers that say who we are. Without them it is anonymous, and shows no client certificate either.
    identity: Option<HeaderMap>,
    /// Compressing a list costs the server more than sending it, unless the way is long.
    pub is_far: bool,
    transport: Transport,
}

enum Transport {
    Multiplexed {
        sender: http2::SendRequest<Empty<Bytes>>,
        is_open: watch::Receiver<()>,
    },
    /// HTTP/1.1, for middleboxes: one connection for each request, starting with the one that is already open.
    Single(Mutex<Option<Dialled>>),
}

/// A connection is equal only to itself.
impl PartialEq for Connection {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Connection {
    pub async fn open(
        peer: &Peer,
        address: Option<&str>,
        identity: Option<HeaderMap>,
        trail: &mut Trail,
    ) -> Result<Arc<Self>, Failure> {
        let identifies = identity.is_some();
        if identifies && address.is_some() && !peer.verifies() {
            let why = "credentials are not sent to an address that cannot be verified";
            return Err(other(Layer::Tls, why));
        }
        let dialled = peer.dial(address, identifies, trail).await?;
        let is_far = trail.round_trip.is_none_or(|round_trip| round_trip >= FAR);
        let transport = if dialled.speaks_http2 {
            multiplex(dialled, if is_far { FAR_WINDOW } else { NEAR_WINDOW }).await?
        } else {
            Transport::Single(Mutex::new(Some(dialled)))
        };
        Ok(Arc::new(Self {
            peer: peer.clone(),
            address: address.map(str::to_owned),
            identity,
            is_far,
            transport,
        }))
    }

    /// Whether pings would reveal its death.
    pub fn is_pinged(&self) -> bool {
        matches!(self.transport, Transport::Multiplexed { .. })
    }

    pub async fn closed(&self) {
        match &self.transport {
            Transport::Multiplexed { is_open, .. } => drop(is_open.clone().changed().await),
            Transport::Single(_) => std::future::pending().await,
        }
    }

    /// The response, whatever its status. All of it must arrive within `limit`.
    pub async fn ask(&self, read: &Read, limit: Duration) -> Result<Response, Failure> {
        let deadline = Instant::now() + limit;
        // Boxed, or each of hundreds of watches would keep room for a TLS handshake.
        let response = within(limit, Layer::Http, Box::pin(self.send(read))).await?;
        let (head, body) = response.into_parts();
        let encoding = head.headers.get(header::CONTENT_ENCODING);
        let is_gzip = encoding.is_some_and(|encoding| encoding == "gzip");
        let gunzip = is_gzip.then(|| Box::new(Gunzip::new()));
        Ok(Response {
            status: head.status,
            headers: head.headers,
            body,
            gunzip,
            deadline,
            limit,
        })
    }

    /// The response, if it is a success.
    pub async fn get(&self, read: &Read, limit: Duration) -> Result<Response, Error> {
        let mut response = self.ask(read, limit).await?;
        if response.status.is_success() {
            return Ok(response);
        }
        // A proxy's answer has no `Status` in its body.
        let body = response.bytes(MAX_SMALL_BODY).await.unwrap_or_default();
        let status = match protobuf::status(&body) {
            Some(json) => serde_json::from_value(json),
            None => serde_json::from_slice(&body),
        };
        let mut status: Status = status.unwrap_or_default();
        status.code = response.status.as_u16();
        if let Some(seconds) = response.retry_after() {
            match &mut status.details {
                Some(details) => details.retry_after_seconds = seconds,
                none => *none = serde_json::from_value(json!({"retryAfterSeconds": seconds})).ok(),
            }
        }
        Err(Error::Status(status.boxed()))
    }

    async fn send(&self, read: &Read) -> Result<http::Response<Incoming>, Failure> {
        let proxy = self.peer.forwarding_proxy();
        // HTTP/2 and proxies take the whole URL, and HTTP/1.1 servers only its path.
        let base = if self.is_pinged() || proxy.is_some() {
            self.peer.url()
        } else {
            self.peer.base_path.clone()
        };
        let request = read.request(&base).map_err(|why| other(Layer::Http, why))?;
        let mut request = request.map(|()| Empty::new());
        let headers = request.headers_mut();
        headers.insert(header::USER_AGENT, USER_AGENT);
        headers.extend(self.identity.clone().unwrap_or_default());
        if let Some(authorization) = proxy.and_then(Proxy::authorization) {
            headers.insert(header::PROXY_AUTHORIZATION, authorization);
        }
        let response = match &self.transport {
            Transport::Multiplexed { sender, .. } => sender.clone().send_request(request).await,
            Transport::Single(spare) => {
                let spare = spare.lock().await.take();
                let (address, identifies) = (self.address.as_deref(), self.identity.is_some());
                let trail = &mut Trail::default();
                let dialled = match spare {
                    Some(dialled) => dialled,
                    None => self.peer.dial(address, identifies, trail).await?,
                };
                let handshake = http1::handshake(TokioIo::new(dialled.stream));
                let (mut sender, connection) = handshake.await.map_err(broken)?;
                tokio::spawn(connection);
                if let Ok(host) = HeaderValue::from_str(self.peer.authority.as_str()) {
                    headers.insert(header::HOST, host);
                }
                sender.send_request(request).await
            }
        };
        response.map_err(broken)
    }
}

async fn multiplex(dialled: Dialled, window: u32) -> Result<Transport, Failure> {
    let (sender, connection) = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(window / 2)
        .initial_connection_window_size(window)
        .max_frame_size(MAX_FRAME)
        .handshake(TokioIo::new(dialled.stream))
        .await
        .map_err(broken)?;
    let (alive, is_open) = watch::channel(());
    tokio::spawn(async move {
        let _ = connection.await;
        drop(alive);
    });
    Ok(Transport::Multiplexed { sender, is_open })
}

fn broken(error: hyper::Error) -> Failure {
    // hyper's own words are only "http2 error".
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    if error.is_timeout() {
        return Failure::new(Layer::Http, FailureKind::TimedOut, cause);
    }
    Failure::new(Layer::Http, FailureKind::Closed, cause)
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    gunzip: Option<Box<Gunzip>>,
    deadline: Instant,
    limit: Duration,
}

impl Response {
    pub fn is_protobuf(&self) -> bool {
        let media_type = self.headers.get(header::CONTENT_TYPE);
        media_type.is_some_and(|media_type| media_type == protobuf::MEDIA_TYPE)
    }

    fn retry_after(&self) -> Option<u32> {
        let seconds = self.headers.get(header::RETRY_AFTER)?;
        seconds.to_str().ok()?.parse().ok()
    }

    /// Gives the body longer than the headers had, and frees those.
    pub fn lasting(self, limit: Duration) -> Self {
        Self {
            headers: HeaderMap::new(),
            deadline: Instant::now() + limit,
            limit,
            ..self
        }
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let garbled = |error| other(Layer::Http, error);
        loop {
            if let Some(gunzip) = &mut self.gunzip
                && let Some(piece) = gunzip.piece().map_err(garbled)?
            {
                return Ok(Some(piece));
            }
            match (self.frame().await?, self.gunzip.take()) {
                (plain, None) => return Ok(plain),
                (Some(compressed), Some(gunzip)) => self.gunzip.insert(gunzip).push(compressed),
                (None, Some(gunzip)) => return gunzip.finish().map(Some).map_err(garbled),
            }
        }
    }

    async fn frame(&mut self) -> Result<Option<Bytes>, Failure> {
        while let Some(frame) = timeout_at(self.deadline, self.body.frame())
            .await
            .map_err(|_| timed_out(Layer::Http, self.limit))?
        {
            if let Ok(data) = frame.map_err(broken)?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    /// At most the first `most` bytes.
    pub async fn bytes(&mut self, most: usize) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while body.len() < most
            && let Some(chunk) = self.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    pub async fn text(&mut self) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.bytes(MAX_SMALL_BODY).await?).into_owned())
    }

    pub async fn json(&mut self) -> Result<serde_json::Value, Error> {
        serde_json::from_slice(&self.bytes(16 * MAX_SMALL_BODY).await?)
            .map_err(|_| Error::malformed("the answer is not JSON"))
    }

    /// Hands over each line as it arrives, cut at `longest` bytes. Stops after `most` bytes, and says how many came.
    pub async fn each_line(
        &mut self,
        longest: usize,
        most: usize,
        mut take: impl FnMut(&[u8]),
    ) -> Result<usize, Failure> {
        let mut lines = super::items::JsonLines::new(longest);
        let mut count = 0;
        while count < most
            && let Some(chunk) = self.chunk().await?
        {
            count += chunk.len();
            lines.push(&chunk, &mut take);
        }
        lines.push(b"\n", take);
        Ok(count)
    }
}
