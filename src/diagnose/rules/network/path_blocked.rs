use crate::diagnose::facts::places::Place;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("network.path-blocked");

/// A call to a pod or a kubelet that was lost on the way.
struct LostCall<'c> {
    witness: &'c Witness,
    mode: Mode,
    /// The Service, or else the address.
    target: String,
    /// Known if a pod was called by its own address.
    called_node: Option<String>,
    /// The node of the caller, and the nodes that may have been called.
    ends: BTreeSet<String>,
}

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let witnesses = cluster.witnesses().iter();
    let mut calls: Vec<_> = witnesses
        .filter_map(|one| lost_call(cluster, one))
        .collect();
    let has_several_targets = !calls.iter().map(|call| &call.target).all_equal();
    let mut called_nodes = calls.iter().filter_map(|call| call.called_node.as_ref());
    // One target that only times out may simply be hung.
    let never_connects = calls.iter().any(|call| call.mode != Mode::TimedOut);
    if !has_several_targets && called_nodes.all_equal() && !never_connects {
        return None;
    }
    let is_from_the_api = |call: &LostCall<'_>| call.witness.quote.origin.is_an_api_server();
    let part = match node_in_common(&calls) {
        Some(node) if has_several_targets => {
            calls.retain(|call| call.ends.contains(&node));
            Part::on_node(Duty::PodNetwork, &node)
        }
        _ if calls.iter().all(is_from_the_api) => Part::PathToPods,
        _ if has_several_targets => Part::everywhere(Duty::PodNetwork),
        _ => return None,
    };
    finding(cluster, part, &calls)
}

fn lost_call<'c>(cluster: &Cluster<'_>, witness: &'c Witness) -> Option<LostCall<'c>> {
    let complaint = witness.quote.complaints.iter().find(|complaint| {
        complaint.mode.is_about_the_network() && complaint.target.address().is_some()
    })?;
    let address = complaint.target.address()?;
    let (service, node) = match cluster.place(address) {
        Place::Pods { service, node } => (service, node),
        Place::KubernetesService if witness.quote.origin.is_an_api_server() => (None, None),
        _ => return None,
    };
    let mut ends: BTreeSet<_> = node.iter().cloned().collect();
    if let Some(service) = service.as_ref().map(ServiceRef::of) {
        let ready = service.ready_endpoints(cluster.state);
        if ready.is_some_and(|ready| ready.is_empty()) {
            return None;
        }
        if ends.is_empty() {
            let endpoints = service.endpoints(cluster.state);
            ends.extend(endpoints.filter_map(|endpoint| Some(endpoint.node?.to_owned())));
        }
    }
    ends.extend(witness.quote.origin.node().map(str::to_owned));
    let is_away = |node: &String| cluster.is_node_down(node) || cluster.is_settling(node);
    if ends.iter().any(is_away) {
        return None;
    }
    let target = service.map_or_else(|| address.to_string(), |service| service.path());
    Some(LostCall {
        witness,
        mode: complaint.mode,
        target,
        called_node: node,
        ends,
    })
}

/// The one node that is at an end of most calls, and of more than any other is.
fn node_in_common(calls: &[LostCall<'_>]) -> Option<String> {
    let counts = calls.iter().flat_map(|call| &call.ends).counts();
    let commonest = counts.into_iter().max_set_by_key(|(_, count)| *count);
    let (node, most) = commonest.into_iter().exactly_one().ok()?;
    let placed = calls.iter().filter(|call| !call.ends.is_empty()).count();
    (most * 4 >= placed * 3).then(|| node.clone())
}

fn finding(cluster: &Cluster<'_>, part: Part, calls: &[LostCall<'_>]) -> Option<Finding> {
    let witnesses = calls.iter().map(|call| call.witness).collect();
    let accusation = Accusation::new(part, calls.first()?.mode, witnesses);
    if !accusation.is_repeated() {
        return None;
    }
    let node = accusation.part.node();
    let is_from_the_api = accusation.part == Part::PathToPods;
    let place = match node {
        Some(node) => &format!("{node} and the other nodes"),
        None if is_from_the_api => "the API servers and pods",
        None => "the nodes",
    };
    let ending_in = |mode| calls.iter().filter(|call| call.mode == mode).count();
    let is_the_mtu = ending_in(Mode::HandshakeTimedOut) * 3 >= calls.len();
    let what = if is_the_mtu {
        "large packets are lost (MTU)"
    } else {
        "packets are lost"
    };
    let targets: BTreeSet<_> = calls.iter().map(|call| &call.target).collect();
    let names = text::some_of(&targets, 3);
    let summary = format!("{what} between {place}: calls to {names} time out");
    let mut finding = accusation.finding(cluster, &RULE, summary);
    finding.links.witnesses = targets.len();
    finding = match node {
        Some(node) => finding.on(node).explains(Part::PathToPods),
        None => finding.subject("pod network"),
    };
    if is_from_the_api {
        let masters = cluster.masters.iter().map(|master| master.name());
        finding = finding.each(masters, Finding::needs_the_network_of);
    }
    // A backend that waits for a slow API times out too.
    if ending_in(Mode::TimedOut) == calls.len() {
        finding = finding
            .needs(Need::unwell(Part::Etcd))
            .needs(Need::unwell(Part::ApiCapacity));
    }
    let ends = calls.iter().flat_map(|call| &call.ends).map(String::as_str);
    if is_the_mtu && let Some(node) = node.or(ends.clone().next()) {
        finding = finding.next([Shell(cluster).show_interfaces(node)]);
    }
    let finding = finding.each(ends, Finding::needs_the_network_of);
    Some(finding.next([accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn no_answer(address: &str, error: &str) -> String {
        format!(
            "failing or missing response from https://{address}:8443/apis/apps.test/v1: Get \
                 \"https://{address}:8443/apis/apps.test/v1\": {error}"
        )
    }

    fn calling(error: &str) -> World {
        World::kubeadm()
            .workload("apps/api")
            .service("apps/api")
            .api_service(
                "v1.apps.test",
                "FailedDiscoveryCheck",
                &no_answer("10.244.3.5", error),
            )
    }

    #[test]
    fn a_ready_pod_that_is_never_connected_to_is_behind_a_firewall() {
        calling("dial tcp 10.244.3.5:8443: i/o timeout")
            .assert_root("network.path-blocked", "between the API servers and pods")
            .assert_confidence(Confidence::Possible)
            .assert_cause("apiservice.unavailable", "network.path-blocked");
    }

    #[test]
    fn one_that_is_only_slow_is_its_own_trouble() {
        calling("context deadline exceeded").assert_root("apiservice.unavailable", "v1.apps.test");
    }

    #[test]
    fn stalled_handshakes_from_one_node_are_its_mtu() {
        let stalled = |address| no_answer(address, "net/http: TLS handshake timeout");
        let world = calling("net/http: TLS handshake timeout")
            .endpoints(
                "apps/api",
                &[
                    ("10.244.3.5", "worker-0"),
                    ("10.244.0.5", "master-0"),
                    ("10.244.2.5", "master-2"),
                ],
            )
            .workload("apps/other")
            .service("apps/other")
            .endpoints("apps/other", &[("10.244.1.6", "master-1")])
            .log(API_SERVER, "master-1", &stalled("10.244.3.5"), 5)
            .log(API_SERVER, "master-1", &stalled("10.244.2.5"), 5)
            .log(API_SERVER, "master-0", &stalled("10.244.1.6"), 5);
        let verdict = world.assert_root(
            "network.path-blocked",
            "(MTU) between master-1 and the other nodes",
        );
        assert!(verdict.first().next[0].command.ends_with("ip link show"));
    }

    #[test]
    fn lost_calls_that_harm_nothing_are_no_finding() {
        World::kubeadm()
            .workload("apps/api")
            .service("apps/api")
            .log(
                API_SERVER,
                "master-0",
                &no_answer("10.244.3.5", "i/o timeout"),
                9,
            )
            .assert_quiet();
    }
}
