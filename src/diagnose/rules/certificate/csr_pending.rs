use crate::diagnose::rules::prelude::*;
use crate::model::view::Csr;

static RULE: RuleId = RuleId("certificate.csr-pending");

const USUAL_WAIT: Span = Span::minutes(10);
const MAX_REQUESTS: usize = 500;

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let waiting = waiting(cluster);
    let first = waiting.first()?;
    let since = waiting.iter().filter_map(|csr| csr.0.created()).min();
    // A bootstrap request that names no node may be from any of those that are down.
    let waits_for_one = |node: &Node<'_>| {
        let mut for_clients = waiting.iter().filter(|csr| !csr.is_for_serving());
        node.not_ready().is_some()
            && for_clients.any(|csr| csr.node().is_none_or(|name| name == node.name()))
    };
    let locked_out: Vec<_> = cluster.unquiet_nodes().filter(waits_for_one).collect();
    if locked_out.is_empty() && !cluster.has_lasted(since, USUAL_WAIT) {
        return None;
    }
    let nodes: BTreeSet<_> = waiting.iter().filter_map(|csr| csr.node()).collect();
    let mut summary = text::count(waiting.len(), "kubelet CSR");
    if !nodes.is_empty() {
        summary += &format!(" of {}", text::some_of(&nodes, 3));
    }
    summary += &format!(" pending approval{}", cluster.for_how_long(since));
    let evidence = waiting.iter().take(4).map(|csr| {
        let request = format!("{} from {}", csr.signer(), csr.requester());
        Evidence::new(&csr.0.id, request, csr.0.created())
    });
    // A kubelet gives a request up after a quarter of an hour, and asks again with another key.
    let newest: BTreeMap<_, _> = waiting
        .iter()
        .filter(|csr| csr.node().is_some_and(|name| cluster.node(&name).is_some()))
        .sorted_by_key(|csr| csr.0.created())
        .map(|csr| ((csr.node(), csr.signer()), csr.0.name()))
        .collect();
    let approver = Class::WorkloadIn("openshift-cluster-machine-approver".to_owned());
    let mut finding = RULE
        .warning(summary)
        .since(since)
        .each(&nodes, |finding, node| finding.about_node(node))
        .about(&first.0.id)
        .part(Part::Other("the approval of CSRs".to_owned()))
        .needs(Need::out(Part::Leader(Operand::CONTROLLER_MANAGER.name)))
        .needs(Need::unwell(Part::Any(approver)))
        .removable()
        .with("requests", Fact::from_iter(newest.values()))
        .fixed_when("No kubelet CSR is pending, and every node is Ready.")
        .evidence(evidence)
        .next([Shell(cluster).kubectl("get csr", &[], "The pending requests.")])
        .next([Shell(cluster).describe(&first.0.id)]);
    for node in locked_out {
        finding = finding
            .breaks(Part::Kubelet(node.name().to_owned()))
            .explains(Part::Node(node.name().to_owned()));
    }
    if waiting.iter().any(|csr| csr.is_for_serving()) {
        let impact = "Logs, exec and metrics fail on nodes that have no serving certificate.";
        finding = finding
            .breaks(Part::Certificate(Holder::Kubelets))
            .impact(impact.to_owned());
    }
    Some(finding)
}

fn waiting<'a>(cluster: &Cluster<'a>) -> Vec<Csr<'a>> {
    let all = cluster.state.all(&Kind::Csr).map(Csr);
    let of_kubelets = all.filter(|csr| csr.is_for_a_kubelet());
    let (mut pending, decided): (Vec<_>, Vec<_>) = of_kubelets.partition(|csr| csr.is_pending());
    pending.truncate(MAX_REQUESTS);
    // Kubelets ask again and again, so one later approval settles all of a node's earlier requests.
    pending.retain(|csr| {
        let mut later = decided
            .iter()
            .filter(|one| one.0.created() > csr.0.created());
        !later.any(|later| later.signer() == csr.signer() && later.node() == csr.node())
    });
    pending
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_pending_request_explains_its_node_being_down() {
        let spec = json!({
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "username": "system:node:master-1",
        });
        let world = World::openshift().node_down("master-1", 60).add(
            Kind::Csr,
            "csr-a",
            json!({"spec": spec}),
        );
        world
            .assert_root("certificate.csr-pending", "master-1")
            .assert_symptoms(&["node.not-ready"]);
    }

    #[test]
    fn a_serving_request_does_not_explain_a_node_that_is_down() {
        let spec = json!({"signerName": "kubernetes.io/kubelet-serving", "username": "system:node:master-1"});
        World::openshift()
            .node_down("master-1", 60)
            .add(Kind::Csr, "csr-a", json!({"spec": spec}))
            .assert_first("node.not-ready");
    }

    #[test]
    fn a_new_request_waits_its_turn() {
        let spec = json!({"signerName": "kubernetes.io/kubelet-serving", "username": "system:node:worker-0"});
        World::openshift()
            .add(
                Kind::Csr,
                "csr-a",
                json!({"metadata": {"creationTimestamp": ago(1)}, "spec": spec}),
            )
            .assert_quiet();
    }
}
