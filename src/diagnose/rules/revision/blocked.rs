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

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let mut conditions: Vec<_> = cluster.bad_conditions().collect();
    conditions.retain(|one| {
        one.operator == operand.name
            && (CONTROLLERS.contains(&one.controller()) || is_quorum_hold(one))
    });
    let first = *conditions.first()?;
    let blocked = |why: &str| RULE.warning(format!("{} cannot roll out: {why}", operand.name));
    let finding = if is_quorum_hold(first) {
        let members = Need::unwell(Part::Any(Class::EtcdMember));
        blocked("it waits until quorum can stand a failure").needs(members)
    } else {
        blocked(&gist(first))
    };
    let finding = in_its_words(cluster, finding, first).part(Part::Rollout(operand.name));
    Some(finding.each(conditions, |finding, one| {
        finding.says(&one.message, &one.origin()).reported_by(one)
    }))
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
