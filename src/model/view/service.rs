use crate::model::table::SERVICE_NAME;
use std::{fmt, net::IpAddr};

use serde_json::Value;

use super::Pod;
use crate::model::{ClusterState, Json, Kind, Object, ObjectId, Scope};

#[derive(Clone, Copy, Debug)]
pub struct Service<'a>(pub &'a Object);

impl<'a> Service<'a> {
    pub fn has_ip(self, ip: IpAddr) -> bool {
        let is_it = |text: &str| text.parse() == Ok(ip);
        self.0.texts("spec.clusterIPs").any(is_it) || is_it(self.0.text("spec.clusterIP"))
    }

    /// False for a headless one.
    pub fn has_an_ip(self) -> bool {
        self.0.text("spec.clusterIP").parse::<IpAddr>().is_ok()
    }

    pub fn is_external_name(self) -> bool {
        self.0.text("spec.type") == "ExternalName"
    }

    pub fn selects(self, pod: Pod<'_>) -> bool {
        let selector = self.0.at("spec.selector");
        pod.0.namespace() == self.0.namespace()
            && selector.is_object()
            && pod.0.has_labels(selector)
    }
}

/// One address behind a Service, as its EndpointSlices list it.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub service: ServiceRef<'a>,
    pub address: &'a str,
    pub port: Option<i64>,
    pub node: Option<&'a str>,
    pub is_ready: bool,
}

impl<'a> Endpoint<'a> {
    pub fn all_in(slice: &'a Object) -> impl Iterator<Item = Self> {
        slice.items("endpoints").iter().filter_map(move |endpoint| {
            Some(Self {
                service: ServiceRef {
                    namespace: slice.namespace(),
                    name: slice.label(SERVICE_NAME)?,
                },
                address: endpoint.texts("addresses").next()?,
                port: first_port(slice.json()),
                node: endpoint.at("nodeName").as_str(),
                is_ready: endpoint.at("conditions.ready") != false,
            })
        })
    }
}

fn first_port(holder: &Value) -> Option<i64> {
    holder.items("ports").first()?.int("port")
}

/// The Service behind a webhook or an aggregated API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceRef<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

/// Lists the API servers.
pub const KUBERNETES: ServiceRef<'static> = ServiceRef {
    namespace: "default",
    name: "kubernetes",
};

impl<'a> ServiceRef<'a> {
    /// From a webhook's `clientConfig` or an APIService's `spec`.
    pub fn new(config: &'a Value) -> Option<Self> {
        Some(Self {
            namespace: config.text("service.namespace"),
            name: config.at("service.name").as_str()?,
        })
    }

    pub fn of(id: &'a ObjectId) -> Self {
        Self {
            namespace: &id.namespace,
            name: &id.name,
        }
    }

    pub fn id(self) -> ObjectId {
        ObjectId::new(Kind::Service, self.namespace, self.name)
    }

    pub fn itself(self) -> Scope {
        Scope::within(Kind::Service, self.namespace).named(self.name)
    }

    pub fn slices(self) -> Scope {
        Scope::within(Kind::EndpointSlice, self.namespace).with_label(SERVICE_NAME, self.name)
    }

    pub fn endpoints<'s>(
        self,
        state: &'s ClusterState,
    ) -> impl Iterator<Item = Endpoint<'s>> + use<'s> {
        state.in_scope(&self.slices()).flat_map(Endpoint::all_in)
    }

    /// Its ready endpoints, as address and port. `None` if nothing says.
    pub fn ready_endpoints(self, state: &ClusterState) -> Option<Vec<(&str, Option<i64>)>> {
        let has_slices = state.in_scope(&self.slices()).next().is_some();
        if !has_slices
            && let Some(endpoints) = state.find(&Kind::Endpoints, self.namespace, self.name)
        {
            let mut ready = Vec::new();
            for subset in endpoints.items("subsets") {
                let addresses = subset.texts_in("addresses", "ip");
                ready.extend(addresses.map(|address| (address, first_port(subset))));
            }
            return Some(ready);
        }
        if !has_slices && !state.is_fresh(&self.slices()) {
            return None;
        }
        let ready = self.endpoints(state).filter(|endpoint| endpoint.is_ready);
        Some(ready.map(|ready| (ready.address, ready.port)).collect())
    }
}

impl fmt::Display for ServiceRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// An APIService: one version of an API group, and the Service that serves it unless the API server does.
#[derive(Clone, Copy, Debug)]
pub struct ApiService<'a>(pub &'a Object);

impl<'a> ApiService<'a> {
    pub fn all(state: &'a ClusterState) -> impl Iterator<Item = Self> {
        state.all(&Kind::ApiService).map(Self)
    }

    pub fn group(self) -> &'a str {
        self.0.text("spec.group")
    }

    pub fn service(self) -> Option<ServiceRef<'a>> {
        ServiceRef::new(self.0.at("spec"))
    }

    pub fn unavailable(self) -> Option<super::Condition<'a>> {
        self.0.condition_unless_true("Available")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct NetworkPolicy<'a>(pub &'a Object);

impl NetworkPolicy<'_> {
    pub fn limits_ingress_to(self, pod: Pod<'_>) -> bool {
        let types = self.0.items("spec.policyTypes");
        (types.is_empty() || types.contains(&"Ingress".into())) && self.limits(pod, "spec.ingress")
    }

    pub fn limits_egress_from(self, pod: Pod<'_>) -> bool {
        let types = self.0.items("spec.policyTypes");
        types.contains(&"Egress".into()) && self.limits(pod, "spec.egress")
    }

    /// An empty rule allows everything, and no policy applies on the host's network.
    fn limits(self, pod: Pod<'_>, rules: &str) -> bool {
        let is_empty = |rule: &Value| rule.keys("").next().is_none();
        !self.0.items(rules).iter().any(is_empty)
            && !pod.spec().uses_host_network()
            && pod.0.namespace() == self.0.namespace()
            && pod.0.matches(self.0.at("spec.podSelector"))
    }
}
