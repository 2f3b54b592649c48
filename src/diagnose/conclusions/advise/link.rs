//! Which page documents a finding's repair.

use crate::diagnose::{
    Area, Cluster, Distribution, Finding, Topology, advice::restores_quorum, catalogue::pages,
    map::Part,
};

pub(super) fn of(cluster: &Cluster<'_>, finding: &Finding, link: &'static str) -> &'static str {
    let distribution = cluster.distribution();
    let link = match distribution {
        Distribution::OpenShift => on_openshift(cluster, finding, link),
        _ => link,
    };
    on(distribution, link)
}

fn on(distribution: Distribution, link: &'static str) -> &'static str {
    let own = distribution.name().to_lowercase();
    match distribution {
        Distribution::OpenShift => pages::url(link, &[&own]),
        Distribution::Kubeadm | Distribution::Kubespray | Distribution::Unknown => {
            pages::url(link, &[&own, "not-openshift"])
        }
        _ => pages::url(link, &[&own, "not-openshift", "without-kubeadm"]),
    }
}

/// OpenShift has several pages in the place of some general ones.
fn on_openshift(cluster: &Cluster<'_>, finding: &Finding, link: &'static str) -> &'static str {
    let has_lost_quorum = || cluster.has_lost_quorum() || finding.parts().contains(&Part::Quorum);

    match link {
        "debug-cluster" | "kubeadm-reconfigure" if finding.area() == Area::Node => {
            "openshift-nodes"
        }
        "etcd-members" | "etcd-recovery" if cluster.topology() == Topology::TwoNode => {
            "openshift-two-nodes"
        }
        "etcd-members" | "etcd-recovery" if has_lost_quorum() => match cluster.running_version() {
            // The steps differ from one release to the next.
            Some(version) if !restores_quorum(version) => {
                pages::of_release("openshift-restore", version.minor)
            }
            _ => "openshift-quorum",
        },
        link => link,
    }
}

#[cfg(test)]
mod tests {

    #[test]
    fn each_distribution_is_sent_only_to_pages_that_fit_it() {
        use crate::diagnose::{Area, Distribution::*, catalogue};
        let only_on_openshift = [
            "certificate.rotation-overdue",
            "config.rejected",
            "config.unsupported-override",
        ];
        for rule in catalogue::ALL.iter() {
            let is_openshifts =
                matches!(rule.area, Area::Operator | Area::Revision | Area::Upgrade)
                    || only_on_openshift.contains(&rule.id);
            for distribution in [
                OpenShift, Kubeadm, Kubespray, Unknown, K3s, Rke2, K0s, Talos, Kops, Eks, Gke, Aks,
            ] {
                let link = super::on(distribution, &rule.link);
                let is_of = |name| link.contains(name);
                assert!(link.starts_with("https://"), "{link}");
                assert!(
                    distribution == OpenShift
                        || is_openshifts
                        || !(is_of("okd.io") || is_of("openshift")),
                    "{link}"
                );
                assert!(
                    matches!(distribution, Kubeadm | Kubespray | Unknown) || !is_of("kubeadm"),
                    "{link}"
                );
            }
        }
    }
}
