//! Which page documents a finding's repair.

use super::counterpart;
use crate::{
    diagnose::{
        Area, Cluster, Distribution, Finding, Topology, advice::etcd::restores_quorum, map::Part,
        rules::links,
    },
    model::view::Version,
};

pub(super) fn of(cluster: &Cluster<'_>, finding: &Finding) -> &'static str {
    let distribution = cluster.distribution();
    if distribution == Distribution::OpenShift
        && let Some(link) = for_this_incident(cluster, finding)
    {
        return link;
    }
    counterpart::of(finding.rule.link, distribution)
}

/// Where OpenShift has several pages in the place of the rule's one.
fn for_this_incident(cluster: &Cluster<'_>, finding: &Finding) -> Option<&'static str> {
    match (finding.area(), finding.rule.link) {
        (Area::Node, links::DEBUG_CLUSTER | links::KUBEADM_RECONFIGURE) => {
            Some(links::OPENSHIFT_NODES)
        }
        (_, links::ETCD_MEMBERS | links::ETCD_RECOVERY)
            if cluster.topology() == Topology::TwoNode =>
        {
            Some(
                "https://docs.okd.io/latest/installing/installing_two_node_cluster/installing_tnf/install-post-tnf.html",
            )
        }
        (_, links::ETCD_MEMBERS | links::ETCD_RECOVERY)
            if cluster.has_lost_quorum() || finding.parts().contains(&Part::Quorum) =>
        {
            Some(restoring_quorum(cluster))
        }
        _ => None,
    }
}

fn restoring_quorum(cluster: &Cluster<'_>) -> &'static str {
    let version = cluster
        .version()
        .and_then(|version| Version::parse(&version));
    if version.is_none_or(restores_quorum) {
        "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/quorum-restoration.html"
    } else {
        "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/scenario-2-restoring-cluster-state.html"
    }
}
