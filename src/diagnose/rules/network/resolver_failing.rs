use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "network.resolver-failing",
    area: Area::Network,
    role: Role::Suspect,
    step: Step::Dns,
    title: "A DNS server outside the cluster does not answer",
    meaning: "Cluster DNS forwards to it, or the nodes use it themselves. Names inside the cluster \
              still resolve, and all others do not.",
    impact: None,
    recovery: "Bring it back or open the way to it, or put a working server into the nodes' \
              resolv.conf or the forward line of cluster DNS.",
    decisions: &[
        Decision::change(
            "That server is down, or cut off from the nodes",
            "Bring it back, or open port 53 to it.",
        ),
        Decision::change(
            "It was retired",
            "Put a working one into the nodes' resolv.conf or the Corefile's forward \
             line, then restart the DNS pods one at a time.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "It was retired",
            "Put a working one into the nodes' network settings, or into \
             spec.upstreamResolvers of dns.operator/default. The operator undoes an \
             edit of the Corefile.",
        )
        .only(Setup::OpenShift),
    ],
    fixed_when: Some("Names outside the cluster resolve from a pod."),
    link: links::DEBUG_DNS,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let all = accusations(cluster, |part, _| matches!(part, Part::Resolver(_)));
    all.iter()
        .filter(|accusation| accusation.is_credible())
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
    let nodes = accusation
        .witnesses
        .iter()
        .filter_map(|witness| witness.quote.origin.node());
    accusation
        .finding(cluster, &RULE, summary)
        .subject(&accusation.part)
        .each(nodes, |finding, node| {
            finding.needs(Need::out(Part::on_node(Duty::PodNetwork, node)))
        })
        .impact("Names outside the cluster do not resolve.".to_owned())
        .next([accusation.show(cluster)])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_dead_upstream_is_blamed_only_when_lookups_fail() {
        let upstream = "[ERROR] plugin/errors: 2 a.test. A: read udp 10.244.3.5:51087->192.0.2.53:53: i/o timeout";
        let world = || {
            World::openshift()
                .workload("openshift-dns/dns-default")
                .pod_log("openshift-dns/dns-default-1", "main", upstream, 9)
        };
        world().assert_quiet();
        world()
            .operator_says(
                "insights",
                "dial tcp: lookup a.test on 172.30.0.10:53: server misbehaving",
            )
            .assert_root("network.resolver-failing", "192.0.2.53")
            .assert_cause("operator.degraded", "network.resolver-failing");
    }
}
