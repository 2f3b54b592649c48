//! The kinds of cluster that a decision may be limited to.

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Setup {
    #[serde(rename = "openshift")]
    OpenShift,
    #[serde(rename = "not-openshift")]
    NotOpenShift,
    SeveralMasters,
    /// Kubespray too, since it runs kubeadm.
    Kubeadm,
    K3sOrRke2,
    /// One service starts all else, and issues the certificates.
    Supervised,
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
    /// Where the decision holds, for a reader who has no cluster at hand.
    pub fn words(self) -> &'static str {
        match self {
            Self::OpenShift => "on OpenShift",
            Self::NotOpenShift => "except on OpenShift",
            Self::SeveralMasters => "with several masters",
            Self::Kubeadm => "with kubeadm",
            Self::K3sOrRke2 => "on k3s and RKE2",
            Self::Supervised => "on k3s, RKE2 and k0s",
            Self::StaticPods => "with static pods",
            Self::OneService => "on k3s and k0s",
            Self::Managed => "on a managed control plane",
            Self::SelfManaged => "on your own control plane",
            Self::SelfManagedKubernetes => "on your own control plane, except on OpenShift",
        }
    }
}
