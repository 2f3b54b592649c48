//! The things in a cluster that can fail.

use std::fmt;

use crate::diagnose::facts::duty::Duty;
use crate::model::{
    Kind, ObjectId,
    complaint::{Obstacle, Policy, has_phrase},
    text,
};

/// A `String` is the name of a node, unless the variant says otherwise. A `&str` is the name of a static pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The disks, memory and addresses under a node.
    Machine(String),
    Runtime(String),
    Kubelet(String),
    /// A node, as far as its Ready condition goes.
    Node(String),
    /// The renewal of the nodes' Leases.
    Heartbeats,
    EtcdDisk(String),
    EtcdMember(String),
    Quorum,
    /// How quickly and steadily etcd answers.
    Etcd,
    ApiServer(String),
    /// The API as its clients need it: there, and taking writes.
    Api,
    /// The API servers' room for more requests.
    ApiCapacity,
    /// A controller manager, a scheduler or a static pod's sidecar, on one node.
    Component(&'static str, String),
    Leader(&'static str),
    /// The API's name and balancer, as we reach them.
    Endpoint,
    /// The API's name and balancer, as the nodes reach them.
    InsideEndpoint,
    /// The way from the API servers to pods.
    PathToPods,
    /// The agreement of the nodes' clocks.
    Clocks,
    /// What RBAC grants to a user, by the user's name.
    Rights(String),
    /// The keys with which the API servers encrypt what they store.
    Encryption,
    /// The signing and checking of service-account tokens.
    Tokens,
    /// The trust between the API servers and aggregated APIs.
    Aggregation,
    /// A job that some workload does, on one node or everywhere.
    Duty(Duty, Option<String>),
    Workload(ObjectId),
    Service(ObjectId),
    /// An admission webhook, by its own name.
    Webhook(String),
    /// The conversion webhook of an API group.
    Conversion(String),
    /// An aggregated API, by its group.
    ApiGroup(String),
    /// With the CRD's name.
    Crd(Kind, String),
    /// Whatever reconciles an API group.
    Controller(String),
    Resources(Kind),
    Finalizer(String),
    Policy(Policy),
    Scheduling(Obstacle),
    Certificate(Holder),
    /// A cluster operator's running process, by the operator's name.
    Operator(String),
    /// A cluster operator's conditions.
    ClusterOperator(String),
    /// A cluster operator's renewal of its certificates.
    Rotation(String),
    Rollout(&'static str),
    Pools,
    Upgrade,
    /// The flags and files that a static pod starts with.
    Configuration(&'static str),
    /// A Secret or the like that is asked for and does not exist, as `kind name`.
    Missing(String),
    /// Any other object.
    Object(ObjectId),
    /// Something with no object, such as a drain, by a noun.
    Other(String),
    /// An outside host, as `host:port`.
    Host(String),
    Registry(String),
    /// A DNS server outside the cluster, as `host:port`.
    Resolver(String),
    Proxy,
    Cloud,
    /// The addresses that Services get theirs from.
    ServiceRange,
    /// Whichever part of a class. It is needed or blamed, and is never what a finding is about.
    Any(Class),
}

/// Who presents a certificate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Api,
    Kubelets,
    Ingress,
    Services,
    /// A static pod, by its node.
    StaticPod(String),
    Host(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Node,
    EtcdMember,
    ApiServer,
    Component(&'static str),
    AggregatedApi,
    /// The certificates that the cluster issues itself.
    Certificate,
    /// The workloads of a namespace.
    WorkloadIn(String),
    /// All but extensions and their resources.
    Platform,
}

impl Class {
    fn contains(&self, part: &Part) -> bool {
        match (self, part) {
            (
                Self::Node,
                Part::Node(_)
                | Part::Machine(_)
                | Part::Scheduling(Obstacle::NodesAway | Obstacle::NoNodes),
            )
            | (Self::EtcdMember, Part::EtcdMember(_))
            | (Self::ApiServer, Part::ApiServer(_))
            | (Self::AggregatedApi, Part::ApiGroup(_)) => true,
            (Self::Component(name), Part::Component(other, _)) => name == other,
            (Self::Certificate, Part::Certificate(holder)) => {
                !matches!(holder, Holder::Host(_) | Holder::Ingress)
            }
            (Self::WorkloadIn(namespace), Part::Workload(id)) => **namespace == *id.namespace,
            (Self::Platform, _) => !matches!(
                part,
                Part::Crd(..)
                    | Part::Controller(_)
                    | Part::Resources(_)
                    | Part::Finalizer(_)
                    | Part::Conversion(_)
                    | Part::Object(_)
                    | Part::Other(_)
            ),
            _ => false,
        }
    }
}

impl Part {
    pub fn everywhere(duty: Duty) -> Self {
        Self::Duty(duty, None)
    }

    pub fn on_node(duty: Duty, node: &str) -> Self {
        Self::Duty(duty, Some(node.to_owned()))
    }

    /// The part that a static pod of the control plane is.
    pub fn static_pod(name: &'static str, node: &str) -> Self {
        match name {
            "kube-apiserver" => Self::ApiServer(node.to_owned()),
            "etcd" => Self::EtcdMember(node.to_owned()),
            _ => Self::Component(name, node.to_owned()),
        }
    }

    /// Whether the two are the same, or one takes in the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any(class), part) | (part, Self::Any(class)) => class.contains(part),
            (Self::Duty(duty, node), Self::Duty(other_duty, other_node)) => {
                duty == other_duty && (node.is_none() || other_node.is_none() || node == other_node)
            }
            _ => self == other,
        }
    }

    /// The node that it is, or is on.
    pub fn node(&self) -> Option<&str> {
        match self {
            Self::Machine(node)
            | Self::Runtime(node)
            | Self::Kubelet(node)
            | Self::Node(node)
            | Self::EtcdDisk(node)
            | Self::EtcdMember(node)
            | Self::ApiServer(node)
            | Self::Component(_, node) => Some(node),
            Self::Duty(_, node) => node.as_deref(),
            _ => None,
        }
    }

    /// Whether a message that the cluster wrote has its name.
    pub fn is_named_in(&self, message: &str) -> bool {
        match self {
            Self::Machine(name)
            | Self::Kubelet(name)
            | Self::Node(name)
            | Self::ApiGroup(name)
            | Self::Finalizer(name) => text::mentions(message, name),
            Self::Workload(id) => names_a_workload(message, id),
            Self::Crd(kind, name) => {
                text::mentions(message, name)
                    || message.contains(&format!("kind \"{}\"", kind.name()))
            }
            Self::ClusterOperator(name) => {
                has_phrase(message, "cluster operator") && text::mentions(message, name)
            }
            _ => false,
        }
    }
}

/// A pod's name starts with its workload's. A name of one word, such as `apiserver`, needs its namespace beside it.
fn names_a_workload(message: &str, id: &ObjectId) -> bool {
    let mut words = message.split(|c: char| !c.is_alphanumeric() && c != '-');
    let is_there = words.any(|word| {
        word.strip_prefix(&*id.name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    });
    is_there && (id.name.contains('-') || text::mentions(message, &id.namespace))
}

/// A noun phrase, for the middle of a sentence.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine(name)
            | Self::Node(name)
            | Self::Host(name)
            | Self::Registry(name)
            | Self::Other(name) => f.write_str(name),
            Self::Runtime(node) => write!(f, "the container runtime on {node}"),
            Self::Kubelet(node) => write!(f, "the kubelet on {node}"),
            Self::Heartbeats => f.write_str("the renewal of Leases"),
            Self::EtcdDisk(node) => write!(f, "etcd's disk on {node}"),
            Self::EtcdMember(node) => write!(f, "etcd on {node}"),
            Self::Quorum => f.write_str("etcd's quorum"),
            Self::Etcd => f.write_str("etcd"),
            Self::ApiServer(node) => write!(f, "the API server on {node}"),
            Self::Api | Self::ApiCapacity => f.write_str("the API"),
            Self::Component(name, node) => write!(f, "{name} on {node}"),
            Self::Leader(name) => write!(f, "a leading {name}"),
            Self::Endpoint => f.write_str("the API's endpoint"),
            Self::InsideEndpoint => f.write_str("the API's internal endpoint"),
            Self::PathToPods => f.write_str("the path from the API servers to pods"),
            Self::Tokens => f.write_str("service-account authentication"),
            Self::Aggregation => f.write_str("the aggregated API"),
            Self::Duty(duty, None) => duty.fmt(f),
            Self::Duty(duty, Some(node)) => write!(f, "{duty} on {node}"),
            Self::Workload(id) => f.write_str(&id.name),
            Self::Service(id) => write!(f, "the Service {}", id.path()),
            Self::Webhook(name) => write!(f, "the webhook {name}"),
            Self::Conversion(group) => write!(f, "the conversion webhook of {group}"),
            Self::ApiGroup(group) => write!(f, "the API {group}"),
            Self::Crd(_, name) => write!(f, "the CRD {name}"),
            Self::Controller(group) => write!(f, "the controller of {group}"),
            Self::Resources(kind) => write!(f, "{} resources", kind.name()),
            Self::Finalizer(name) => write!(f, "the finalizer {name}"),
            Self::Policy(policy) => policy.fmt(f),
            Self::Scheduling(_) => f.write_str("a node to run on"),
            Self::Certificate(holder) => holder.fmt(f),
            Self::Operator(name) | Self::ClusterOperator(name) => write!(f, "the {name} operator"),
            Self::Rotation(name) => write!(f, "the {name} operator's certificate rotation"),
            Self::Rollout(name) => write!(f, "the {name} rollout"),
            Self::Pools => f.write_str("the machine config pools"),
            Self::Upgrade => f.write_str("the update"),
            Self::Configuration(name) => write!(f, "the configuration of {name}"),
            Self::Missing(object) => write!(f, "the {object}"),
            Self::Object(id) => id.fmt(f),
            Self::Clocks => f.write_str("the clocks"),
            Self::Rights(user) => write!(f, "the rights of {user}"),
            Self::Resolver(address) => write!(f, "the DNS server {address}"),
            Self::Encryption => f.write_str("the decryption of stored objects"),
            Self::Proxy => f.write_str("the HTTP proxy"),
            Self::ServiceRange => f.write_str("the Services' range of addresses"),
            Self::Cloud => f.write_str("the cloud's API"),
            Self::Any(_) => f.write_str("the platform"),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Api => f.write_str("the API"),
            Self::Kubelets => f.write_str("a kubelet"),
            Self::Ingress => f.write_str("the ingress router"),
            Self::Services => f.write_str("a Service"),
            Self::StaticPod(node) => write!(f, "a static pod on {node}"),
            Self::Host(host) => f.write_str(host),
        }
    }
}
