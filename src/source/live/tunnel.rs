//! Has a proxy connect us to a target.

use std::error::Error;

use bytes::Bytes;
use http::{
    Request,
    header::{HOST, PROXY_AUTHORIZATION},
};
use http_body_util::Empty;
use hyper::{client::conn::http1, upgrade};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_socks::tcp::Socks5Stream;

use super::proxy::{Protocol, Proxy};

/// A connection, whatever layers it is made of.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

type Opened = Result<Box<dyn Stream>, Box<dyn Error + Send + Sync>>;

/// `stream` leads to the proxy, and what comes back leads to `target`, which is `HOST:PORT`. The proxy resolves it.
pub async fn open(stream: Box<dyn Stream>, proxy: &Proxy, target: &str) -> Opened {
    match proxy.protocol {
        Protocol::Http | Protocol::Https => http_connect(stream, proxy, target).await,
        Protocol::Socks5 => socks5(stream, proxy, target).await,
    }
}

async fn http_connect(stream: Box<dyn Stream>, proxy: &Proxy, target: &str) -> Opened {
    let mut request = Request::connect(target).header(HOST, target);
    if let Some(authorization) = proxy.authorization() {
        request = request.header(PROXY_AUTHORIZATION, authorization);
    }
    let (mut sender, connection) = http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(stream))
        .await?;
    tokio::spawn(connection.with_upgrades());
    let request = request.body(Empty::<Bytes>::new())?;
    let response = sender.send_request(request).await?;
    if !response.status().is_success() {
        return Err(format!("it answers {}", response.status()).into());
    }
    Ok(Box::new(TokioIo::new(upgrade::on(response).await?)))
}

async fn socks5(stream: Box<dyn Stream>, proxy: &Proxy, target: &str) -> Opened {
    let tunnel = match &proxy.login {
        Some((name, password)) => {
            Socks5Stream::connect_with_password_and_socket(stream, target, name, password).await?
        }
        None => Socks5Stream::connect_with_socket(stream, target).await?,
    };
    Ok(tunnel.into_inner())
}
