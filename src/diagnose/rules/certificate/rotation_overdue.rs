use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.rotation-overdue");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut overdue: Vec<_> = rotated_certificates(cluster).collect();
    let has_one_expired = overdue.iter().any(|one| one.not_after < cluster.now);
    overdue.retain(|one| (one.overdue_from()..one.not_after).contains(&cluster.now));
    let mut errors: Vec<_> = cluster.bad_conditions().collect();
    errors.retain(|condition| is_rotation_error(condition) && !is_quorum_hold(condition));
    let finding = if let Some(first) = overdue.first() {
        let predicate = match overdue.len() {
            1 => "is not being rotated, and",
            _ => "are not being rotated, and the first",
        };
        let end = expiry(cluster, first.not_after);
        let summary = format!("{} {predicate} {end}", certificate_names(&overdue));
        let severity = Severity::critical_if(first.not_after - cluster.now < Span::hours(24));
        RULE.finding(severity, summary).since(first.overdue_from())
    } else {
        let error = errors.first().filter(|_| !has_one_expired)?;
        let controller = error.controller().trim_end_matches('_');
        let summary = format!("{controller} fails: {}", gist(error));
        in_its_words(cluster, RULE.warning(summary), error)
    };
    Some(certificates_at_fault(cluster, finding, &overdue).each(errors, Finding::reported_by))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failing_rotation_names_the_certificate() {
        let world = World::openshift()
            .certificate("aggregator-client", 27, 30)
            .degraded(API_SERVER, "CertRotation_Aggregator_", "write refused");
        world
            .assert_root("certificate.rotation-overdue", "aggregator-client")
            .assert_symptoms(&["operator.degraded"]);
    }

    #[test]
    fn one_that_is_not_yet_due_is_no_finding() {
        World::openshift()
            .certificate("aggregator-client", 22, 30)
            .assert_quiet();
    }
}
