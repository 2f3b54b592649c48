use crate::diagnose::rules::prelude::*;
use crate::model::{Json, health};

static RULE: RuleId = RuleId("resource.not-reconciled");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for severity in [Severity::Warning, Severity::Info] {
        let is_as_bad = |resource: &Object, seen| judge(cluster, resource, seen) == Some(severity);
        for (_, waiting) in unwell_by_kind(cluster, is_as_bad) {
            let trouble = format!("is not reconciled: {}", reason_of(waiting[0]));
            let finding = resources_at_fault(cluster, &RULE, severity, &waiting, &trouble);
            findings.push(finding);
        }
    }
    findings
}

/// A warning once it is overdue. Before that it is a note, if nothing but our own watch dates it.
fn judge(cluster: &Cluster<'_>, resource: &Object, seen: Time) -> Option<Severity> {
    let assessment = resource.assessment.as_ref()?;
    if assessment.health != Health::Progressing || resource.deleted().is_some() {
        return None;
    }
    // A phase alone never raises this: too many kinds rest for ever in a word that sounds busy.
    let lagging = || health::lags(resource.json()).then_some(seen);
    let since = assessment.since.or_else(lagging)?;
    let is_overdue = !cluster.is_within(Some(since), cluster.thresholds().resource_stuck);
    (is_overdue || assessment.since.is_none()).then(|| Severity::warning_if(is_overdue))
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
