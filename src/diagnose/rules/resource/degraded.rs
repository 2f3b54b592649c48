use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.degraded");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_failing = |resource: &Object, _| {
        resource.assessment.as_ref().is_some_and(|found| {
            found.health == Health::Degraded && cluster.has_lasted(found.since, BLIP)
        }) && !extension::has_finished(resource)
    };
    let finding = |(_, failing): (&Extension<'_>, Vec<&Object>)| {
        let reason = failing[0]
            .assessment
            .as_ref()
            .map_or("", |assessment| &assessment.reason);
        resources_at_fault(
            cluster,
            RULE.warning(format!(
                "{} is degraded: {}",
                resource_names(&failing),
                log::reason(reason)
            )),
            &failing,
        )
    };
    unwell_by_kind(cluster, is_failing)
        .into_iter()
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failing_resource_is_reported_and_a_finished_run_is_not() {
        World::kubeadm()
            .extension()
            .widget("a", json!({"status": {"phase": "Failed"}}))
            .assert_root("resource.degraded", "shop/a");
        World::kubeadm()
            .extension()
            .widget(
                "a",
                json!({"status": {"phase": "Failed", "completionTime": ago(90)}}),
            )
            .assert_healthy();
    }
}
