use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expired");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut expired: Vec<_> = rotated_certificates(cluster)
        .filter(|certificate| certificate.not_after < cluster.now)
        .collect();
    expired.sort_by_key(|certificate| certificate.not_after);
    let Some(first) = expired.first() else {
        return Vec::new();
    };
    let names: Vec<_> = expired
        .iter()
        .map(|certificate| certificate.object.name())
        .collect();
    let finding = RULE
        .critical(format!(
            "{} expired {}",
            text::the("certificate", &names, 3),
            cluster.ago(first.not_after)
        ))
        .since(first.not_after)
        .breaks(Part::Any(Class::Certificate));
    vec![finding.each(&expired, |finding, certificate| {
        certificate_at_fault(cluster, finding, *certificate)
    })]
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
