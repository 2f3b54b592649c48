use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("operator.degraded");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |operator: &Operator<'_>| {
        let conditions: Vec<_> = operator
            .conditions
            .iter()
            .filter(|condition| condition.name.ends_with("Degraded"))
            .collect();
        let first = *conditions.iter().min_by_key(|condition| condition.since)?;
        let controller = if first.controller().is_empty() {
            String::new()
        } else {
            format!(" ({})", first.controller().trim_end_matches('_'))
        };
        let summary = format!(
            "{} is degraded{controller}: {}",
            operator.name(),
            gist(first)
        );
        Some(
            operator_at_fault(cluster, &RULE, operator, summary, first.since).each(
                conditions,
                |finding, condition| {
                    finding
                        .says(&condition.message, &condition.origin())
                        .each(condition.node(), Finding::near)
                        .evidence([condition.evidence()])
                        .see(&condition.holder.id)
                },
            ),
        )
    };
    cluster.operators().iter().filter_map(finding).collect()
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
