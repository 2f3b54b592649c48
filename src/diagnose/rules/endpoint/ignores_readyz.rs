use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("endpoint.ignores-readyz");

/// We dial the API servers directly, ready or not.
fn is_our_own(message: &str) -> bool {
    message.contains("\"kubevitals/")
}

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let window = Span::hours(3);
    let events: Vec<_> = cluster
        .events_within(window)
        .filter(|event| {
            matches!(event.reason, "LateConnections" | "NonReadyRequests")
                && !is_our_own(event.message)
        })
        .collect();
    let lines = cluster.said_by(Program::ApiServer, Sign::UntimelyConnection, window);
    // One stray client that dials a master directly proves nothing; the same on several servers does.
    let servers: BTreeSet<_> = events
        .iter()
        .map(|event| event.about("name"))
        .chain(
            lines
                .iter()
                .filter_map(|said| Some(said.pod_log()?.pod.as_str())),
        )
        .collect();
    let is_late_too = events.iter().any(|event| event.reason == "LateConnections")
        || lines.iter().any(|said| said.says(&["very late"]));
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
    let late = Shell(cluster).kubectl(
        "get events -A --field-selector reason=LateConnections",
        &[],
        "Which servers it happened to, and from where.",
    );
    vec![
        finding
            .evidence(lines.into_iter().take(2).map(|said| said.evidence()))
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
        let message = "The kube-apiserver received requests (e.g. from \"192.0.2.9:5\", user \
             agent \"kubevitals/0.1\") before it was ready";
        let pod = |node| format!("openshift-kube-apiserver/kube-apiserver-{node}");
        World::openshift()
            .event(Kind::Pod, &pod("master-0"), "NonReadyRequests", message, 5)
            .event(Kind::Pod, &pod("master-1"), "NonReadyRequests", message, 2)
            .assert_quiet();
    }
}
