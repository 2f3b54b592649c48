use crate::diagnose::rules::prelude::*;
use crate::diagnose::upgrade::versions::{self, Skew};

static RULE: RuleId = RuleId("upgrade.version-skew");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let skewed: Vec<_> = versions::skews(&versions::by_node(cluster))
        .iter()
        .map(|skew| (skew.node, describe(skew)))
        .collect();
    let Some((_, summary)) = skewed.first() else {
        return Vec::new();
    };
    let running = cluster
        .component_versions(Operand::API_SERVER)
        .map(|(pod, version)| Evidence::fact(pod.0, format!("runs {version}")).into_proof());
    let finding = RULE.warning(summary.clone()).next([Shell(cluster).kubectl(
        "get nodes -o wide",
        &[],
        "Each kubelet's version.",
    )]);
    let finding = finding.each(&skewed, |f, (node, text)| {
        f.on(node)
            .part(Part::Other("the versions".to_owned()))
            .explains(Part::Node((*node).to_owned()))
            .evidence([Evidence::new(ObjectId::node(node), text, None)])
    });
    vec![finding.evidence(running)]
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
}
