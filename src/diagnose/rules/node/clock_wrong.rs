use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.clock-wrong",
    area: Area::Node,
    role: Role::Suspect,
    step: Step::Nodes,
    title: "A node's clock is wrong",
    meaning: "Something refuses a certificate or a token because it is not valid yet. Either its \
              own clock is behind, or the issuer's is ahead.",
    impact: None,
    recovery: "Compare the clocks of the nodes, and repair time synchronisation (chrony or NTP) on \
              the one that is off.",
    decisions: &[
        Decision::change(
            "One node's clock differs from the others'",
            "Repair its time service.",
        ),
        STEP_THE_CLOCK,
        Decision::change(
            "A certificate was issued while a clock was ahead",
            "Repair that clock first, then issue the certificate again.",
        ),
    ],
    fixed_when: Some(
        "The nodes' Leases are within ten seconds of each other, which is how \
         often they are renewed.",
    ),
    link: links::CLOCKS,
    avoid: &[avoid::CERTIFICATES],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| *part == Part::Clocks)
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if !accusation.is_credible() {
        return None;
    }
    let nodes: BTreeSet<_> = accusation
        .witnesses
        .iter()
        .filter_map(|witness| witness.quote.origin.node())
        .collect();
    let (clock, node) = match nodes.first() {
        Some(node) if nodes.len() == 1 => (
            format!("the clock of {node} seems to be behind"),
            Some(*node),
        ),
        _ => ("the nodes' clocks seem to disagree".to_owned(), None),
    };
    let finding = accusation
        .finding(cluster, &RULE, format!("{clock}: {}", accusation.words()))
        .breaks(Part::Tokens);
    let finding = match node {
        Some(node) => finding.about(&ObjectId::node(node)),
        None => finding.subject("nodes"),
    };
    let leases = cluster.kubectl(
        "get leases -n kube-node-lease -o custom-columns=NODE:.metadata.name,CLOCK:.spec.renewTime",
        &[],
        "Each kubelet stamps its Lease with its own clock.",
    );
    Some(finding.next([leases, accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_certificate_from_the_future_blames_the_clock_and_not_the_certificate() {
        let line = "Get \"https://10.96.0.1:443/version\": x509: certificate has expired or is not yet valid: current time 2026-01-01T00:00:00Z is before 2026-05-01T00:00:00Z";
        let world = || World::kubeadm().workload("kube-system/coredns");
        world()
            .pod_log("kube-system/coredns-1", "main", line, 1)
            .assert_quiet();
        world()
            .crashing("kube-system/coredns", line)
            .assert_root("node.clock-wrong", "worker-0")
            .assert_cause("network.component-down", "node.clock-wrong");
    }
}
