//! What a decision or a warning may depend on: the kind of cluster, and its version.

use crate::{
    diagnose::{Cluster, Distribution, Topology, catalogue::Setup},
    model::view::Version,
};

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
            Self::SeveralMasters => {
                !matches!(cluster.topology(), Topology::SingleNode | Topology::Managed)
            }
            Self::Kubeadm => matches!(distribution, Kubeadm | Kubespray),
            Self::K3sOrRke2 => matches!(distribution, K3s | Rke2),
            Self::Supervised => matches!(distribution, K3s | Rke2 | K0s),
            Self::StaticPods => !is_managed && !is_one_service,
            Self::OneService => is_one_service,
            Self::Managed => is_managed,
            Self::SelfManaged => !is_managed,
            Self::SelfManagedKubernetes => !is_managed && distribution != OpenShift,
        }
    }
}

impl Cluster<'_> {
    pub fn running_version(&self) -> Option<Version> {
        Version::parse(&self.version()?)
    }
}
