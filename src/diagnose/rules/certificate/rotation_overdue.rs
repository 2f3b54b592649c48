use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.rotation-overdue");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_overdue = |certificate: &CertificateSecret<'_>| {
        (certificate.overdue_from()..certificate.not_after).contains(&cluster.now)
    };
    let mut overdue: Vec<_> = rotated_certificates(cluster).filter(is_overdue).collect();
    overdue.sort_by_key(|certificate| certificate.not_after);
    let errors: Vec<_> = cluster
        .bad_conditions()
        .filter(|condition| is_rotation_error(condition) && !is_quorum_hold(condition))
        .collect();
    let finding = match (overdue.first(), errors.first()) {
        (Some(first), _) => {
            let names: Vec<_> = overdue
                .iter()
                .map(|certificate| certificate.object.name())
                .collect();
            let predicate = if names.len() == 1 {
                "is not being rotated, and expires"
            } else {
                "are not being rotated, and the first expires"
            };
            let left = first.not_after - cluster.now;
            let summary = format!(
                "{} {predicate} in {}",
                text::the("certificate", &names, 3),
                text::span(left)
            );
            RULE.finding(Severity::critical_if(left < Span::hours(24)), summary)
                .since(first.overdue_from())
        }
        (None, Some(error))
            if !rotated_certificates(cluster)
                .any(|certificate| certificate.not_after < cluster.now) =>
        {
            in_its_words(
                cluster,
                RULE.warning(format!(
                    "{} fails: {}",
                    error.controller().trim_end_matches('_'),
                    gist(error)
                )),
                error,
            )
        }
        _ => return Vec::new(),
    };
    vec![
        finding
            .each(overdue, |f, certificate| {
                certificate_at_fault(cluster, f, certificate)
            })
            .each(errors, Finding::reported_by),
    ]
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
