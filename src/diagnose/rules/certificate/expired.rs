use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "certificate.expired",
    area: Area::Certificate,
    role: Role::Fault,
    step: Step::Certificates,
    title: "A control-plane certificate has expired",
    meaning: "Whatever presents it or is signed by it is refused. The operator renews it by itself, so it is \
        either not running or failing to write.",
    impact: None,
    recovery: "Get the operator running, and read its rotation error. After a long power-off, approve the pending \
        kubelet CSRs and let the control plane renew its own certificates.",
    decisions: &[
        Decision::change(
            "CSRs of your own nodes are pending",
            "Approve them, the client ones first. The operators cannot run until the \
                kubelets do.",
        ),
        Decision::look(
            "The operator is down",
            "Repair that first. It renews the certificate by itself.",
        ),
        Decision::change(
            "The certificate is one that you supplied",
            "Put a new one into its Secret.",
        ),
    ],
    fixed_when: Some("The Secret holds a certificate that is valid, and its users are ready."),
    link: links::OPENSHIFT_CERTIFICATES,
    avoid: &[avoid::CERTIFICATES, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
