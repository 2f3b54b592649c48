use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.unschedulable");

pub fn check(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if accusation.part != Part::Scheduling(Obstacle::Placement) {
        return None;
    }
    let witnesses = accusation.witnesses.iter();
    let pods = witnesses.filter_map(|witness| cluster.pod(&witness.object));
    let labels: Vec<_> = pods.flat_map(|pod| pod.spec().node_selector()).collect();
    let is_unmet = |label: &&String| cluster.nodes().all(|node| !node.has_label(label));
    let why = match labels.iter().find(is_unmet) {
        Some(label) => format!("none has the label {label}"),
        None => accusation.words(),
    };
    let names = accusation.names();
    let failing = cluster.failing_workloads().iter().map(|one| &one.id);
    let stuck: BTreeSet<_> = failing.filter(|id| names.contains(&*id.name)).collect();
    let who = if stuck.is_empty() {
        accusation.who()
    } else {
        text::some_of(stuck.iter().map(|id| &id.name), 3)
    };
    let mut finding = accusation.finding(cluster, &RULE, format!("no node fits {who}: {why}"));
    if let Some(setting) = cluster.setting(|setting| setting.field == "spec.defaultNodeSelector")
        && labels.iter().any(|label| setting.value.contains(label))
    {
        finding.summary += &format!(" (from {setting})");
        finding = finding.set_by(cluster, &setting);
    }
    let why = "The labels that the nodes have.";
    let nodes = Shell(cluster).kubectl("get nodes --show-labels", &[], why);
    let finding = finding.beyond_doubt().each(stuck, Finding::about);
    Some(finding.next([accusation.show(cluster), nodes]))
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
