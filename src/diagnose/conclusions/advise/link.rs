//! Where each distribution documents a repair.

use super::counterpart;
use crate::{
    diagnose::{
        Area, Cluster, Distribution, Finding, advice::etcd::restores_quorum, map::Part,
        rules::links,
    },
    model::view::Version,
};

/// The rule's own page, unless the distribution has a procedure that replaces it.
pub(super) fn of(cluster: &Cluster<'_>, finding: &Finding) -> &'static str {
    let general = finding.rule.link;
    let distribution = cluster.distribution();
    let own = match (finding.area(), distribution) {
        (Area::Etcd, Distribution::OpenShift) => Some(etcd_on_openshift(cluster, finding)),
        (Area::Etcd, _) => etcd(general, distribution),
        (Area::Certificate, _) => certificates(general, distribution),
        (Area::Node, Distribution::OpenShift)
            if !finding.is_planned() && general != links::CLOCKS =>
        {
            Some("https://docs.okd.io/latest/support/troubleshooting/verifying-node-health.html")
        }
        _ => None,
    };
    own.or_else(|| counterpart::of(general, distribution))
        .unwrap_or(general)
}

fn etcd_on_openshift(cluster: &Cluster<'_>, finding: &Finding) -> &'static str {
    let mut parts = finding.parts().iter().chain(&finding.links.breaks);
    let is_about_a_member = parts.any(|part| matches!(part, Part::EtcdMember(_)));
    let version = cluster
        .version()
        .and_then(|version| Version::parse(&version));
    if !cluster.has_lost_quorum() && is_about_a_member && !finding.links.nodes.is_empty() {
        "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/replacing-unhealthy-etcd-member.html"
    } else if !cluster.has_lost_quorum() {
        "https://github.com/openshift/runbooks/tree/master/alerts/cluster-etcd-operator"
    } else if version.is_none_or(restores_quorum) {
        "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/quorum-restoration.html"
    } else {
        "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/scenario-2-restoring-cluster-state.html"
    }
}

/// A page on backups says nothing of a slow disk or a full database, so etcd's own page stays for those.
fn etcd(general: &str, distribution: Distribution) -> Option<&'static str> {
    use Distribution::{K0s, K3s, Kops, Kubespray, Rke2, Talos};
    use links::{ETCD_MAINTENANCE, ETCD_MEMBERS, ETCD_RECOVERY};
    Some(match (general, distribution) {
        (ETCD_RECOVERY | ETCD_MEMBERS, K3s) => "https://docs.k3s.io/cli/etcd-snapshot",
        (ETCD_RECOVERY | ETCD_MEMBERS, Rke2) => "https://docs.rke2.io/datastore/backup_restore",
        (ETCD_RECOVERY, K0s) => "https://docs.k0sproject.io/stable/backup/",
        (ETCD_MEMBERS, K0s) => "https://docs.k0sproject.io/stable/remove_controller/",
        (ETCD_RECOVERY | ETCD_MEMBERS, Talos) => {
            "https://docs.siderolabs.com/talos/v1.13/build-and-extend-talos/cluster-operations-and-maintenance/disaster-recovery"
        }
        (ETCD_MAINTENANCE, Talos) => {
            "https://docs.siderolabs.com/talos/v1.13/build-and-extend-talos/cluster-operations-and-maintenance/etcd-maintenance"
        }
        (ETCD_RECOVERY | ETCD_MEMBERS, Kubespray) => {
            "https://github.com/kubernetes-sigs/kubespray/blob/master/docs/operations/recover-control-plane.md"
        }
        (ETCD_RECOVERY | ETCD_MEMBERS, Kops) => {
            "https://kops.sigs.k8s.io/operations/etcd_backup_restore_encryption/"
        }
        _ => return None,
    })
}

fn certificates(general: &str, distribution: Distribution) -> Option<&'static str> {
    use Distribution::{K0s, K3s, Kops, OpenShift, Rke2, Talos};
    use links::{KUBEADM_CERTIFICATES, KUBELET_BOOTSTRAP, KUBELET_CERTIFICATE, PKI};
    Some(match (general, distribution) {
        (KUBEADM_CERTIFICATES | KUBELET_BOOTSTRAP | KUBELET_CERTIFICATE, OpenShift) => {
            links::OPENSHIFT_CERTIFICATES
        }
        (KUBEADM_CERTIFICATES | KUBELET_CERTIFICATE | PKI, K3s) => {
            "https://docs.k3s.io/cli/certificate"
        }
        (KUBEADM_CERTIFICATES | KUBELET_CERTIFICATE | PKI, Rke2) => {
            "https://docs.rke2.io/security/certificates"
        }
        (KUBEADM_CERTIFICATES, K0s | Talos | Kops) => PKI,
        (KUBELET_CERTIFICATE, K0s | Talos | Kops) => KUBELET_BOOTSTRAP,
        _ => return None,
    })
}
