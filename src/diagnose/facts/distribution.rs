//! Which distribution a cluster is, by the marks that each leaves on its nodes and its version.

use super::flavor::Flavor;
use crate::diagnose::facts::inventory::Inventory;
use crate::model::{
    Kind,
    machine::Layout,
    view::{Node, Operand},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Distribution {
    OpenShift,
    #[strum(to_string = "kubeadm")]
    Kubeadm,
    Kubespray,
    #[strum(to_string = "k3s")]
    K3s,
    #[strum(to_string = "RKE2")]
    Rke2,
    #[strum(to_string = "k0s")]
    K0s,
    Talos,
    #[strum(to_string = "kOps")]
    Kops,
    #[strum(to_string = "EKS")]
    Eks,
    #[strum(to_string = "GKE")]
    Gke,
    #[strum(to_string = "AKS")]
    Aks,
    #[strum(to_string = "Kubernetes")]
    Unknown,
}

impl Distribution {
    /// As its makers write it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn of_version(version: &str) -> Option<Self> {
        let suffixes = [
            ("+k3s", Self::K3s),
            ("+rke2", Self::Rke2),
            ("+k0s", Self::K0s),
            ("-eks-", Self::Eks),
            ("-gke.", Self::Gke),
        ];
        suffixes
            .into_iter()
            .find(|(suffix, _)| version.contains(suffix))
            .map(|(_, found)| found)
    }

    fn of_node(node: Node<'_>) -> Option<Self> {
        if node.os_image().starts_with("Talos") {
            return Some(Self::Talos);
        }
        let keys = [
            ("kops.k8s.io/", Self::Kops),
            ("kubernetes.azure.com/cluster", Self::Aks),
            ("eks.amazonaws.com/", Self::Eks),
            ("cloud.google.com/gke-", Self::Gke),
        ];
        let marked = keys
            .into_iter()
            .find(|(prefix, _)| node.has_key_under(prefix));
        Self::of_version(node.kubelet_version()).or(marked.map(|(_, found)| found))
    }
}

impl Inventory<'_> {
    pub fn distribution(&self) -> Distribution {
        if self.flavor == Flavor::OpenShift {
            return Distribution::OpenShift;
        }
        let node = self
            .masters
            .first()
            .copied()
            .or_else(|| self.nodes().next());
        self.state
            .server_version()
            .and_then(Distribution::of_version)
            .or_else(|| Distribution::of_node(node?))
            .or_else(|| self.kind_of_kubeadm(node))
            .or_else(|| self.distribution_of_machines())
            .unwrap_or(Distribution::Unknown)
    }

    /// Kubespray runs kubeadm, but keeps its certificates in another folder.
    fn kind_of_kubeadm(&self, node: Option<Node<'_>>) -> Option<Distribution> {
        let server = self.static_pods(Operand::API_SERVER).next();
        let ca = server.and_then(|pod| pod.spec().flag("client-ca-file"));
        let has_local_proxy = self
            .state
            .within(&Kind::Pod, "kube-system")
            .any(|pod| pod.name().starts_with("nginx-proxy-"));
        if ca.is_some_and(|path| path.starts_with("/etc/kubernetes/ssl/")) || has_local_proxy {
            return Some(Distribution::Kubespray);
        }
        let is_labelled = server.is_some_and(|pod| pod.0.label("component").is_some());
        (is_labelled || node?.has_key_under("kubeadm.")).then_some(Distribution::Kubeadm)
    }

    fn distribution_of_machines(&self) -> Option<Distribution> {
        // Logs alone do not show that it is kubeadm's.
        let mut telling = self
            .state
            .machines()
            .filter(|own| !own.has_only_logs || own.layout != Layout::Kubeadm);
        Some(telling.next()?.layout.into())
    }
}

impl From<Layout> for Distribution {
    fn from(layout: Layout) -> Self {
        match layout {
            Layout::Kubeadm => Self::Kubeadm,
            Layout::OpenShift => Self::OpenShift,
            Layout::K3s => Self::K3s,
            Layout::Rke2 => Self::Rke2,
            Layout::K0s => Self::K0s,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn each_distribution_is_known_by_its_own_mark() {
        let version = |version| json!({"status": {"nodeInfo": {"kubeletVersion": version}}});
        let label = |key: &str| json!({"metadata": {"labels": {key: "a"}}});
        let marks = [
            (json!({}), Distribution::Kubeadm),
            (version("v1.31.4+k3s1"), Distribution::K3s),
            (version("v1.31.4+rke2r1"), Distribution::Rke2),
            (version("v1.31.4+k0s"), Distribution::K0s),
            (version("v1.31.4-eks-a737599"), Distribution::Eks),
            (version("v1.31.4-gke.100"), Distribution::Gke),
            (label("kubernetes.azure.com/cluster"), Distribution::Aks),
            (label("kops.k8s.io/instancegroup"), Distribution::Kops),
            (
                json!({"status": {"nodeInfo": {"osImage": "Talos (v1.9.0)"}}}),
                Distribution::Talos,
            ),
        ];
        for (mark, distribution) in marks {
            let snapshot = World::kubeadm()
                .patch(Kind::Node, "master-0", mark)
                .snapshot();
            assert_eq!(snapshot.cluster().distribution(), distribution);
        }
    }

    #[test]
    fn a_node_that_runs_an_api_server_is_a_master_whatever_its_labels() {
        let unlabelled = json!({"metadata": {"labels": null}});
        let snapshot = World::kubeadm()
            .patch(Kind::Node, "master-1", unlabelled)
            .snapshot();
        assert_eq!(snapshot.cluster().masters.len(), 3);
    }
}
