//! Opens a connection layer by layer, so that a failure says which layer it was.

use std::{
    io::{self, ErrorKind},
    net::SocketAddr,
    time::Duration,
};

use futures_util::{TryFutureExt, future::select_ok};
use http::{Uri, uri::Authority};
use itertools::Itertools;
use rustls::pki_types::ServerName;
use tokio::{
    net::{TcpStream, lookup_host},
    time::{Instant, sleep, timeout},
};
use tokio_rustls::TlsConnector;

use super::{
    proxy::{Protocol, Proxies, Proxy},
    tls::{Handshake, TlsTrust},
    tunnel::{self, Stream},
};
use crate::model::{
    certificate::Certificate,
    probe::{Failure, FailureKind, Layer},
};

const LAYER_TIMEOUT: Duration = Duration::from_secs(2);
/// A resolver may take seconds to move on from a dead name server, and a proxy has its own dialling to do.
const SLOW_LAYER_TIMEOUT: Duration = Duration::from_secs(6);
/// How long one of a name's addresses has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
/// As many as get their turn within `LAYER_TIMEOUT`.
const MAX_ADDRESSES: usize = 6;

/// A server, and how to reach and recognise it.
#[derive(Clone)]
pub struct Peer {
    pub authority: Authority,
    /// What comes before every path, as `/k8s/clusters/c-1` does behind Rancher.
    pub base_path: String,
    /// `None` for plain HTTP.
    pub trust: Option<TlsTrust>,
    pub proxies: Proxies,
}

/// What was learned on the way, whether or not the connection came about.
#[derive(Default)]
pub struct Trail {
    /// The IP addresses that the name resolved to.
    pub resolved: Vec<String>,
    pub certificate: Option<Certificate>,
    /// Of the TCP handshake. Not known behind a proxy.
    pub round_trip: Option<Duration>,
}

pub struct Dialled {
    pub stream: Box<dyn Stream>,
    pub speaks_http2: bool,
}

impl Peer {
    pub fn new(url: &Uri, trust: Option<TlsTrust>, proxies: Proxies) -> Result<Self, String> {
        let authority = url.authority().cloned();
        let authority = authority.ok_or("its server is no URL of the form https://HOST:PORT")?;
        // The URL is shown in reports and kept in recordings.
        if authority.as_str().contains('@') {
            let why = "its server's URL holds a login, which belongs in the kubeconfig's user";
            return Err(why.to_owned());
        }
        let base_path = url.path().trim_end_matches('/').to_owned();
        Ok(Self {
            authority,
            base_path,
            trust,
            proxies,
        })
    }

    pub fn url(&self) -> String {
        let scheme = self.trust.as_ref().map_or("http", |_| "https");
        format!("{scheme}://{}{}", self.authority, self.base_path)
    }

    /// Whether a server at another address can prove that it is this one.
    pub fn verifies(&self) -> bool {
        self.trust.as_ref().is_some_and(TlsTrust::verifies)
    }

    /// Whether the API servers can be dialled under this peer's name. Plain HTTP or a base path shows that it is a
    /// gateway which ends TLS itself, and the servers behind it then hold certificates for other names.
    pub fn allows_direct_probes(&self) -> bool {
        self.trust.is_some() && self.base_path.is_empty()
    }

    /// Whether a port accepts or refuses at once. `None` if it does neither, or lies behind a proxy.
    pub async fn listens(&self, address: &str) -> Option<bool> {
        let target: Authority = address.parse().ok()?;
        if self.proxy_for(&target).is_some() {
            return None;
        }
        match timeout(HEAD_START, connect(address, &mut Trail::default())).await {
            Ok(Ok(_)) => Some(true),
            Ok(Err(failure)) if failure.fault == FailureKind::Refused => Some(false),
            _ => None,
        }
    }

    /// The HTTP proxy that takes this peer's requests as they are. Only plain HTTP goes that way; TLS is tunnelled.
    pub fn forwarding_proxy(&self) -> Option<&Proxy> {
        let proxy = self.proxy_for(&self.authority)?;
        (self.trust.is_none() && proxy.protocol != Protocol::Socks5).then_some(proxy)
    }

    /// Dials `address`, or else the peer's own. Either way, it must hold a certificate for the peer's name.
    /// Our client certificate is shown only if `identify` is set.
    pub async fn dial(
        &self,
        address: Option<&str>,
        identify: bool,
        trail: &mut Trail,
    ) -> Result<Dialled, Failure> {
        let target = match address {
            Some(address) => address.parse().map_err(|error| other(Layer::Dns, error))?,
            None => self.authority.clone(),
        };
        let address = format!("{}:{}", target.host(), self.port_of(&target));
        let stream = match self.proxy_for(&target) {
            Some(proxy) => self.through(proxy, &address).await?,
            None => connect(&address, trail).await?,
        };
        let Some(trust) = &self.trust else {
            return Ok(Dialled {
                stream,
                speaks_http2: false,
            });
        };
        let handshake = Handshake::Server { identify };
        secure(stream, trust, self.authority.host(), handshake, trail).await
    }

    fn port_of(&self, target: &Authority) -> u16 {
        let usual = if self.trust.is_some() { 443 } else { 80 };
        target.port_u16().unwrap_or(usual)
    }

    fn proxy_for(&self, target: &Authority) -> Option<&Proxy> {
        self.proxies
            .for_target(target.host(), self.port_of(target), self.trust.is_some())
    }

    /// Whatever goes wrong here is a failure of the proxy, even its certificate, and says nothing of the server.
    async fn through(&self, proxy: &Proxy, target: &str) -> Result<Box<dyn Stream>, Failure> {
        let address = format!("{}:{}", proxy.host, proxy.port);
        let failed = |detail: String| other(Layer::Proxy, format!("{address}: {detail}"));
        let open = async {
            let trail = &mut Trail::default();
            let tcp = connect(&address, trail).await;
            let mut stream = tcp.map_err(|failure| failed(failure.detail))?;
            if proxy.protocol == Protocol::Https {
                // kubectl uses the cluster's TLS settings for the proxy too.
                let trust = match &self.trust {
                    Some(trust) => trust.clone(),
                    None => TlsTrust::system(Vec::new()).map_err(failed)?,
                };
                let secured = secure(stream, &trust, &proxy.host, Handshake::Proxy, trail).await;
                stream = secured.map_err(|failure| failed(failure.detail))?.stream;
            }
            if self.forwarding_proxy().is_some() {
                return Ok(stream);
            }
            let tunnel = tunnel::open(stream, proxy, target).await;
            tunnel.map_err(|error| failed(error.to_string()))
        };
        within(SLOW_LAYER_TIMEOUT, Layer::Proxy, open).await
    }
}

async fn connect(address: &str, trail: &mut Trail) -> Result<Box<dyn Stream>, Failure> {
    let addresses = within(SLOW_LAYER_TIMEOUT, Layer::Dns, resolve(address)).await?;
    let resolved = addresses.iter().map(|address| address.ip().to_string());
    trail.resolved = resolved.sorted().collect();

    let failed = |error| io_failure(Layer::Tcp, &error);
    let attempts = (0..).zip(addresses).map(|(turn, address)| {
        Box::pin(async move {
            if turn > 0 {
                sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(address).await.map_err(failed)
        })
    });
    let started = Instant::now();
    let (stream, _) = within(LAYER_TIMEOUT, Layer::Tcp, select_ok(attempts)).await?;
    trail.round_trip = Some(started.elapsed());
    stream.set_nodelay(true).map_err(failed)?;
    Ok(Box::new(stream))
}

/// At least one address.
async fn resolve(address: &str) -> Result<Vec<SocketAddr>, Failure> {
    let found = lookup_host(address).await;
    let found = found.map_err(|error| other(Layer::Dns, error))?;
    let addresses: Vec<SocketAddr> = found.take(MAX_ADDRESSES).collect();
    if addresses.is_empty() {
        return Err(other(Layer::Dns, "no address"));
    }
    Ok(addresses)
}

async fn secure(
    stream: Box<dyn Stream>,
    trust: &TlsTrust,
    host: &str,
    handshake: Handshake,
    trail: &mut Trail,
) -> Result<Dialled, Failure> {
    let name = trust.server_name.as_deref().unwrap_or(host);
    let name = ServerName::try_from(name.trim_matches(['[', ']']).to_owned());
    let name = name.map_err(|error| other(Layer::Tls, error))?;
    let config = trust.client_config(handshake);
    let (config, verifier) = config.map_err(|error| other(Layer::Tls, error))?;

    let connecting = TlsConnector::from(config).connect(name, stream);
    let connecting = connecting.map_err(|error| io_failure(Layer::Tls, &error));
    let outcome = within(LAYER_TIMEOUT, Layer::Tls, connecting).await;
    if let Some((certificate, failure)) = verifier.presented.get().cloned() {
        trail.certificate = certificate;
        if let Some(failure) = failure {
            return Err(failure);
        }
    }
    let stream = outcome?;
    Ok(Dialled {
        speaks_http2: stream.get_ref().1.alpn_protocol() == Some(b"h2"),
        stream: Box::new(stream),
    })
}

pub async fn within<T>(
    limit: Duration,
    layer: Layer,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let outcome = timeout(limit, work).await;
    outcome.map_err(|_| timed_out(layer, limit))?
}

pub fn timed_out(layer: Layer, limit: Duration) -> Failure {
    let detail = format!("no answer in {} s", limit.as_secs());
    Failure::new(layer, FailureKind::TimedOut, detail)
}

pub fn other(layer: Layer, detail: impl std::fmt::Display) -> Failure {
    Failure::new(layer, FailureKind::Other, detail)
}

fn io_failure(layer: Layer, error: &io::Error) -> Failure {
    let (kind, detail) = match error.kind() {
        ErrorKind::ConnectionRefused => (FailureKind::Refused, "connection refused"),
        ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => {
            (FailureKind::NoRoute, "no route to host")
        }
        ErrorKind::TimedOut => (FailureKind::TimedOut, "timed out"),
        ErrorKind::ConnectionReset
        | ErrorKind::ConnectionAborted
        | ErrorKind::UnexpectedEof
        | ErrorKind::BrokenPipe => (FailureKind::Closed, "connection closed"),
        _ => return other(layer, error),
    };
    Failure::new(layer, kind, detail)
}
