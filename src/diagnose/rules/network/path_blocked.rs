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

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let calls: Vec<_> = cluster
        .witnesses()
        .iter()
        .filter_map(|witness| lost_call(cluster, witness))
        .collect();
    let targets: BTreeSet<_> = calls.iter().map(|call| &call.target).collect();
    // One target that only times out may simply be hung.
    let never_connects = calls.iter().any(|call| call.mode != Mode::TimedOut);
    let called_nodes: BTreeSet<_> = calls
        .iter()
        .filter_map(|call| call.called_node.as_ref())
        .collect();
    if calls.is_empty() || (targets.len() < 2 && called_nodes.len() < 2 && !never_connects) {
        return Vec::new();
    }
    let (part, calls) = match node_in_common(&calls) {
        Some(node) if targets.len() >= 2 => (
            Part::on_node(Duty::PodNetwork, node),
            calls
                .iter()
                .filter(|call| call.ends.contains(node))
                .collect(),
        ),
        _ if calls
            .iter()
            .all(|call| call.witness.quote.origin.is_an_api_server()) =>
        {
            (Part::PathToPods, calls.iter().collect())
        }
        _ if targets.len() >= 2 => (
            Part::everywhere(Duty::PodNetwork),
            calls.iter().collect::<Vec<_>>(),
        ),
        _ => return Vec::new(),
    };
    finding(cluster, part, &calls).into_iter().collect()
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
        if service
            .ready_endpoints(cluster.state)
            .is_some_and(|ready| ready.is_empty())
        {
            return None;
        }
        if ends.is_empty() {
            ends.extend(
                service
                    .endpoints(cluster.state)
                    .filter_map(|endpoint| endpoint.node)
                    .map(str::to_owned),
            );
        }
    }
    ends.extend(witness.quote.origin.node().map(str::to_owned));
    if ends
        .iter()
        .any(|node| cluster.is_node_down(node) || cluster.is_settling(node))
    {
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
fn node_in_common<'k>(calls: &'k [LostCall<'_>]) -> Option<&'k str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for node in calls.iter().flat_map(|call| &call.ends) {
        *counts.entry(node).or_default() += 1;
    }
    let (node, most) = counts.iter().max_by_key(|(_, count)| **count)?;
    let placed = calls.iter().filter(|call| !call.ends.is_empty()).count();
    let is_alone = counts.values().filter(|count| *count == most).count() == 1;
    (is_alone && most * 4 >= placed * 3).then_some(*node)
}

fn finding(cluster: &Cluster<'_>, part: Part, calls: &[&LostCall<'_>]) -> Option<Finding> {
    let witnesses = calls.iter().map(|call| call.witness).collect();
    let accusation = Accusation {
        part,
        mode: calls.first()?.mode,
        witnesses,
    };
    if !accusation.is_repeated() {
        return None;
    }
    let place = match (&accusation.part, accusation.part.node()) {
        (_, Some(node)) => format!("between {node} and the other nodes"),
        (Part::PathToPods, _) => "between the API servers and pods".to_owned(),
        _ => "between the nodes".to_owned(),
    };
    let stalled = calls
        .iter()
        .filter(|call| call.mode == Mode::HandshakeTimedOut)
        .count();
    let is_the_mtu = stalled * 3 >= calls.len();
    let what = if is_the_mtu {
        "large packets are lost (MTU)"
    } else {
        "packets are lost"
    };
    let targets: BTreeSet<_> = calls.iter().map(|call| &call.target).collect();
    let summary = format!(
        "{what} {place}: calls to {} time out",
        text::some_of(&targets, 3)
    );
    let mut finding = accusation.finding(cluster, &RULE, summary);
    finding.links.witnesses = targets.len();
    finding = match accusation.part.node() {
        Some(node) => finding.on(node).explains(Part::PathToPods),
        None => finding.subject("pod network"),
    };
    if accusation.part == Part::PathToPods {
        finding = finding.each(&cluster.masters, |finding, node| {
            finding.needs(Need::out(Part::on_node(Duty::PodNetwork, node.name())))
        });
    }
    // A backend that waits for a slow API times out too.
    if calls.iter().all(|call| call.mode == Mode::TimedOut) {
        finding = finding
            .needs(Need::unwell(Part::Etcd))
            .needs(Need::unwell(Part::ApiCapacity));
    }
    let nodes = calls.iter().flat_map(|call| &call.ends);
    let any_node = nodes.clone().next().map(String::as_str);
    if is_the_mtu && let Some(node) = accusation.part.node().or(any_node) {
        finding = finding.next([Shell(cluster).show_interfaces(node)]);
    }
    Some(
        finding
            .each(nodes, |finding, node| {
                finding.needs(Need::out(Part::on_node(Duty::PodNetwork, node)))
            })
            .next([accusation.show(cluster)]),
    )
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
