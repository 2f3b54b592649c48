use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.degraded");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let failing = unwell_by_kind(cluster, |resource, _| {
        let assessment = resource.assessment.as_ref();
        let degraded = assessment.filter(|found| found.health == Health::Degraded);
        degraded.is_some_and(|found| cluster.has_lasted(found.since, BLIP))
            && !extension::has_finished(resource)
    });
    let finding = |(_, failing): (_, Vec<&Object>)| {
        let trouble = format!("is degraded: {}", reason_of(failing[0]));
        resources_at_fault(cluster, &RULE, Severity::Warning, &failing, &trouble)
    };
    failing.into_iter().map(finding).collect()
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
