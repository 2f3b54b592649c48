use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.unreachable",
    area: Area::Endpoint,
    role: Role::Down,
    step: Step::Access,
    title: "The API cannot be reached",
    meaning: "The endpoint fails, and no API server is seen to work. If none can be probed either, this cannot \
        be told from a fault of your own network.",
    impact: None,
    recovery: "Check your VPN, proxy and kubeconfig. Then give the masters' addresses with --backend, or look at \
        them from their consoles.",
    decisions: &[
        Decision::look(
            "It works for a colleague",
            "Check your own VPN, proxy and kubeconfig.",
        ),
        Decision::look(
            "You know a master's address",
            "Run kubevitals again with --backend ADDRESS, to ask its API server directly.",
        )
        .only(Setup::SelfManaged),
        Decision::look(
            "A cloud provider runs it",
            "See in their console whether the cluster runs, and whether it admits \
             your address.",
        ),
    ],
    fixed_when: None,
    link: links::KUBECONFIG,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let servers = cluster.servers();
    let is_explained = |probe: &Probe| {
        layer_of(probe) == Some(Layer::Dns)
            || points_elsewhere(cluster, probe)
            || probe
                .outcome
                .failure()
                .is_some_and(|failure| failure.is_about_the_certificate())
            || probe
                .outcome
                .checks()
                .is_some_and(|checks| checks.etcd_fails())
    };
    let finding = |probe: &Probe| {
        let summary = format!(
            "the API at {} is down or out of reach: {}",
            endpoint_name(cluster, probe),
            probe.outcome
        );
        endpoint_at_fault(cluster, RULE.critical(summary), probe)
    };
    let fault = servers
        .endpoint_fault(cluster)
        .filter(|probe| servers.ready().next().is_none() && !is_explained(probe));
    fault.map(finding).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn silence_everywhere_blames_no_server() {
        World::kubeadm()
            .probed(timed_out(), [timed_out(), timed_out(), timed_out()])
            .assert_root("endpoint.unreachable", "out of reach");
    }

    #[test]
    fn a_fault_that_has_passed_is_no_finding() {
        World::kubeadm()
            .probed_at(5, timed_out(), [ready(), ready(), ready()])
            .probed(ready(), [ready(), ready(), ready()])
            .assert_healthy();
    }
}
