//! From a complaint to the parts that could be at fault for it.

use super::{Class, Holder, Part};
use crate::diagnose::facts::{
    cluster::Cluster,
    duty::Duty,
    places::{API_PORTS, Place},
    witnesses::{Origin, Quote},
};
use crate::model::{
    Kind, ObjectId,
    complaint::{Complaint, HostPort, Mode, Obstacle, Refusal, Target},
    text,
    view::{Service, ServiceRef},
};

const ETCD_PORTS: [u16; 4] = [2379, 2380, 4001, 4002];
const KUBELET_PORT: u16 = 10250;

#[derive(Clone, Debug)]
pub struct Blame {
    pub part: Part,
    pub mode: Mode,
    /// Whether it is what was called. If not, it lies on the way there.
    pub is_target: bool,
}

/// Outermost first: a webhook comes before its Service, and that before the network.
pub fn blame(cluster: &Cluster<'_>, quote: &Quote) -> Vec<Blame> {
    let mut blames = Vec::new();
    for complaint in &quote.complaints {
        let mut suspects = Suspects {
            cluster,
            quote,
            mode: complaint.mode,
            blames: &mut blames,
        };
        suspects.add(complaint);
    }
    blames
}

struct Suspects<'s, 'a> {
    cluster: &'s Cluster<'a>,
    quote: &'s Quote,
    mode: Mode,
    blames: &'s mut Vec<Blame>,
}

impl Suspects<'_, '_> {
    fn target(&mut self, part: Part) {
        self.blames.push(Blame {
            part,
            mode: self.mode,
            is_target: true,
        });
    }

    fn on_the_way(&mut self, part: Part) {
        self.blames.push(Blame {
            part,
            mode: self.mode,
            is_target: false,
        });
    }

    /// A job on the caller's node, or on any if that is not known.
    fn local(&self, duty: Duty) -> Part {
        Part::Duty(duty, self.quote.origin.node().map(str::to_owned))
    }

    fn add(&mut self, complaint: &Complaint) {
        if self.mode == Mode::NotYetValid {
            return self.target(Part::Clocks);
        }

        match &complaint.target {
            Target::Address(address) => self.address(address),
            Target::Socket(path) => self.socket(path),
            Target::Resolver(server) => self.resolver(server.as_ref()),
            Target::Proxy(_) => self.target(Part::Proxy),
            Target::Tunnel => self.target(Part::everywhere(Duty::Tunnel)),
            Target::Webhook(name) => self.target(Part::Webhook(name.clone())),
            Target::Conversion(group) => self.target(Part::Conversion(group.clone())),
            Target::Policy(policy) => self.target(Part::Policy(policy.clone())),
            Target::Api => self.api(),
            Target::Etcd if self.mode == Mode::NoSpace => self.target(Part::Api),
            Target::Etcd => {
                self.target(Part::Quorum);
                self.on_the_way(Part::Any(Class::EtcdMember));
                self.on_the_way(Part::Etcd);
            }
            Target::Encryption => self.target(Part::Encryption),
            Target::Kms => self.target(self.local(Duty::Kms)),
            Target::NetworkPlugin => self.target(self.local(Duty::PodNetwork)),
            Target::ContainerRuntime => self.runtime(),
            Target::Storage | Target::Scheduler(Obstacle::Volume) => {
                self.target(self.local(Duty::Storage))
            }
            Target::Cloud => self.target(Part::Cloud),
            Target::ServiceRange => self.target(Part::ServiceRange),
            Target::Scheduler(Obstacle::Taint) => self.add(&Complaint {
                target: Target::Scheduler(self.taint()),
                mode: self.mode,
            }),
            Target::Scheduler(Obstacle::Uninitialized) => {
                self.target(Part::everywhere(Duty::CloudController))
            }
            Target::Scheduler(obstacle) => {
                self.target(Part::Scheduling(*obstacle));
                if *obstacle == Obstacle::NodesAway {
                    self.target(Part::Any(Class::Node));
                }
            }
            Target::Object { kind, name } => self.target(Part::Missing(format!("{kind} {name}"))),
            Target::Route if self.mode.is_about_a_certificate() => {
                self.target(Part::Certificate(Holder::Ingress))
            }
            Target::Route => self.target(Part::everywhere(Duty::Ingress)),
            Target::SomeServer => {
                self.target(Part::Certificate(Holder::Host("a server".to_owned())))
            }
            Target::Pods => self.on_the_way(Part::Any(Class::Node)),
            Target::ClientCertificate if !self.quote.origin.is_an_api_server() => {
                self.target(Part::Aggregation)
            }
            Target::ClientCertificate | Target::ClientToken | Target::Itself => {}
        }
    }

    /// The Nodes say which taint the scheduler does not.
    fn taint(&self) -> Obstacle {
        let is_on_a_node = |prefix| {
            self.cluster
                .nodes()
                .any(|node| node.has_taint_under(prefix))
        };
        if is_on_a_node("node.cloudprovider.kubernetes.io/uninitialized") {
            Obstacle::Uninitialized
        } else if is_on_a_node("node.kubernetes.io/")
            || self
                .cluster
                .unquiet_nodes()
                .any(|node| node.not_ready().is_some())
        {
            Obstacle::NodesAway
        } else {
            Obstacle::Placement
        }
    }

    fn api(&mut self) {
        match self.mode {
            Mode::Unauthorized => {
                self.target(Part::Tokens);
                self.on_the_way(Part::Any(Class::Certificate));
            }
            Mode::Forbidden => {
                if let Some(refusal) = Refusal::parse(&self.quote.text) {
                    self.target(Part::Rights(refusal.user));
                }
            }
            Mode::Throttled => self.target(Part::ApiCapacity),
            Mode::TimedOut | Mode::HandshakeTimedOut | Mode::Unavailable => {
                self.target(Part::Api);
                self.on_the_way(Part::ApiCapacity);
                self.on_the_way(Part::Etcd);
            }
            mode if mode.is_no_answer() => self.target(Part::Api),
            _ => {}
        }
    }

    fn runtime(&mut self) {
        if let Some(node) = self.quote.origin.node() {
            self.target(Part::Runtime(node.to_owned()));
        }
    }

    fn socket(&mut self, path: &str) {
        if text::contains_any(path, &["containerd", "crio", "docker"]) {
            self.runtime();
        } else if let Some(duty) = Duty::named_in(path) {
            self.target(self.local(duty));
        }
    }

    fn resolver(&mut self, server: Option<&HostPort>) {
        if let Some(server) = server
            && self.is_an_outside_resolver(server)
        {
            return self.target(Part::Resolver(server.to_string()));
        }
        self.target(self.local(Duty::Dns));
        if self.mode.is_about_the_network() {
            self.way_out_of_the_caller();
        }
    }

    /// For a pod, it takes knowing the address of cluster DNS to say that this is another. NodeLocal DNS has
    /// a link-local one.
    fn is_an_outside_resolver(&self, server: &HostPort) -> bool {
        // A DNS server's own queries go upstream, and the runtime pulls with the node's resolver.
        let is_past_cluster_dns = !self.quote.text.contains("lookup ") || self.is_about_an_image();
        let services = [
            ("kube-system", "kube-dns"),
            ("kube-system", "coredns"),
            ("openshift-dns", "dns-default"),
        ];
        let mut known = services.iter().filter_map(|(namespace, name)| {
            self.cluster.state.find(&Kind::Service, namespace, name)
        });
        self.cluster.place(server) == Place::Outside
            && !server.host.starts_with("169.254.")
            && (is_past_cluster_dns || known.any(|service| Service(service).has_an_ip()))
    }

    fn address(&mut self, address: &HostPort) {
        let place = self.cluster.place(address);
        let port = address.port.unwrap_or_default();
        let node = match &place {
            Place::Node(node) => Some(node.clone()),
            Place::Loopback => self.quote.origin.node().map(str::to_owned),
            _ => None,
        };
        if self.mode.is_about_a_certificate()
            && let Some(holder) = self.holder(&place, address)
        {
            self.target(Part::Certificate(holder));
        }
        if ETCD_PORTS.contains(&port) && !matches!(place, Place::Pods { .. }) {
            self.target(Part::EtcdMember(
                node.unwrap_or_else(|| address.host.clone()),
            ));
            return self.on_the_way(Part::Quorum);
        }
        match (place, node) {
            (Place::Pods { service, node }, _) => self.pods(service, node, address),
            // The aggregator calls its backends' Services with the same paths as pods call the API with.
            (Place::KubernetesService, _) if self.quote.origin.is_an_api_server() => {
                self.pods(None, None, address)
            }
            (Place::KubernetesService, _) => self.kubernetes_service(),
            (Place::Endpoint, _) if self.mode.is_no_answer() => {
                self.target(Part::InsideEndpoint);
                self.on_the_way(Part::Endpoint);
            }
            (Place::Ingress, _) if !self.mode.is_about_a_certificate() => {
                self.target(Part::everywhere(Duty::Ingress))
            }
            (Place::Outside, _) if self.is_about_an_image() => {
                self.target(Part::Registry(address.host.clone()))
            }
            (Place::Outside, _) if !self.mode.is_about_a_certificate() => {
                self.target(Part::Host(address.to_string()))
            }
            (_, Some(node)) => self.port_of_a_node(node, port),
            _ => {}
        }
    }

    fn is_about_an_image(&self) -> bool {
        text::contains_any(
            &self.quote.text,
            &["/v2/", "container registry", "pull image", "pulling image"],
        )
    }

    fn holder(&self, place: &Place, address: &HostPort) -> Option<Holder> {
        match (place, address.port.unwrap_or_default()) {
            (_, port) if ETCD_PORTS.contains(&port) => {
                Some(Holder::StaticPod(self.quote.origin.node()?.to_owned()))
            }
            (Place::Node(_), KUBELET_PORT) => Some(Holder::Kubelets),
            (Place::KubernetesService, _) if self.quote.origin.is_an_api_server() => {
                Some(Holder::Services)
            }
            (Place::KubernetesService | Place::Endpoint, _) => Some(Holder::Api),
            (Place::Node(_) | Place::Loopback, port) => {
                API_PORTS.contains(&port).then_some(Holder::Api)
            }
            (Place::Pods { .. }, _) => Some(Holder::Services),
            (Place::Ingress, _) => Some(Holder::Ingress),
            (Place::Outside, _) if self.is_about_an_image() => None,
            (Place::Outside, _) => Some(Holder::Host(address.to_string())),
        }
    }

    fn port_of_a_node(&mut self, node: String, port: u16) {
        // A kubelet that has no serving certificate yet ends the handshake with "internal error".
        if port == KUBELET_PORT && self.mode == Mode::Tls {
            self.target(Part::Certificate(Holder::Kubelets));
        } else if self.mode.is_about_a_certificate() {
            return;
        } else if port == KUBELET_PORT {
            self.target(Part::Kubelet(node.clone()));
        } else if API_PORTS.contains(&port) || port == 443 {
            self.target(Part::ApiServer(node.clone()));
        }
        if self.mode.is_no_answer() {
            self.on_the_way(Part::Node(node));
        }
    }

    fn kubernetes_service(&mut self) {
        match self.mode {
            // The API servers are reached at all only if the Service's address is translated.
            Mode::Unreachable => {
                self.target(self.local(Duty::ServiceProxy));
                self.on_the_way(self.local(Duty::PodNetwork));
            }
            Mode::Refused => {
                self.on_the_way(Part::Any(Class::ApiServer));
                self.on_the_way(self.local(Duty::ServiceProxy));
            }
            mode if mode.is_about_the_network() => self.way_out_of_the_caller(),
            _ => {}
        }
    }

    fn pods(&mut self, service: Option<ObjectId>, node: Option<String>, address: &HostPort) {
        let is_from_the_api = self.quote.origin.is_an_api_server();
        if is_from_the_api
            && address.has_api_path
            && matches!(self.mode, Mode::Unauthorized | Mode::Forbidden)
        {
            self.target(Part::Aggregation);
        }
        let mut nodes: Vec<_> = node.into_iter().collect();
        if let Some(service) = service {
            if nodes.is_empty() {
                let endpoints = ServiceRef::of(&service).endpoints(self.cluster.state);
                nodes.extend(
                    endpoints
                        .filter_map(|endpoint| endpoint.node)
                        .map(str::to_owned),
                );
            }
            self.target(Part::Service(service));
        }
        if self.mode == Mode::NoSuchHost {
            self.target(self.local(Duty::Dns));
        }
        if !self.mode.is_about_the_network() && self.mode != Mode::Refused {
            return;
        }
        self.way_out_of_the_caller();
        for node in nodes {
            self.on_the_way(Part::Node(node.clone()));
            if self.mode.is_about_the_network() {
                self.on_the_way(Part::Duty(Duty::PodNetwork, Some(node)));
            }
        }
        if is_from_the_api && self.mode.is_about_the_network() {
            self.on_the_way(Part::everywhere(Duty::Tunnel));
            self.on_the_way(Part::PathToPods);
        }
    }

    fn way_out_of_the_caller(&mut self) {
        let nodes: Vec<_> = match &self.quote.origin {
            Origin::ApiServer(None) => self
                .cluster
                .masters
                .iter()
                .map(|node| Some(node.name().to_owned()))
                .collect(),
            origin => vec![origin.node().map(str::to_owned)],
        };
        for node in nodes {
            if self.mode.is_about_the_network() {
                self.on_the_way(Part::Duty(Duty::PodNetwork, node.clone()));
            }
            self.on_the_way(Part::Duty(Duty::ServiceProxy, node));
        }
    }
}
