use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.blocked");

const CONTROLLERS: &[&str] = &[
    "InstallerController",
    "RevisionController",
    "TargetConfigController",
    "ResourceSyncController",
    "BackingResourceController",
    "KubeAPIServerStaticResources",
    "EtcdStaticResources",
    "NodeKubeconfigController",
];

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |operand: &'static Operand| {
        let blocks = |condition: &&ControllerCondition<'_>| {
            condition.operator == operand.name
                && (CONTROLLERS.contains(&condition.controller()) || is_quorum_hold(condition))
        };
        let conditions: Vec<_> = cluster.bad_conditions().filter(blocks).collect();
        let first = *conditions.first()?;
        let why = if is_quorum_hold(first) {
            "it waits until quorum can stand a failure".to_owned()
        } else {
            gist(first)
        };
        let finding = in_its_words(
            cluster,
            RULE.warning(format!("{} cannot roll out: {why}", operand.name)),
            first,
        );
        Some(
            finding
                .part(Part::Rollout(operand.name))
                .each(
                    is_quorum_hold(first).then_some(Need::unwell(Part::Any(Class::EtcdMember))),
                    Finding::needs,
                )
                .each(conditions, |finding, condition| {
                    finding
                        .says(&condition.message, &condition.origin())
                        .reported_by(condition)
                }),
        )
    };
    Operand::ALL.into_iter().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_missing_input_is_named() {
        let world = World::openshift().degraded(
            API_SERVER,
            "InstallerController",
            "missing required resources: secrets: etcd-client-8",
        );
        world.assert_root("revision.blocked", "etcd-client-8");
    }

    #[test]
    fn an_input_that_is_a_moment_late_is_no_finding() {
        World::openshift()
            .condition(
                API_SERVER.kind.clone(),
                "cluster",
                "InstallerControllerDegraded=True",
                "missing required resources",
                1,
            )
            .assert_quiet();
    }
}
