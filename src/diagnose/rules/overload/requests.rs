use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "overload.requests",
    area: Area::Overload,
    role: Role::Down,
    step: Step::Admission,
    title: "The API servers shed or fail requests",
    meaning: "A lasting share of requests is rejected with 429, fails with 5xx or times out, and no single \
        client stands out.",
    impact: None,
    recovery: "Check etcd and slow webhooks first. Then look at who waits in the priority-and-fairness queues, \
        and at the masters' CPU.",
    decisions: &[
        Decision::look(
            "etcd or a webhook is slow",
            "Look at that first: slow requests hold the seats that the others wait for.",
        ),
        Decision::change(
            "One priority level's queues are full",
            "Slow down the clients that its FlowSchemas match.",
        ),
        Decision::change(
            "The masters have no CPU to spare",
            "Resize them one at a time. Raising the limit on requests in flight makes \
             it worse.",
        )
        .only(Setup::SelfManaged),
        ASK_THE_PROVIDER,
    ],
    fixed_when: Some("The API servers reject and time out no more requests."),
    link: links::FLOW_CONTROL,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let timeouts: Vec<_> = cluster
        .ongoing_hits_in(
            Operand::API_SERVER,
            Signature::RequestTimeout,
            Span::minutes(6),
        )
        .filter(|(_, hit)| hit.count >= 50 && is_frequent(hit, 1))
        .collect();
    let measured = shed_requests(cluster);
    if (timeouts.is_empty() && measured.is_empty()) || cluster.dominant_client().is_some() {
        return Vec::new();
    }
    let clients = cluster
        .clients()
        .iter()
        .take(3)
        .map(|client| Evidence::new(format!("client {}", client.name()), client.load(), None));
    let finding = RULE
        .warning("the API servers are shedding or timing out requests".to_owned())
        .subject("kube-apiserver")
        .outage_of(Part::ApiCapacity)
        .evidence(measured);
    vec![
        finding
            .next([queue_dump(cluster)])
            .each(timeouts, |finding, hit| quoted(cluster, finding, hit))
            .evidence(clients),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn errors_counted_during_an_outage_that_has_ended_are_no_overload() {
        let world = World::kubeadm()
            .probed_at(2, ready(), [unready("etcd"), ready(), ready()])
            .probed(ready(), [ready(), ready(), ready()]);
        world.metrics(&[0.0, 600.0, 1200.0]).assert_healthy();
    }

    #[test]
    fn only_lasting_rejections_are_overload() {
        World::kubeadm()
            .metrics(&[0.0, 600.0, 600.0])
            .assert_healthy();
        World::kubeadm()
            .metrics(&[0.0, 600.0, 1200.0])
            .assert_root("overload.requests", "shedding");
    }
}
