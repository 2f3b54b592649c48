use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expired");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut expired: Vec<_> = rotated_certificates(cluster).collect();
    expired.retain(|certificate| certificate.not_after < cluster.now);
    let end = expired.first()?.not_after;
    let summary = format!("{} {}", certificate_names(&expired), expiry(cluster, end));
    let finding = certificates_at_fault(cluster, RULE.critical(summary), &expired);
    Some(finding.since(end).breaks(Part::Any(Class::Certificate)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn several_are_named_in_the_plural() {
        World::openshift()
            .certificate("aggregator-client", 32, 30)
            .certificate("kubelet-client", 31, 30)
            .assert_root(
                "certificate.expired",
                "the certificates aggregator-client, kubelet-client expired",
            );
    }

    #[test]
    fn an_expired_certificate_is_critical_and_a_short_lived_one_is_not() {
        World::openshift()
            .certificate("kubelet-client", 31, 30)
            .assert_root("certificate.expired", "kubelet-client");
        World::openshift()
            .certificate("kubelet-client", 20, 30)
            .assert_healthy();
    }
}
