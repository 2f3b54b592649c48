use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("operator.degraded");

pub fn check(cluster: &Cluster<'_>, operator: &Operator<'_>) -> Option<Finding> {
    let all = operator.conditions.iter();
    let conditions = all.filter(|condition| condition.name.ends_with("Degraded"));
    let first = conditions.clone().min_by_key(|condition| condition.since)?;
    let (name, gist) = (operator.name(), gist(first));
    let summary = match first.controller().trim_end_matches('_') {
        "" => format!("{name} is degraded: {gist}"),
        controller => format!("{name} is degraded ({controller}): {gist}"),
    };
    let finding = operator_at_fault(cluster, &RULE, operator, summary, first.since);
    Some(finding.each(conditions, |finding, condition| {
        finding
            .says(&condition.message, &condition.origin())
            .each(condition.node(), Finding::near)
            .evidence([condition.evidence()])
            .see(&condition.holder.id)
    }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_condition_that_no_rule_knows_is_reported_in_its_own_words() {
        World::openshift()
            .degraded(API_SERVER, "FutureController", "the flux is low")
            .assert_root("operator.degraded", "(FutureController): the flux is low");
    }

    #[test]
    fn a_moment_during_an_update_is_expected() {
        World::openshift()
            .upgrading(30)
            .condition(
                Kind::ClusterOperator,
                "console",
                "Degraded=True",
                "syncing",
                1,
            )
            .assert_healthy();
    }
}
