//! The jobs that every cluster needs some workload to do, and how to tell which workload does one.

use std::fmt;

use crate::model::view::Operand;
use crate::model::{Kind, ObjectId, text, view::PodSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    /// Carries the API servers' calls to nodes and pods.
    Tunnel,
    Kms,
    Etcd,
    Ingress,
    /// Holds the API's virtual address, or balances it.
    ApiAddress,
    ServiceProxy,
    Dns,
    CloudController,
    Storage,
    /// The network plugin's agent on each node.
    PodNetwork,
    /// What those agents get their configuration from.
    NetworkControl,
}

/// Whole words of a workload's name or image. They count only if its spec fits the duty too.
const NAMES: &[(Duty, &[&str])] = &[
    (
        Duty::Tunnel,
        &[
            "konnectivity",
            "network-proxy",
            "tunnelfront",
            "aks-link",
            "vpn-shoot",
        ],
    ),
    (Duty::Kms, &["kms", "encryption-provider"]),
    (Duty::Etcd, &["etcd"]),
    (Duty::Ingress, &["ingress", "router-default", "traefik"]),
    (
        Duty::ApiAddress,
        &[
            "kube-vip",
            "keepalived",
            "haproxy",
            "nginx-proxy",
            "nllb",
            "apiserver-proxy",
        ],
    ),
    (Duty::ServiceProxy, &["kube-proxy"]),
    (
        Duty::Dns,
        &[
            "coredns",
            "kube-dns",
            "dns-default",
            "localdns",
            "local-dns",
            "dns-node-cache",
        ],
    ),
    (
        Duty::CloudController,
        &[
            "cloud-controller",
            "cloud-provider",
            "cloud-node-manager",
            "ccm",
            "vsphere-cpi",
        ],
    ),
    (Duty::Storage, &["csi"]),
    (
        Duty::PodNetwork,
        &[
            "cni",
            "flannel",
            "flanneld",
            "calico",
            "canal",
            "cilium",
            "weave",
            "antrea",
            "kindnet",
            "kindnetd",
            "ovn",
            "ovnkube",
            "openvswitch",
            "sdn",
            "multus",
            "aws-node",
            "kube-router",
            "anetd",
            "network-node-identity",
        ],
    ),
];

impl Duty {
    pub fn of(id: &ObjectId, spec: PodSpec<'_>) -> Option<Self> {
        // These manage or watch such a workload, and do not do its job.
        if text::contains_any(
            &id.name,
            &["autoscaler", "canary", "exporter", "backup", "-operator"],
        ) && !spec.uses_host_network()
        {
            return None;
        }
        let mut programs = spec.images().filter_map(|image| {
            image
                .split('@')
                .next()?
                .rsplit('/')
                .next()?
                .split(':')
                .next()
        });
        let named = Self::named_in(&id.name).or_else(|| Self::named_in(programs.next()?));
        let is_on_every_node = id.kind == Kind::DaemonSet;
        let duty = match named {
            Some(Self::PodNetwork) if !is_on_every_node => Some(Self::NetworkControl),
            Some(duty) => Some(duty),
            None if spec.ports().any(|port| port == 53) => Some(Self::Dns),
            None if is_on_every_node && spec.host_paths().any(|path| path.contains("/cni")) => {
                Some(Self::PodNetwork)
            }
            None => None,
        };
        duty.filter(|duty| duty.can_be_done_by(id, spec))
    }

    fn can_be_done_by(self, id: &ObjectId, spec: PodSpec<'_>) -> bool {
        let is_on_every_node = id.kind == Kind::DaemonSet;
        let reaches_the_host = spec.uses_host_network() || spec.host_paths().next().is_some();
        let is_of_the_platform =
            reaches_the_host || spec.is_system_critical() || is_system_namespace(&id.namespace);
        match self {
            // An API server calls it on a socket of its own machine.
            Self::Kms => id.kind == Kind::Pod || (is_on_every_node && reaches_the_host),
            Self::ApiAddress | Self::Etcd => {
                id.kind == Kind::Pod || (is_on_every_node && spec.uses_host_network())
            }
            Self::PodNetwork | Self::ServiceProxy => reaches_the_host || spec.is_system_critical(),
            Self::Dns => is_of_the_platform || spec.ports().any(|port| port == 53),
            Self::Tunnel | Self::NetworkControl | Self::CloudController | Self::Storage => {
                is_of_the_platform
            }
            Self::Ingress => true,
        }
    }

    /// From the name of a workload, a program or a socket.
    pub fn named_in(name: &str) -> Option<Self> {
        let padded = format!(
            "-{}-",
            name.replace(|c: char| !c.is_ascii_alphabetic(), "-")
        );
        // A plugin's socket is often named in one word, as in `kmsplugin`.
        let padded = padded.replace("plugin-", "-");
        let has = |word: &&str| padded.contains(&format!("-{word}-"));
        NAMES
            .iter()
            .find(|(_, words)| words.iter().any(has))
            .map(|(duty, _)| *duty)
    }

    /// Whether a node's own copy serves that node alone, if there is one on each.
    pub fn is_local(self) -> bool {
        matches!(
            self,
            Self::Kms
                | Self::Etcd
                | Self::ServiceProxy
                | Self::PodNetwork
                | Self::Dns
                | Self::Storage
        )
    }
}

impl fmt::Display for Duty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tunnel => "the tunnel to the nodes",
            Self::Kms => "the KMS plugin",
            Self::Etcd => "etcd",
            Self::Ingress => "ingress",
            Self::ApiAddress => "the API's address",
            Self::ServiceProxy => "the service proxy",
            Self::Dns => "cluster DNS",
            Self::CloudController => "the cloud controller",
            Self::Storage => "storage",
            Self::PodNetwork => "the pod network",
            Self::NetworkControl => "the network's controller",
        })
    }
}

pub fn is_system_namespace(namespace: &str) -> bool {
    // Catalogue pods fail for ever in a disconnected cluster, and harm nothing.
    Operand::is_system_namespace(namespace) && namespace != "openshift-marketplace"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::view::Workload, testing::*};

    #[test]
    fn a_name_only_confirms_what_the_spec_allows() {
        let socket = json!({"volumes": [{"hostPath": {"path": "/var/run/kms"}}]});
        for (kind, path, spec, duty) in [
            (
                Kind::DaemonSet,
                "kube-system/aws-kms-plugin",
                socket,
                Some(Duty::Kms),
            ),
            (
                Kind::Deployment,
                "kube-system/ack-kms-controller",
                json!({}),
                None,
            ),
            (
                Kind::DaemonSet,
                "kube-system/weave-net",
                json!({"hostNetwork": true}),
                Some(Duty::PodNetwork),
            ),
            (Kind::Deployment, "flux/weave-gitops", json!({}), None),
            (Kind::DaemonSet, "shop/sdn-dashboard", json!({}), None),
            (
                Kind::DaemonSet,
                "kube-system/provnet",
                json!({"hostNetwork": true}),
                None,
            ),
        ] {
            let workload = known(kind, path, json!({"spec": {"template": {"spec": spec}}}));
            assert_eq!(
                Duty::of(&workload.id, Workload(&workload).template()),
                duty,
                "{path}"
            );
        }
    }
}
