//! Where each distribution documents a repair.

use crate::diagnose::{Area, Cluster, Distribution, Finding, map::Part, rules::links};

/// The rule's own page, unless the distribution has a procedure that replaces it.
pub(super) fn of(cluster: &Cluster<'_>, finding: &Finding) -> &'static str {
    use Distribution::{K0s, K3s, Kops, OpenShift, Rke2, Talos};
    match (finding.area(), cluster.distribution()) {
        (Area::Etcd, OpenShift) if cluster.has_lost_quorum() => {
            "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/quorum-restoration.html"
        }
        (Area::Etcd, OpenShift)
            if finding.links.nodes.is_empty() || !is_about_an_etcd_member(finding) =>
        {
            "https://github.com/openshift/runbooks/tree/master/alerts/cluster-etcd-operator"
        }
        (Area::Etcd, OpenShift) => {
            "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/replacing-unhealthy-etcd-member.html"
        }
        (Area::Etcd, K3s) => "https://docs.k3s.io/cli/etcd-snapshot",
        (Area::Etcd, Rke2) => "https://docs.rke2.io/datastore/backup_restore",
        (Area::Etcd, K0s) => "https://docs.k0sproject.io/stable/backup/",
        (Area::Etcd, Talos) => "https://www.talos.dev/latest/advanced/disaster-recovery/",
        (Area::Etcd, Kops) => "https://kops.sigs.k8s.io/operations/etcd_backup_restore_encryption/",
        (Area::Node, OpenShift) if !finding.is_planned() && finding.rule.link != links::CLOCKS => {
            "https://docs.okd.io/latest/support/troubleshooting/verifying-node-health.html"
        }
        (Area::Certificate, OpenShift) => {
            "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/scenario-3-expired-certs.html"
        }
        (Area::Certificate, K3s) => "https://docs.k3s.io/cli/certificate",
        (Area::Certificate, Rke2) => "https://docs.rke2.io/security/certificates",
        (_, distribution) => {
            super::counterpart::of(finding.rule.link, distribution).unwrap_or(finding.rule.link)
        }
    }
}

fn is_about_an_etcd_member(finding: &Finding) -> bool {
    let mut parts = finding.parts().iter().chain(&finding.links.breaks);
    parts.any(|part| matches!(part, Part::EtcdMember(_)))
}
