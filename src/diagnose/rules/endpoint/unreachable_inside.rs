use crate::diagnose::rules::prelude::*;
use crate::model::view::{operator, settings};

static RULE: RuleId = RuleId("endpoint.unreachable-inside");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let checks = cluster.state.all(&Kind::ConnectivityCheck);
    let failing: Vec<_> = checks
        .filter(|check| check.name().contains("load-balancer-api"))
        .filter_map(|check| Some((check, unreachable(cluster, check)?)))
        .sorted_by_key(|(check, _)| !check.name().ends_with("internal"))
        .collect();
    let internal = settings::internal_api_url(cluster.state).map(host_of);
    let lookups = internal.map_or_else(Vec::new, |host| failed_lookups(cluster, host));
    let host = match failing.first() {
        Some((check, _)) => host_of(operator::checked_endpoint(check)),
        None => internal.filter(|_| !lookups.is_empty())?,
    };
    let mut reasons = failing.iter().map(|(_, reachable)| reachable.reason());
    let summary = if !lookups.is_empty() || reasons.contains(&"DNSError") {
        format!("{host} does not resolve from inside the cluster")
    } else {
        format!("{host} cannot be reached from inside the cluster")
    };
    let mut finding = RULE
        .warning(summary)
        .subject(format!("endpoint/{host}"))
        .outage_of(Part::InsideEndpoint)
        .breaks(Part::Api)
        .evidence(lookups)
        .impact("Kubelets that depend on it cannot report or start new pods.".to_owned());
    for (check, reachable) in failing {
        let stated = Evidence::condition(check, reachable);
        finding = finding.see(&check.id).onset(stated);
    }
    Some(finding.next([connectivity_checks(cluster)]))
}

fn failed_lookups(cluster: &Cluster<'_>, host: &str) -> Vec<Evidence> {
    let (window, lookup) = (Span::minutes(6), format!("lookup {host}"));
    let lines = cluster.said_lately(window, |line| {
        line.count >= 2 && line.text.contains(&lookup)
    });
    let events = cluster.events_within(window);
    let events = events.filter(|event| event.count() >= 2 && event.message.contains(&lookup));
    let conditions = cluster.bad_conditions();
    let conditions = conditions.filter(|condition| condition.message.contains(&lookup));
    let mut all: Vec<_> = lines.iter().map(Said::evidence).collect();
    all.extend(events.map(Evidence::event));
    all.extend(conditions.map(ControllerCondition::evidence));
    all.into_iter().take(4).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_broken_internal_name_explains_silent_nodes() {
        let world = World::openshift()
            .connectivity(
                "load-balancer-api-internal",
                "api-int.test:6443",
                "DNSError",
                30,
            )
            .node_down("worker-0", 28)
            .node_down("master-2", 28);
        world
            .assert_root(
                "endpoint.unreachable-inside",
                "api-int.test does not resolve",
            )
            .assert_symptoms(&["node.not-ready"]);
    }

    #[test]
    fn a_check_that_has_only_just_failed_is_no_finding() {
        World::openshift()
            .connectivity(
                "load-balancer-api-internal",
                "api-int.test:6443",
                "TCPConnectError",
                1,
            )
            .assert_quiet();
    }
}
