use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "network.dns-failing",
    area: Area::Network,
    role: Role::Suspect,
    step: Step::Dns,
    title: "Cluster DNS does not answer",
    meaning: "Its pods look well, but lookups time out or fail. It cannot be reached from where \
              the callers run, or cannot reach the servers that it forwards to.",
    impact: None,
    recovery: "Read the DNS pods' log. If only one node's pods fail, check the network plugin and \
              the service proxy there.",
    decisions: &[
        Decision::change(
            "The DNS pods log timeouts to another server",
            "Repair that server, or the way to it.",
        ),
        Decision::change(
            "Only one node's pods fail",
            "Restart the service proxy's or the network plugin's pod on that node.",
        ),
        Decision::change(
            "Only one namespace's pods fail",
            "Allow egress to port 53, UDP and TCP, in its NetworkPolicies.").only(Setup::NotOpenShift),
Decision::change("Only one namespace's pods fail","Allow egress to openshift-dns on port 5353, UDP and TCP, in its NetworkPolicies. The DNS pods do not listen on 53.").only(Setup::OpenShift),
    ],
    fixed_when: Some("Pods log no new failed lookup."),
    link: links::DEBUG_DNS,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let accusation = accusation_of_duty(cluster, Duty::Dns, |mode| mode != Mode::NoSuchHost)
        .filter(Accusation::is_credible);
    accusation
        .iter()
        .map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Finding {
    let summary = format!(
        "{} {}, for {}: {}",
        accusation.part,
        accusation.mode.verb(),
        accusation.who(),
        accusation.words()
    );
    let finding = accusation.finding(cluster, &RULE, summary);
    let finding = match cluster
        .pods_on_duty(Duty::Dns)
        .find_map(|pod| cluster.workload_of(pod))
    {
        Some(servers) => finding.subject(servers),
        None => finding.subject("cluster DNS"),
    };
    on_duty(cluster, finding, Duty::Dns).next([accusation.show(cluster)])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn failed_lookups_point_at_dns_though_its_pods_are_ready() {
        let error = "dial tcp: lookup a.test on 172.30.0.10:53: server misbehaving";
        World::openshift()
            .event(Kind::Pod, "shop/cart-1", "Failed", error, 1)
            .assert_quiet();
        World::openshift()
            .operator_says("insights", error)
            .operator_says("console", error)
            .assert_root("network.dns-failing", "cluster DNS")
            .assert_cause("operator.degraded", "network.dns-failing");
    }

    #[test]
    fn openshifts_dns_pods_listen_on_another_port() {
        let error = "dial tcp: lookup a.test on 172.30.0.10:53: server misbehaving";
        World::openshift()
            .operator_says("insights", error)
            .operator_says("console", error)
            .diagnosed()
            .assert_advises("port 5353")
            .assert_never_advises("port 53,");
    }
}
