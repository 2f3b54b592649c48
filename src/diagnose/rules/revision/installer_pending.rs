use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.installer-pending");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let controllers = ["InstallerPodPending", "InstallerPodContainerWaiting"];
    let conditions = cluster.conditions_on(operand, &controllers);
    let pending = cluster
        .rollout(operand)
        .and_then(|rollout| rollout.active()?.installer)
        .filter(|pod| pod.is_pending() && cluster.has_lasted(pod.0.created(), Span::minutes(5)));
    let mut reports = conditions.iter();
    let (node, why) = match pending {
        Some(pod) => (pod.node(), pod.trouble()),
        None => reports.find_map(|report| Some((report.node()?, gist(report))))?,
    };
    let name = operand.name;
    let summary = format!("the installer of {name} does not start on {node}: {why}");
    let mut finding = RULE
        .warning(summary)
        .on(node)
        .part(Part::Rollout(name))
        .needs(Need::unwell(Part::on_node(Duty::PodNetwork, node)))
        .explains_operator(name);
    if let Some(Pod(pod)) = pending {
        finding = finding
            .see(&pod.id)
            .each(cluster.witnesses_on(&pod.id), Finding::repeats)
            .since(pod.created())
            .evidence([Evidence::fact(pod, why)])
            .evidence(cluster.warnings_about(pod))
            .next([Shell(cluster).describe(&pod.id)]);
    }
    let finding = finding.each(conditions, Finding::reported_by);
    Some(finding.next([Shell(cluster).show_pods(operand.namespace)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_node_is_taken_from_the_condition() {
        let message = "Pod \"installer-8-master-1\" on node \"master-1\" is Pending since then";
        World::openshift()
            .degraded(ETCD, "InstallerPodPending", message)
            .assert_root("revision.installer-pending", "master-1");
    }

    #[test]
    fn a_new_installer_needs_a_moment() {
        World::openshift()
            .rolling_out("master-1", 1)
            .patch(
                Kind::Pod,
                "openshift-kube-apiserver/installer-8-master-1",
                json!({"status": {"phase": "Pending"}}),
            )
            .assert_healthy();
    }
}
