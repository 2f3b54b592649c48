//! What each part needs in order to work. Each list has the nearest need first.

use super::{Class, Holder, Part};
use crate::diagnose::facts::{cluster::Cluster, duty::Duty};
use crate::model::view::{Operand, ServiceRef};

#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub on: Part,
    pub when: Threshold,
}

/// How badly the needed part must fail to explain a failure of the part that needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threshold {
    /// Any trouble will do.
    Unwell,
    /// Only an outage. If a warning were enough, the API servers would explain everything.
    Out,
    /// Only planned work, which excuses it.
    Planned,
}

impl Need {
    pub fn unwell(on: Part) -> Self {
        Self {
            on,
            when: Threshold::Unwell,
        }
    }

    pub fn out(on: Part) -> Self {
        Self {
            on,
            when: Threshold::Out,
        }
    }
}

/// Cluster operators whose health checks go through what another manages.
const OPERATOR_NEEDS: &[(&str, &str)] = &[
    ("authentication", "ingress"),
    ("console", "authentication"),
    ("console", "ingress"),
    // Its garbage collector asks Prometheus whether an alert fires.
    ("kube-controller-manager", "monitoring"),
];

pub fn needs(cluster: &Cluster<'_>, part: &Part) -> Vec<Need> {
    let any = |class| Need::out(Part::Any(class));
    let api = || Need::out(Part::Api);
    let controllers = || Need::out(Part::Leader(Operand::CONTROLLER_MANAGER.name));
    let scheduler = || Need::out(Part::Leader(Operand::SCHEDULER.name));
    let duty = |duty| Need::out(Part::everywhere(duty));
    match part {
        Part::Runtime(node) => vec![Need::unwell(Part::Machine(node.clone()))],
        Part::Kubelet(node) => vec![
            Need::out(Part::Runtime(node.clone())),
            Need::unwell(Part::Machine(node.clone())),
        ],
        Part::Node(node) => beneath_pods(node),
        Part::EtcdMember(node) => [beneath_pods(node), vec![Need::out(Part::Quorum)]].concat(),
        Part::ApiServer(node) => {
            let its_own = vec![
                Need::out(Part::EtcdMember(node.clone())),
                Need::out(Part::Quorum),
                Need::out(Part::on_node(Duty::Kms, node)),
                Need::unwell(Part::Etcd),
            ];
            [beneath_pods(node), its_own].concat()
        }
        Part::Component(_, node) => [
            beneath_pods(node),
            vec![Need::out(Part::ApiServer(node.clone())), api()],
        ]
        .concat(),
        Part::Leader(name) => vec![
            api(),
            Need::unwell(Part::Any(Class::Component(name))),
            any(Class::EtcdMember),
            any(Class::ApiServer),
            Need::unwell(Part::ApiCapacity),
        ],
        // A Lease bears the time of its own node.
        Part::Heartbeats => vec![api(), Need::unwell(Part::Clocks)],
        Part::ApiCapacity => vec![Need::unwell(Part::Etcd)],
        Part::Endpoint => vec![
            Need::out(Part::Quorum),
            any(Class::ApiServer),
            any(Class::EtcdMember),
            api(),
        ],
        Part::InsideEndpoint => vec![
            Need::out(Part::Quorum),
            Need {
                on: Part::Any(Class::ApiServer),
                when: Threshold::Planned,
            },
        ],
        // Without a controller manager, a dead node's pods go on saying that they are ready.
        Part::PathToPods => vec![duty(Duty::Tunnel), controllers()],
        Part::Duty(Duty::PodNetwork, _) => vec![duty(Duty::NetworkControl), controllers()],
        Part::Duty(Duty::ServiceProxy, node) => vec![
            api(),
            Need::out(Part::Duty(Duty::PodNetwork, node.clone())),
            any(Class::ApiServer),
        ],
        Part::Duty(Duty::Dns, _) => vec![duty(Duty::PodNetwork), duty(Duty::ServiceProxy)],
        Part::Duty(Duty::Ingress, _) => vec![
            duty(Duty::Tunnel),
            duty(Duty::ApiAddress),
            duty(Duty::PodNetwork),
            any(Class::Node),
        ],
        // These make the Secrets that pods mount.
        Part::Missing(_) => [
            "openshift-service-ca",
            "openshift-cloud-credential-operator",
            "cert-manager",
        ]
        .map(|namespace| Need::unwell(Part::Any(Class::WorkloadIn(namespace.to_owned()))))
        .to_vec(),
        Part::Service(id) => {
            let nodes = ServiceRef::of(id)
                .endpoints(cluster.state)
                .filter_map(|endpoint| endpoint.node);
            nodes
                .map(|node| Need::out(Part::Node(node.to_owned())))
                .collect()
        }
        Part::ApiGroup(_) => vec![duty(Duty::Tunnel), Need::out(Part::PathToPods), api()],
        Part::Resources(_) => vec![controllers()],
        Part::Rollout(name) => vec![
            Need::unwell(Part::Operator((*name).to_owned())),
            api(),
            controllers(),
            scheduler(),
        ],
        Part::ClusterOperator(name) => {
            let mut needs: Vec<_> = cluster
                .namespaces_of(name)
                .into_iter()
                .map(|namespace| Need::unwell(Part::Any(Class::WorkloadIn(namespace))))
                .collect();
            needs.extend([api(), controllers(), scheduler()]);
            let others = OPERATOR_NEEDS
                .iter()
                .filter(|(operator, _)| operator == name);
            needs.extend(
                others.map(|(_, other)| Need::out(Part::ClusterOperator((*other).to_owned()))),
            );
            needs.extend([
                duty(Duty::PodNetwork),
                duty(Duty::Dns),
                any(Class::AggregatedApi),
            ]);
            needs
        }
        Part::Upgrade => vec![
            Need::unwell(Part::Pools),
            Need::unwell(Part::Any(Class::Platform)),
        ],
        _ => Vec::new(),
    }
}

fn beneath_pods(node: &str) -> Vec<Need> {
    vec![
        Need::out(Part::Kubelet(node.to_owned())),
        Need::out(Part::Runtime(node.to_owned())),
        Need::unwell(Part::Machine(node.to_owned())),
    ]
}

/// The control plane complains of much that cannot take it down: an API server stays up whatever its webhooks do.
pub fn can_be_broken_by(part: &Part, blamed: &Part) -> bool {
    let is_storage = matches!(
        blamed,
        Part::EtcdMember(_) | Part::Any(Class::EtcdMember) | Part::Etcd | Part::Quorum
    );
    match part {
        Part::ApiServer(_) => {
            is_storage
                || matches!(
                    blamed,
                    Part::Duty(Duty::Kms, _)
                        | Part::Encryption
                        | Part::Certificate(Holder::StaticPod(_))
                )
        }
        Part::EtcdMember(_) => matches!(blamed, Part::Certificate(Holder::StaticPod(_))),
        Part::Node(node) => blamed.node() == Some(node) && !matches!(blamed, Part::ApiServer(_)),
        _ => true,
    }
}
