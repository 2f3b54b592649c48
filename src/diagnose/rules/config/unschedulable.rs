use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.unschedulable");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| {
        *part == Part::Scheduling(Obstacle::Placement)
    })
    .iter()
    .filter_map(|accusation| finding(cluster, accusation))
    .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let pods: Vec<_> = accusation
        .witnesses
        .iter()
        .filter_map(|witness| cluster.state.get(&witness.object))
        .filter(|object| object.id.kind == Kind::Pod)
        .map(Pod)
        .collect();
    let unmet = pods.iter().find_map(|pod| {
        let mut selector = pod.spec().node_selector();
        selector.find(|label| cluster.nodes().all(|node| !node.has_label(label)))
    });
    let why = match &unmet {
        Some(label) => format!("none has the label {label}"),
        None => accusation.words(),
    };
    let stuck: BTreeSet<_> = cluster
        .failing_workloads()
        .iter()
        .filter(|workload| accusation.names().contains(&*workload.id.name))
        .map(|workload| &workload.id)
        .collect();
    let who = if stuck.is_empty() {
        accusation.who()
    } else {
        text::some_of(stuck.iter().map(|id| &id.name), 3)
    };
    let mut finding = accusation
        .finding(cluster, &RULE, format!("no node fits {who}: {why}"))
        .beyond_doubt();
    let default_selector = ClusterSetting::all(cluster.state)
        .into_iter()
        .find(|setting| setting.field == "spec.defaultNodeSelector");
    if let Some(setting) = default_selector
        && pods.iter().any(|pod| {
            pod.spec()
                .node_selector()
                .any(|label| setting.value.contains(&label))
        })
    {
        finding.summary += &format!(" (from {setting})");
        finding = finding.set_by(cluster, &setting);
    }
    let nodes = Shell(cluster).kubectl(
        "get nodes --show-labels",
        &[],
        "The labels that the nodes have.",
    );
    Some(
        finding
            .each(stuck, Finding::about)
            .next([accusation.show(cluster), nodes]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const NO_MATCH: &str =
        "0/4 nodes are available: 4 node(s) didn't match Pod's node affinity/selector.";

    #[test]
    fn the_label_that_no_node_has_is_named() {
        World::openshift()
            .workload("openshift-console/console")
            .unschedulable("openshift-console/console", NO_MATCH)
            .patch(
                Kind::Pod,
                "openshift-console/console-1",
                json!({"spec": {"nodeSelector": {"tier": "infra"}}}),
            )
            .assert_root("config.unschedulable", "none has the label tier=infra")
            .assert_cause("operator.operand-down", "config.unschedulable");
    }

    #[test]
    fn an_application_that_fits_nowhere_is_no_finding() {
        World::kubeadm()
            .workload("shop/cart")
            .unschedulable("shop/cart", NO_MATCH)
            .assert_quiet();
    }
}
