//! The two names of an API server, as types, so that one cannot be passed for the other; and how an address is read.

use std::{fmt, net::IpAddr, ops::Deref};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

/// `host:port`, with an IPv6 host in brackets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address(String);

/// The `metadata.name` of a Node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeName(String);

impl Address {
    pub fn new(host: &str, port: impl fmt::Display) -> Self {
        if host.contains(':') {
            Self(format!("[{host}]:{port}"))
        } else {
            Self(format!("{host}:{port}"))
        }
    }

    /// Without brackets.
    pub fn host(&self) -> &str {
        host_of(&self.0)
    }
}

/// The host and port of a URL, of `host:port`, or of a host alone. An IPv6 host loses its brackets.
pub fn address_of(text: &str) -> (&str, Option<u16>) {
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    if let Some((host, rest)) = address.split_once(']') {
        let port = rest.strip_prefix(':').and_then(|port| port.parse().ok());
        return (host.trim_start_matches('['), port);
    }
    match address.split_once(':') {
        // With a second colon it is an IPv6 address, which has no port outside brackets.
        Some((host, port)) if !port.contains(':') => (host, port.parse().ok()),
        _ => (address, None),
    }
}

pub fn host_of(text: &str) -> &str {
    address_of(text).0
}

/// False for a `range` that is not in CIDR notation.
pub fn is_in_range(ip: IpAddr, range: &str) -> bool {
    range.parse().is_ok_and(|range: IpNet| range.contains(&ip))
}

macro_rules! reads_as_text {
    ($($name:ident),*) => {$(
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }
    )*};
}

reads_as_text!(Address, NodeName);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv6_host_is_bracketed_only_beside_its_port() {
        let address = Address::new("2001:db8::1", 6443);
        assert_eq!(&*address, "[2001:db8::1]:6443");
        assert_eq!(address.host(), "2001:db8::1");
    }

    #[test]
    fn every_form_of_an_address_gives_its_host_and_port() {
        for (text, expected) in [
            ("master-0", ("master-0", None)),
            ("192.0.2.1:6443", ("192.0.2.1", Some(6443))),
            ("https://api.test:6443/readyz", ("api.test", Some(6443))),
            (
                "http://user:secret@proxy.test:3128",
                ("proxy.test", Some(3128)),
            ),
            ("2001:db8::1", ("2001:db8::1", None)),
            ("fe80::1%eth0", ("fe80::1%eth0", None)),
            ("[2001:db8::1]", ("2001:db8::1", None)),
            ("https://[::1]:2379", ("::1", Some(2379))),
        ] {
            assert_eq!(address_of(text), expected, "{text}");
        }
    }
}
