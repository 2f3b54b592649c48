use crate::diagnose::rules::prelude::*;
use crate::model::view::{operator, settings};

static RULE: RuleId = RuleId("endpoint.unreachable-inside");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let internal = settings::internal_api_url(cluster.state).map(host_of);
    let checks = cluster
        .state
        .all(&Kind::ConnectivityCheck)
        .filter(|check| check.name().contains("load-balancer-api"));
    let mut failing: Vec<_> = checks
        .filter_map(|check| Some((check, unreachable(cluster, check)?)))
        .collect();
    failing.sort_by_key(|(check, _)| !check.name().ends_with("internal"));
    let fails_to_resolve =
        |message: &str| internal.is_some_and(|host| message.contains(&format!("lookup {host}")));
    let logged = cluster.said_lately(Span::minutes(6), |sample| {
        sample.count >= 2 && fails_to_resolve(&sample.text)
    });
    let logged = logged.iter().map(Said::evidence);
    let events = cluster
        .events_within(Span::minutes(6))
        .filter(|event| event.count() >= 2 && fails_to_resolve(event.message))
        .map(Evidence::event);
    let lookups: Vec<_> = logged
        .chain(events)
        .chain(
            cluster
                .bad_conditions()
                .filter(|condition| fails_to_resolve(&condition.message))
                .map(ControllerCondition::evidence),
        )
        .take(4)
        .collect();
    let host = match (failing.first(), internal) {
        (Some((check, _)), _) => host_of(operator::checked_endpoint(check)),
        (None, Some(host)) if !lookups.is_empty() => host,
        _ => return Vec::new(),
    };
    let is_dns = !lookups.is_empty()
        || failing
            .iter()
            .any(|(_, reachable)| reachable.reason() == "DNSError");
    let finding = RULE.warning(format!(
        "{host} {} from inside the cluster",
        if is_dns {
            "does not resolve"
        } else {
            "cannot be reached"
        }
    ));
    let finding = finding
        .subject(format!("endpoint/{host}"))
        .outage_of(Part::InsideEndpoint)
        .breaks(Part::Api)
        .evidence(lookups);
    let finding = finding.each(failing, |f, (check, reachable)| {
        f.since(reachable.since())
            .see(&check.id)
            .evidence([Evidence::condition(check, reachable)])
    });
    vec![
        finding
            .impact("Kubelets that depend on it cannot report or start new pods.".to_owned())
            .next([connectivity_checks(cluster)]),
    ]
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
