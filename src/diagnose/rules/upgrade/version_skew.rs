use crate::diagnose::rules::prelude::*;
use crate::diagnose::upgrade::versions::{self, Skew};

static RULE: RuleId = RuleId("upgrade.version-skew");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let skews = versions::skews(&versions::by_node(cluster));
    let mut finding = RULE.warning(describe(skews.first()?));
    for skew in &skews {
        let stated = Evidence::new(ObjectId::node(skew.node), describe(skew), None);
        finding = finding
            .on(skew.node)
            .explains(Part::Node(skew.node.to_owned()))
            .evidence([stated]);
    }
    for (pod, version) in cluster.component_versions(Operand::API_SERVER) {
        finding = finding.evidence([Evidence::proof(&pod.0.id, format!("runs {version}"))]);
    }
    Some(finding.part(Part::Other("the versions".to_owned())))
}

fn describe(skew: &Skew<'_>) -> String {
    let how = if skew.version > skew.server {
        "newer than"
    } else {
        "too old for"
    };
    format!(
        "{} {} on {} is {how} the API server {}",
        skew.component, skew.version, skew.node, skew.server
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_worker_ahead_of_the_control_plane_is_skew_and_one_behind_is_not() {
        let kubelet = |version| {
            World::kubeadm().patch(
                Kind::Node,
                "worker-0",
                json!({"status": {"nodeInfo": {"kubeletVersion": version}}}),
            )
        };
        kubelet("v1.32.0").assert_root("upgrade.version-skew", "newer than the API server 1.31");
        kubelet("v1.28.4").assert_healthy();
        kubelet("v1.27.4").assert_root("upgrade.version-skew", "too old");
    }

    #[test]
    fn a_master_whose_pods_are_being_recreated_is_not_held_to_another_masters_version() {
        let upgraded = |of_master_0: &str, node| {
            let image = format!("registry.k8s.io/kube-apiserver:{of_master_0}");
            World::kubeadm()
                .patch(
                    Kind::Pod,
                    "kube-system/kube-apiserver-master-0",
                    json!({"spec": {"containers": [{"name": "kube-apiserver", "image": image}]}}),
                )
                .observe(Observation::Gone(crate::model::ObjectId::new(
                    Kind::Pod,
                    "kube-system",
                    "kube-apiserver-master-1",
                )))
                .patch(
                    Kind::Node,
                    node,
                    json!({"status": {"nodeInfo": {"kubeletVersion": "v1.32.0"}}}),
                )
                .diagnosed()
        };
        for of_master_0 in ["v1.31.0", "v1.32.0"] {
            upgraded(of_master_0, "master-1").assert_none("upgrade.version-skew");
            assert!(upgraded(of_master_0, "worker-0").has("upgrade.version-skew"));
        }
    }
}
