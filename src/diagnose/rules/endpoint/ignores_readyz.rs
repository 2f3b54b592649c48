use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.ignores-readyz",
    area: Area::Endpoint,
    role: Role::Fault,
    step: Step::Balancer,
    title: "The load balancer ignores /readyz",
    meaning: "API servers received new connections late in their shutdown, or before they were ready. The \
        incident is over, but clients will see errors at every rollout until the health check is \
        corrected.",
    impact: None,
    recovery: "Have the balancer check HTTPS /readyz every 5 or 10 seconds, and eject a server after three \
        failures.",
    decisions: &[
        Decision::change(
            "The source in the message is the balancer",
            "Have it check HTTPS /readyz every 5 or 10 seconds, and eject a server \
             within 30 seconds.",
        ),
        CHECK_THE_PORT,
        Decision::look(
            "It is some other client",
            "That client dials a master directly. The balancer needs no change.",
        ),
    ],
    fixed_when: Some("The next restart of an API server brings no such event."),
    link: links::LOAD_BALANCER,
    avoid: &[],
    check,
};

/// We dial the API servers directly, ready or not.
fn is_our_own(message: &str) -> bool {
    message.contains("\"kubevitals/")
}

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let window = Span::hours(3);
    let events: Vec<_> = cluster
        .events_within(window)
        .filter(|event| {
            matches!(event.reason, "LateConnections" | "NonReadyRequests")
                && !is_our_own(event.message)
        })
        .collect();
    let hits: Vec<_> = cluster
        .hits_in(
            Operand::API_SERVER,
            Signature::BalancerIgnoresReadyz,
            window,
        )
        .filter(|(_, hit)| !is_our_own(&hit.sample))
        .collect();
    // One stray client that dials a master directly proves nothing; the same on several servers does.
    let servers: BTreeSet<_> = events
        .iter()
        .map(|event| event.about("name"))
        .chain(hits.iter().map(|(log, _)| log.pod.as_str()))
        .collect();
    let is_late_too = events.iter().any(|event| event.reason == "LateConnections")
        || hits.iter().any(|(_, hit)| hit.sample.contains("very late"));
    if (servers.len() < 2 && !is_late_too)
        || matches!(cluster.topology(), Topology::SingleNode | Topology::Managed)
    {
        return Vec::new();
    }
    let source = events
        .iter()
        .find_map(|event| text::between(event.message, "from \"", "\""))
        .map(|from| format!(" at {}", host_of(from)));
    let summary = format!(
        "the load balancer{} sends connections to API servers that are stopping or not yet ready",
        source.unwrap_or_default()
    );
    let finding = RULE
        .warning(summary)
        .subject("endpoint")
        .part(Part::Other("the balancer's health check".to_owned()))
        .each(events.into_iter().take(4), |f, event| {
            f.since(event.first()).evidence([Evidence::event(event)])
        });
    let late = cluster.kubectl(
        "get events -A --field-selector reason=LateConnections",
        &[],
        "Which servers it happened to, and from where.",
    );
    vec![
        finding
            .evidence(hits.into_iter().take(2).map(Evidence::hit))
            .impact("Clients see errors at every restart of an API server.".to_owned())
            .next([late]),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn late_connections_prove_a_standing_misconfiguration() {
        let pod = "openshift-kube-apiserver/kube-apiserver-master-0";
        World::openshift()
            .event(
                Kind::Pod,
                pod,
                "LateConnections",
                "e.g. from \"127.0.0.5:1\"",
                90,
            )
            .assert_root("endpoint.ignores-readyz", "127.0.0.5");
        World::openshift()
            .event(Kind::Pod, pod, "NonReadyRequests", "one stray request", 90)
            .assert_healthy();
    }

    #[test]
    fn our_own_requests_prove_nothing() {
        let message = "The kube-apiserver received requests (e.g. from \"192.0.2.9:5\", user agent \"kubevitals/0.1\") before it was ready";
        let pod = |node| format!("openshift-kube-apiserver/kube-apiserver-{node}");
        World::openshift()
            .event(Kind::Pod, &pod("master-0"), "NonReadyRequests", message, 5)
            .event(Kind::Pod, &pod("master-1"), "NonReadyRequests", message, 2)
            .assert_quiet();
    }
}
