//! What a line says that it could not use.

use std::{fmt, net::IpAddr};

use serde::Deserialize;

use crate::model::{Address, address::address_of};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    #[serde(skip)]
    Address(HostPort),
    /// A Unix socket, by its path.
    Socket(String),
    /// The DNS server that was asked, where the line names it.
    #[serde(skip)]
    Resolver(Option<HostPort>),
    /// An HTTP proxy, where the line names it.
    #[serde(skip)]
    Proxy(Option<HostPort>),
    /// The tunnel from the API servers to the nodes.
    Tunnel,
    /// An admission webhook, by its name.
    Webhook(String),
    /// The conversion webhook of this API group.
    Conversion(String),
    #[serde(skip)]
    Policy(Policy),
    /// The Kubernetes API, at whichever address.
    Api,
    Etcd,
    Kms,
    /// The keys with which the API server encrypts what it stores.
    Encryption,
    /// The network plugin of the node that complains.
    NetworkPlugin,
    ContainerRuntime,
    /// A volume that cannot be provisioned or attached.
    Storage,
    /// The infrastructure provider's API.
    Cloud,
    /// The addresses that Services get theirs from.
    ServiceRange,
    #[serde(skip)]
    Scheduler(Obstacle),
    /// A Secret, a ConfigMap, a ServiceAccount or a claim.
    Object {
        kind: String,
        name: String,
    },
    /// One of OpenShift's routes, where the line has no address.
    Route,
    /// A server whose certificate it refuses, where the line has no address.
    SomeServer,
    /// Some pods that it manages or waits for.
    Pods,
    /// A server turned its client's bearer token away.
    ClientToken,
    /// A server turned its client's certificate away.
    ClientCertificate,
    /// Its own configuration, disk or port.
    Itself,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPort {
    /// A DNS name or an IP address, without brackets.
    pub host: String,
    pub port: Option<u16>,
    /// What the name resolved to.
    pub dialled: Option<IpAddr>,
    /// Whether the URL's path is one of the Kubernetes API's.
    pub has_api_path: bool,
}

/// What refuses an object at admission, other than a webhook.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Policy {
    /// With the level that is enforced.
    PodSecurity(String),
    /// A ValidatingAdmissionPolicy.
    Validating(String),
    /// With its name, which a quota on scopes leaves out.
    Quota(Option<String>),
    LimitRange,
    SecurityContextConstraints,
    /// A PodSecurityPolicy, before Kubernetes 1.25.
    Psp,
    PriorityClass(String),
    NodeSelector,
}

/// Why the scheduler finds no node. Its message counts every node's reason; the first of these is the one to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The cloud controller has not initialised the nodes.
    Uninitialized,
    /// Nodes are down, cordoned or under pressure.
    NodesAway,
    Volume,
    NoRoom,
    NoNodes,
    /// A taint that the message does not name.
    Taint,
    /// A selector, an affinity or a taint.
    Placement,
}

impl Target {
    /// Whatever packets were sent to, a DNS server included.
    pub fn peer(&self) -> Option<&HostPort> {
        match self {
            Self::Resolver(server) => server.as_ref(),
            _ => self.address(),
        }
    }

    pub fn address(&self) -> Option<&HostPort> {
        match self {
            Self::Address(address) => Some(address),
            _ => None,
        }
    }
}

impl HostPort {
    /// Reads `host`, `host:port` or `[ipv6]:port`.
    pub fn parse(authority: &str) -> Option<Self> {
        let authority: http::uri::Authority = authority.parse().ok()?;
        let (host, port) = address_of(authority.as_str());
        let host = host.trim_end_matches('.').to_owned();
        (!host.is_empty()).then_some(Self {
            host,
            port,
            dialled: None,
            has_api_path: false,
        })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok().or(self.dialled)
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => f.write_str(&Address::new(&self.host, port)),
            None => f.write_str(&self.host),
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PodSecurity(level) => write!(f, "PodSecurity \"{level}\""),
            Self::Validating(name) => write!(f, "the ValidatingAdmissionPolicy {name}"),
            Self::Quota(Some(name)) => write!(f, "the ResourceQuota {name}"),
            Self::Quota(None) => {
                f.write_str("the lack of a ResourceQuota for their priority class")
            }
            Self::LimitRange => f.write_str("a LimitRange"),
            Self::SecurityContextConstraints => {
                f.write_str("SecurityContextConstraints (SCC) admission")
            }
            Self::Psp => f.write_str("PodSecurityPolicy admission"),
            Self::PriorityClass(name) => write!(f, "the missing PriorityClass {name}"),
            Self::NodeSelector => f.write_str("the namespace's node selector"),
        }
    }
}
