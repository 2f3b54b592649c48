//! Which proxy, if any, stands between us and a target. The rules are Go's, and so kubectl's.

use std::{env, net::IpAddr, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Uri, uri::Authority};
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http,
    Https,
    Socks5,
}

pub struct Proxy {
    pub protocol: Protocol,
    /// An IPv6 address is in brackets.
    pub host: String,
    pub port: u16,
    /// The user's name and password.
    pub login: Option<(String, String)>,
}

#[derive(Clone, Default)]
pub struct Proxies {
    /// The kubeconfig's `proxy-url`, which is for every target.
    stated: Option<Arc<Proxy>>,
    for_https: Option<Arc<Proxy>>,
    for_http: Option<Arc<Proxy>>,
    no_proxy: Arc<[Exemption]>,
}

/// One entry of `NO_PROXY`. Without a port, it is for every port.
enum Exemption {
    All,
    Network(IpNet, Option<u16>),
    /// `example.com`: that name, and all below it.
    Domain(String, Option<u16>),
    /// `.example.com` or `*.example.com`: only the names below it.
    Subdomains(String, Option<u16>),
}

impl Proxies {
    /// The kubeconfig's `proxy-url` if there is one, or else the environment's proxies.
    pub fn new(stated: Option<&str>) -> Result<Self, String> {
        let Some(url) = stated else {
            return Ok(Self::from_variables(|name| env::var(name).ok()));
        };
        let proxy = Proxy::parse(url).ok_or("its proxy-url is no http, https or socks5 URL")?;
        Ok(Self {
            stated: Some(Arc::new(proxy)),
            ..Self::default()
        })
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| {
            let values = [lookup(name), lookup(&name.to_lowercase())];
            values.into_iter().flatten().find(|value| !value.is_empty())
        };
        let proxy = |name: &str| Proxy::parse(&with_scheme(&variable(name)?)).map(Arc::new);
        let no_proxy = variable("NO_PROXY").unwrap_or_default().to_lowercase();
        Self {
            stated: None,
            for_https: proxy("HTTPS_PROXY"),
            for_http: proxy("HTTP_PROXY"),
            no_proxy: no_proxy.split(',').filter_map(Exemption::parse).collect(),
        }
    }

    pub fn for_target(&self, host: &str, port: u16, uses_tls: bool) -> Option<&Proxy> {
        if let Some(proxy) = &self.stated {
            return Some(proxy);
        }
        let host = host.to_lowercase();
        let is_exempt =
            is_loopback(&host) || self.no_proxy.iter().any(|own| own.covers(&host, port));
        match uses_tls {
            _ if is_exempt => None,
            true => self.for_https.as_deref(),
            false => self.for_http.as_deref(),
        }
    }
}

impl Proxy {
    fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (protocol, default_port) = match scheme.to_lowercase().as_str() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            _ => return None,
        };
        let (login, address) = match rest.rsplit_once('@') {
            Some((login, address)) => {
                let (name, password) = login.split_once(':').unwrap_or((login, ""));
                let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
                (Some((decode(name), decode(password))), address)
            }
            None => (None, rest),
        };
        let address: Uri = format!("http://{address}").parse().ok()?;
        Some(Self {
            protocol,
            host: address.host()?.to_owned(),
            port: address.port_u16().unwrap_or(default_port),
            login,
        })
    }

    /// The value of the Proxy-Authorization header.
    pub fn authorization(&self) -> Option<HeaderValue> {
        let (name, password) = self.login.as_ref()?;
        secret_header(&basic(name, password))
    }
}

impl Exemption {
    /// `None` for an entry that is empty or makes no sense, which is passed over.
    fn parse(entry: &str) -> Option<Self> {
        let entry = entry.trim();
        if entry == "*" {
            return Some(Self::All);
        }
        if let Ok(network) = entry.parse().or(entry.parse::<IpAddr>().map(IpNet::from)) {
            return Some(Self::Network(network, None));
        }
        let authority: Authority = entry.parse().ok()?;
        let host = authority.host();
        let port = authority.port_u16();
        if let Some(address) = ip_address(host) {
            return Some(Self::Network(address.into(), port));
        }
        match host.strip_prefix("*.").or(host.strip_prefix('.')) {
            Some(domain) => Some(Self::Subdomains(domain.to_owned(), port)),
            None => Some(Self::Domain(host.to_owned(), port)),
        }
    }

    fn covers(&self, host: &str, port: u16) -> bool {
        let address = ip_address(host);
        let is_port = |only: &Option<u16>| only.is_none_or(|only| only == port);
        let is_below = |domain: &str| address.is_none() && host.ends_with(&format!(".{domain}"));
        match self {
            Self::All => true,
            Self::Network(network, only) => {
                address.is_some_and(|ip| network.contains(&ip)) && is_port(only)
            }
            Self::Domain(domain, only) => (host == domain || is_below(domain)) && is_port(only),
            Self::Subdomains(domain, only) => is_below(domain) && is_port(only),
        }
    }
}

/// A URL without a scheme is of plain HTTP.
pub fn with_scheme(url: &str) -> String {
    let scheme = if url.contains("://") { "" } else { "http://" };
    format!("{scheme}{url}")
}

pub fn basic(name: &str, password: &str) -> SecretString {
    format!("Basic {}", STANDARD.encode(format!("{name}:{password}"))).into()
}

pub fn secret_header(secret: &SecretString) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(secret.expose_secret()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || ip_address(host).is_some_and(|address| address.is_loopback())
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(host: &str, no_proxy: &str) -> bool {
        let proxies = Proxies::from_variables(|name| match name {
            "https_proxy" => Some("corp:3128".to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => None,
        });
        proxies.for_target(host, 6443, true).is_some()
    }

    #[test]
    fn an_exemption_covers_its_own_hosts_and_ports_only() {
        for no_proxy in [
            "*",
            "a.test",
            ".a.test",
            "*.a.test",
            "b.test, API.a.test:6443,",
        ] {
            assert!(!is_proxied("api.a.test", no_proxy), "{no_proxy}");
        }
        for no_proxy in [
            "",
            "pi.a.test",
            ".api.a.test",
            "a.test:443",
            "b.test a.test",
            "192.0.2.0/24",
        ] {
            assert!(is_proxied("api.a.test", no_proxy), "{no_proxy}");
        }
    }

    #[test]
    fn a_proxys_login_is_decoded_and_its_port_has_a_default() {
        let proxy = Proxy::parse("socks5://me:p%2Fw@d@[::1]/").unwrap();
        assert_eq!(proxy.login, Some(("me".to_owned(), "p/w@d".to_owned())));
        assert_eq!(proxy.host, "[::1]");
        assert_eq!(proxy.port, 1080);
    }
}
