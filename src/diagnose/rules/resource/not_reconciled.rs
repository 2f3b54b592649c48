use crate::diagnose::rules::prelude::*;
use crate::model::health;

static RULE: RuleId = RuleId("resource.not-reconciled");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let patience = cluster.thresholds().resource_stuck;
    // A phase alone never raises this: too many kinds rest for ever in a word that sounds busy.
    let waits_since = |resource: &Object, seen: Time| {
        let assessment = resource
            .assessment
            .as_ref()
            .filter(|found| found.health == Health::Progressing && resource.deleted().is_none())?;
        assessment
            .since
            .or_else(|| health::lags(&resource.json).then_some(seen))
    };
    let is_overdue = |resource: &Object, seen| {
        waits_since(resource, seen).is_some_and(|since| !cluster.is_within(Some(since), patience))
    };
    let is_undated = |resource: &Object, seen| {
        !is_overdue(resource, seen)
            && resource
                .assessment
                .as_ref()
                .is_some_and(|found| found.since.is_none())
            && waits_since(resource, seen).is_some()
    };
    let findings = |severity, groups: Vec<(&Extension<'_>, Vec<&Object>)>| {
        let finding = |(_, waiting): (_, Vec<&Object>)| {
            let reason = waiting[0]
                .assessment
                .as_ref()
                .map_or("", |assessment| &assessment.reason);
            resources_at_fault(
                cluster,
                RULE.finding(
                    severity,
                    format!(
                        "{} is not reconciled: {}",
                        resource_names(&waiting),
                        log::reason(reason)
                    ),
                ),
                &waiting,
            )
        };
        groups.into_iter().map(finding).collect::<Vec<_>>()
    };
    [
        findings(Severity::Warning, unwell_by_kind(cluster, is_overdue)),
        findings(Severity::Info, unwell_by_kind(cluster, is_undated)),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn progress_is_no_alarm_until_it_overruns() {
        World::kubeadm()
            .extension()
            .lagging_widget(2)
            .assert_healthy();
        World::kubeadm()
            .extension()
            .lagging_widget(40)
            .assert_root("resource.not-reconciled", "generation 2");
    }
}
