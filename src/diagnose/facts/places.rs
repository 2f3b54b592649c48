//! What is at an address that somebody complains of.

use std::net::IpAddr;

use super::witnesses::Witness;
use crate::diagnose::facts::inventory::Inventory;
use crate::model::address::host_of;
use crate::model::{
    Kind, ObjectId,
    complaint::HostPort,
    text,
    view::{Endpoint, Operand, Pod, Service, ServiceRef, settings},
};

/// The API server's own port, and those of the balancers that distributions put on each node.
pub const API_PORTS: [u16; 5] = [6443, 6444, 7443, 7445, 9345];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// The `kubernetes` Service, by which pods reach the API.
    KubernetesService,
    /// A Service or a pod, with whichever of the two is known.
    Pods {
        service: Option<ObjectId>,
        node: Option<String>,
    },
    Node(String),
    /// The caller's own machine.
    Loopback,
    /// The API's name or virtual address.
    Endpoint,
    /// A route of OpenShift's.
    Ingress,
    Outside,
}

pub(super) fn find(inventory: &Inventory<'_>, witnesses: &[Witness], address: &HostPort) -> Place {
    let host = address.host.as_str();
    let ip = host.parse::<IpAddr>().ok();
    let node = inventory.nodes().find(|node| node.has_address(host));
    if host == "localhost" || (ip.is_some_and(|ip| ip.is_loopback()) && node.is_none()) {
        return Place::Loopback;
    }
    if let Some(service) = service_named(host) {
        let node = address.dialled.and_then(|ip| node_of_pod(inventory, ip));
        return behind(service, node);
    }
    if let Some(node) = node {
        return Place::Node(node.name().to_owned());
    }
    if let Some(place) = ip.and_then(|ip| inside(inventory, ip, address)) {
        return place;
    }
    let internal = settings::internal_api_url(inventory.state).map(host_of);
    let is_the_apis_name = host == inventory.api_host() || Some(host) == internal;
    let is_the_apis_port = address.port.is_some_and(|port| API_PORTS.contains(&port));
    let is_a_web_port = matches!(address.port, None | Some(443 | 8443));
    if (is_the_apis_name && is_a_web_port)
        || (is_the_apis_port && (is_the_apis_name || is_our_endpoint(inventory, witnesses, host)))
    {
        return Place::Endpoint;
    }
    let is_a_route = match settings::ingress_domain(inventory.state) {
        Some(domain) => host.ends_with(domain),
        None => inventory.cluster_version().is_some() && host.contains(".apps."),
    };
    if is_a_route {
        Place::Ingress
    } else {
        Place::Outside
    }
}

/// A controller may manage other clusters, which have the same port. Nodes and the control plane call only their own.
fn is_our_endpoint(inventory: &Inventory<'_>, witnesses: &[Witness], host: &str) -> bool {
    let calls_only_ours = |witness: &&Witness| {
        let object = &witness.object;
        let pod = inventory.pod(object);
        matches!(object.kind, Kind::Node | Kind::ClusterOperator)
            || Operand::ALL
                .iter()
                .any(|operand| operand.kind == object.kind)
            || Operand::is_control_plane_namespace(&object.namespace)
            || pod.is_some_and(|pod| pod.spec().uses_host_network())
    };
    let mut witnesses = witnesses.iter().filter(calls_only_ours);
    let (known, backends) = (
        inventory.state.known_addresses(),
        inventory.state.backends(),
    );
    known.iter().any(|known| known == host)
        || backends.iter().any(|one| one.address.host() == host)
        || witnesses.any(|witness| text::mentions(&witness.quote.text, host))
}

fn inside(inventory: &Inventory<'_>, ip: IpAddr, address: &HostPort) -> Option<Place> {
    if let Some(service) = inventory
        .state
        .all(&Kind::Service)
        .find(|service| Service(service).has_ip(ip))
    {
        return Some(behind(ServiceRef::of(&service.id), None));
    }
    let mut endpoints = inventory
        .state
        .all(&Kind::EndpointSlice)
        .flat_map(Endpoint::all_in);
    let endpoint = endpoints.find(|endpoint| endpoint.address.parse() == Ok(ip));
    let node = node_of_pod(inventory, ip).or_else(|| Some(endpoint?.node?.to_owned()));
    if endpoint.is_some() || node.is_some() {
        return Some(Place::Pods {
            service: endpoint.map(|endpoint| endpoint.service.id()),
            node,
        });
    }
    // Few Services are read. The `kubernetes` Service has the first address of their range.
    let is_on_443 = address.port == Some(443);
    let is_first = address.host.ends_with(".1") || address.host.ends_with("::1");
    let is_in_range = settings::is_cluster_address(inventory.state, ip);
    if is_on_443 && (address.has_api_path || (is_first && is_in_range)) {
        return Some(Place::KubernetesService);
    }
    is_in_range.then_some(Place::Pods {
        service: None,
        node: None,
    })
}

fn node_of_pod(inventory: &Inventory<'_>, ip: IpAddr) -> Option<String> {
    let pod = inventory
        .pods()
        .find(|pod| !pod.has_ended() && pod.has_ip(ip));
    let by_range = || {
        Some(
            inventory
                .nodes()
                .find(|node| node.has_pod_address(ip))?
                .name(),
        )
    };
    pod.and_then(Pod::scheduled_to)
        .or_else(by_range)
        .map(str::to_owned)
}

/// From `NAME.NAMESPACE.svc`, with or without the cluster's domain.
fn service_named(host: &str) -> Option<ServiceRef<'_>> {
    match host.split('.').collect::<Vec<_>>()[..] {
        [name, namespace, "svc", ..] | [_, name, namespace, "svc", ..] => {
            Some(ServiceRef { namespace, name })
        }
        _ => None,
    }
}

fn behind(service: ServiceRef<'_>, node: Option<String>) -> Place {
    if (service.namespace, service.name) == ("default", "kubernetes") {
        Place::KubernetesService
    } else {
        Place::Pods {
            service: Some(service.id()),
            node,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn another_clusters_port_is_not_our_endpoint() {
        let error = "dial tcp 203.0.113.7:6443: i/o timeout";
        let place = |world: World| {
            let snapshot = world.snapshot();
            let cluster = snapshot.cluster();
            let complaints = cluster
                .witnesses()
                .iter()
                .flat_map(|witness| &witness.quote.complaints);
            let mut addresses = complaints.filter_map(|complaint| complaint.target.address());
            cluster.place(addresses.next().unwrap())
        };
        assert_eq!(
            place(World::kubeadm().event(Kind::Pod, "fleet/agent", "Failed", error, 1)),
            Place::Outside
        );
        assert_eq!(
            place(World::kubeadm().event(
                Kind::Pod,
                "kube-system/kube-proxy-a",
                "Failed",
                error,
                1
            )),
            Place::Endpoint
        );
    }
}
