//! The programs of a control-plane machine, and how each distribution arranges them.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

/// From the foundations up.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Program {
    #[strum(to_string = "the kernel")]
    Kernel,
    /// The service of k3s, RKE2 or k0s, which starts all the others.
    #[strum(to_string = "the Kubernetes service")]
    Supervisor,
    #[strum(to_string = "the container runtime")]
    Runtime,
    Kubelet,
    Etcd,
    #[strum(to_string = "kube-apiserver")]
    ApiServer,
    #[strum(to_string = "kube-controller-manager")]
    ControllerManager,
    #[strum(to_string = "kube-scheduler")]
    Scheduler,
    /// What holds the API's address on this machine: kube-vip, keepalived or HAProxy.
    #[strum(to_string = "the load balancer")]
    Balancer,
}

impl Program {
    /// Those that a control plane needs, from the foundations up.
    pub const CONTROL_PLANE: [Self; 7] = [
        Self::Supervisor,
        Self::Runtime,
        Self::Kubelet,
        Self::Etcd,
        Self::ApiServer,
        Self::ControllerManager,
        Self::Scheduler,
    ];

    /// By the name of a unit, a container or a process.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches(".service") {
            "kernel" => Self::Kernel,
            "k3s" | "k3s-server" | "rke2" | "rke2-server" | "k0s" | "k0scontroller" => {
                Self::Supervisor
            }
            "containerd" | "cri" | "crio" | "docker" | "dockerd" | "cri-docker" | "cri-dockerd" => {
                Self::Runtime
            }
            "kubelet" | "kubenswrapper" | "hyperkube" => Self::Kubelet,
            "etcd" | "etcd-member" => Self::Etcd,
            "kube-apiserver" => Self::ApiServer,
            // The kernel keeps 15 characters of a process's name.
            "kube-controller-manager" | "kube-controller" => Self::ControllerManager,
            "kube-scheduler" => Self::Scheduler,
            "kube-vip" | "haproxy" | "keepalived" => Self::Balancer,
            _ => return None,
        })
    }

    /// Whether most distributions run it as a static pod.
    pub fn is_a_static_pod(self) -> bool {
        matches!(
            self,
            Self::Etcd | Self::ApiServer | Self::ControllerManager | Self::Scheduler
        )
    }

    /// Whether only one copy of it works at a time, so that a peer can take its work over.
    pub fn is_elected(self) -> bool {
        matches!(
            self,
            Self::ControllerManager | Self::Scheduler | Self::Balancer
        )
    }

    /// The port that it listens on by default.
    pub fn default_port(self) -> Option<u16> {
        match self {
            Self::Kubelet => Some(10250),
            Self::Etcd => Some(2379),
            Self::ApiServer => Some(6443),
            Self::ControllerManager => Some(10257),
            Self::Scheduler => Some(10259),
            Self::Kernel | Self::Supervisor | Self::Runtime | Self::Balancer => None,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Whose paths and services a machine has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    #[default]
    Kubeadm,
    OpenShift,
    K3s,
    Rke2,
    K0s,
}

impl Layout {
    /// The unit of the service that starts everything else.
    pub fn supervisor(self) -> Option<&'static str> {
        match self {
            Self::Kubeadm | Self::OpenShift => None,
            Self::K3s => Some("k3s"),
            Self::Rke2 => Some("rke2-server"),
            Self::K0s => Some("k0scontroller"),
        }
    }

    /// Where the control plane's manifests are, if it runs as static pods.
    pub fn manifest_folder(self) -> Option<&'static str> {
        match self {
            Self::Kubeadm | Self::OpenShift => Some("/etc/kubernetes/manifests"),
            Self::Rke2 => Some("/var/lib/rancher/rke2/agent/pod-manifests"),
            Self::K3s | Self::K0s => None,
        }
    }

    /// Where etcd keeps its data by default. On k3s, SQLite's is there too.
    pub fn data_folder(self) -> &'static str {
        match self {
            Self::Kubeadm | Self::OpenShift => "/var/lib/etcd",
            Self::K3s => "/var/lib/rancher/k3s/server/db",
            Self::Rke2 => "/var/lib/rancher/rke2/server/db",
            Self::K0s => "/var/lib/k0s/etcd",
        }
    }

    /// Where the runtime keeps images and containers by default.
    pub fn runtime_folder(self) -> &'static str {
        match self {
            Self::Kubeadm => "/var/lib/containerd",
            Self::OpenShift => "/var/lib/containers",
            Self::K3s => "/var/lib/rancher/k3s/agent",
            Self::Rke2 => "/var/lib/rancher/rke2/agent",
            Self::K0s => "/var/lib/k0s",
        }
    }
}
