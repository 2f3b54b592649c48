//! The kinds of cluster that a decision may be limited to.

use crate::diagnose::{Cluster, Distribution, Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    OpenShift,
    NotOpenShift,
    /// Kubespray too, since it runs kubeadm.
    Kubeadm,
    K3sOrRke2,
    /// The API server, the controller manager and the scheduler are static pods.
    StaticPods,
    /// They run inside the distribution's own service.
    OneService,
    /// A provider runs the control plane, and the user has no access to it.
    Managed,
    SelfManaged,
    /// Self-managed and not OpenShift, so that no operator owns the masters' files.
    SelfManagedKubernetes,
}

impl Setup {
    pub fn fits(self, cluster: &Cluster<'_>) -> bool {
        use Distribution::{Aks, Eks, Gke, K0s, K3s, Kubeadm, Kubespray, OpenShift, Rke2, Unknown};

        let distribution = cluster.distribution();
        let is_one_service = matches!(distribution, K3s | K0s);
        // k0s's controllers are no nodes either, but they are the user's own.
        let is_managed = matches!(distribution, Eks | Gke | Aks)
            || (matches!(distribution, OpenShift | Unknown)
                && cluster.topology() == Topology::Managed);
        match self {
            Self::OpenShift => distribution == OpenShift,
            Self::NotOpenShift => distribution != OpenShift,
            Self::Kubeadm => matches!(distribution, Kubeadm | Kubespray),
            Self::K3sOrRke2 => matches!(distribution, K3s | Rke2),
            Self::StaticPods => !is_managed && !is_one_service,
            Self::OneService => is_one_service,
            Self::Managed => is_managed,
            Self::SelfManaged => !is_managed,
            Self::SelfManagedKubernetes => !is_managed && distribution != OpenShift,
        }
    }

    /// Where the decision holds, for a reader who has no cluster at hand.
    pub fn words(self) -> &'static str {
        match self {
            Self::OpenShift => "on OpenShift",
            Self::NotOpenShift => "except on OpenShift",
            Self::Kubeadm => "with kubeadm",
            Self::K3sOrRke2 => "on k3s and RKE2",
            Self::StaticPods => "with static pods",
            Self::OneService => "on k3s and k0s",
            Self::Managed => "on a managed control plane",
            Self::SelfManaged => "on your own control plane",
            Self::SelfManagedKubernetes => "on your own control plane, except on OpenShift",
        }
    }
}
