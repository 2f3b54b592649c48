use crate::diagnose::rules::prelude::*;
use crate::model::view::Csr;

static RULE: RuleId = RuleId("certificate.csr-pending");

const USUAL_WAIT: Span = Span::minutes(10);
const MAX_REQUESTS: usize = 500;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let all = cluster
        .state
        .all(&Kind::Csr)
        .map(Csr)
        .filter(|csr| csr.is_for_a_kubelet());
    let (pending, decided): (Vec<_>, Vec<_>) = all.partition(|csr| csr.is_pending());
    // Kubelets ask again and again, so one later approval settles all of a node's earlier requests.
    let is_superseded = |csr: &Csr<'_>| {
        decided.iter().any(|later| {
            later.0.created() > csr.0.created()
                && later.signer() == csr.signer()
                && later.node() == csr.node()
        })
    };
    let waiting: Vec<_> = pending
        .into_iter()
        .take(MAX_REQUESTS)
        .filter(|csr| !is_superseded(csr))
        .collect();
    finding(cluster, &waiting).into_iter().collect()
}

fn finding(cluster: &Cluster<'_>, waiting: &[Csr<'_>]) -> Option<Finding> {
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
    let whose = if nodes.is_empty() {
        String::new()
    } else {
        format!(" of {}", text::some_of(&nodes, 3))
    };
    let summary = format!(
        "{}{whose} pending approval{}",
        text::count(waiting.len(), "kubelet CSR"),
        cluster.for_how_long(since)
    );
    let evidence = waiting.iter().take(4).map(|csr| {
        Evidence::new(
            &csr.0.id,
            format!("{} from {}", csr.signer(), csr.requester()),
            csr.0.created(),
        )
    });
    // A kubelet gives a request up after a quarter of an hour, and asks again with another key.
    let mut of_known_nodes: Vec<_> = waiting
        .iter()
        .filter(|csr| csr.node().is_some_and(|name| cluster.node(&name).is_some()))
        .collect();
    of_known_nodes.sort_by_key(|csr| csr.0.created());
    let newest: BTreeMap<_, _> = of_known_nodes
        .iter()
        .map(|csr| ((csr.node(), csr.signer()), csr.0.name()))
        .collect();
    let mut finding = RULE
        .warning(summary)
        .since(since)
        .each(&nodes, |finding, node| finding.about(&ObjectId::node(node)))
        .about(&first.0.id)
        .part(Part::Other("the approval of CSRs".to_owned()))
        .needs(Need::out(Part::Leader(Operand::CONTROLLER_MANAGER.name)))
        .needs(Need::unwell(Part::Any(Class::WorkloadIn(
            "openshift-cluster-machine-approver".to_owned(),
        ))))
        .removable()
        .with("requests", Fact::from_iter(newest.values()))
        .fixed_when("No kubelet CSR is pending, and every node is Ready.")
        .evidence(evidence)
        .next([
            Shell(cluster).kubectl("get csr", &[], "The pending requests."),
            Shell(cluster).describe(&first.0.id),
        ]);
    for node in locked_out {
        finding = finding
            .breaks(Part::Kubelet(node.name().to_owned()))
            .explains(Part::Node(node.name().to_owned()));
    }
    if waiting.iter().any(|csr| csr.is_for_serving()) {
        let impact =
            "Logs, exec and metrics fail on nodes that have no serving certificate.".to_owned();
        finding = finding
            .breaks(Part::Certificate(Holder::Kubelets))
            .impact(impact);
    }
    Some(finding)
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
