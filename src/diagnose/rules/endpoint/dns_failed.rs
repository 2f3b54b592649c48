use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.dns-failed",
    area: Area::Endpoint,
    role: Role::Fault,
    step: Step::Access,
    title: "The API's name does not resolve",
    meaning: "DNS gives no address for the kubeconfig's server. If the API servers answer directly, the cluster \
        itself is fine.",
    impact: None,
    recovery: "Check your VPN and resolver, then the record for the API's name.",
    decisions: &[
        Decision::change(
            "It resolves on other machines",
            "Reconnect your VPN, or correct your own resolver.",
        ),
        Decision::change(
            "It resolves nowhere",
            "Restore the record, pointing at the API's balancer or virtual address.",
        )
        .only(Setup::SelfManaged),
        Decision::look(
            "It resolves nowhere",
            "See in the provider's console whether the cluster still runs, and \
             whether its endpoint was made private.",
        )
        .only(Setup::Managed),
    ],
    fixed_when: Some("The name resolves, and /readyz answers ok through it."),
    link: links::HIGH_AVAILABILITY,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let fault = cluster
        .servers()
        .endpoint_fault(cluster)
        .filter(|probe| layer_of(probe) == Some(Layer::Dns));
    let finding = |probe| {
        let lookup = Command::shell(
            "nslookup {}",
            &[cluster.api_host()],
            "What your resolver says.",
        );
        endpoint_at_fault(
            cluster,
            RULE.critical(format!("{} does not resolve", cluster.api_host()))
                .next([lookup]),
            probe,
        )
    };
    fault.map(finding).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_name_that_does_not_resolve_is_told_from_a_dead_cluster() {
        World::kubeadm()
            .probed(
                failed(Layer::Dns, FailureKind::Other),
                [ready(), ready(), ready()],
            )
            .assert_root("endpoint.dns-failed", "api.test");
    }

    #[test]
    fn a_fault_that_has_passed_is_no_finding() {
        World::kubeadm()
            .probed_at(
                5,
                failed(Layer::Dns, FailureKind::Other),
                [ready(), ready(), ready()],
            )
            .probed(ready(), [ready(), ready(), ready()])
            .assert_healthy();
    }
}
