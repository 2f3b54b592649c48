use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.tls-intercepted",
    area: Area::Endpoint,
    role: Role::Fault,
    step: Step::Balancer,
    title: "Something on the way replaces the API's certificate",
    meaning: "The endpoint presents a certificate for the right name from a CA that the kubeconfig does not \
        trust, and no API server is seen to serve it. A proxy or balancer ends TLS, which also breaks \
        client certificates.",
    impact: None,
    recovery: "Exempt the API from TLS inspection, and have the balancer pass TLS through. If the cluster's CA \
        was replaced on purpose, fetch a new kubeconfig.",
    decisions: &[
        Decision::change(
            "The issuer is your company's proxy",
            "Have the API's name exempted from TLS inspection.",
        ),
        Decision::change(
            "The issuer is the balancer's",
            "Set the balancer to pass TCP through.",
        ),
        Decision::look(
            "You do not know the issuer",
            "Send it no credentials, and tell your security team.",
        ),
    ],
    fixed_when: Some("The endpoint presents the same certificate as the API servers."),
    link: links::HIGH_AVAILABILITY,
    avoid: &[avoid::SKIP_TLS, avoid::CERTIFICATES],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let servers = cluster.servers();
    let is_foreign = |probe: &&Probe| {
        fault_of(probe) == Some(FailureKind::Untrusted)
            && !points_elsewhere(cluster, probe)
            && !a_server_has_a_bad_certificate(cluster)
    };
    let finding = |probe: &Probe| {
        let issuer = &probe.certificate.as_ref()?.issuer;
        let doubt = if servers.ready().next().is_some() {
            "the API servers themselves do not"
        } else {
            "the kubeconfig does not trust it"
        };
        let summary = format!(
            "{} presents a certificate from \"{issuer}\"; {doubt}",
            cluster.api_host()
        );
        Some(endpoint_at_fault(
            cluster,
            RULE.critical(summary)
                .next([inspect_certificate(cluster, probe)]),
            probe,
        ))
    };
    servers
        .endpoint_fault(cluster)
        .filter(is_foreign)
        .and_then(finding)
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_foreign_issuer_in_front_of_good_servers_is_named() {
        World::kubeadm()
            .probed(
                failed(Layer::Tls, FailureKind::Untrusted),
                [ready(), ready(), ready()],
            )
            .assert_root("endpoint.tls-intercepted", "test-ca");
    }

    #[test]
    fn a_fault_that_has_passed_is_no_finding() {
        World::kubeadm()
            .probed_at(
                5,
                failed(Layer::Tls, FailureKind::Untrusted),
                [ready(), ready(), ready()],
            )
            .probed(ready(), [ready(), ready(), ready()])
            .assert_healthy();
    }
}
