use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("endpoint.ignores-readyz");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let window = Span::hours(3);
    let mut events: Vec<_> = cluster.events_within(window).collect();
    events.retain(|event| matches!(event.reason, "LateConnections" | "NonReadyRequests"));
    // We dial the API servers directly, ready or not.
    events.retain(|event| !event.message.contains("\"kubevitals/"));
    let lines = cluster.said_by(Program::ApiServer, Sign::UntimelyConnection, window);
    // One stray client that dials a master directly proves nothing; the same on several servers does.
    let logging = lines.iter().filter_map(|said| Some(&*said.pod_log()?.pod));
    let mut servers = events.iter().map(|one| one.about("name")).chain(logging);
    let is_late_too = events.iter().any(|event| event.reason == "LateConnections")
        || lines.iter().any(|said| said.says(&["very late"]));
    let has_no_balancer = matches!(cluster.topology(), Topology::SingleNode | Topology::Managed);
    if (servers.all_equal() && !is_late_too) || has_no_balancer {
        return None;
    }
    let mut messages = events.iter().map(|event| event.message);
    let source = messages.find_map(|message| text::between(message, "from \"", "\""));
    let source = source.map_or_else(String::new, |from| format!(" at {}", host_of(from)));
    let summary = format!(
        "the load balancer{source} sends connections to API servers that are stopping or not yet ready"
    );
    let finding = RULE
        .warning(summary)
        .subject("endpoint")
        .part(Part::Other("the balancer's health check".to_owned()))
        .each(events.into_iter().take(4), Finding::rests_on_event);
    Some(finding.evidence(lines.iter().take(2).map(Said::evidence)))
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
