use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.installer-pending");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |operand: &'static Operand| {
        let conditions: Vec<_> = cluster
            .conditions_of(&["InstallerPodPending", "InstallerPodContainerWaiting"])
            .filter(|condition| condition.operator == operand.name)
            .collect();
        let installer = cluster
            .rollout(operand)
            .and_then(|rollout| rollout.active()?.installer);
        let pending = installer.filter(|pod| {
            pod.is_pending() && cluster.has_lasted(pod.0.created(), Span::minutes(5))
        });
        let (node, why) = pending.map(|pod| (pod.node(), pod.trouble())).or_else(|| {
            conditions
                .iter()
                .find_map(|condition| Some((condition.node()?, gist(condition))))
        })?;
        let finding = RULE
            .warning(format!(
                "the installer of {} does not start on {node}: {why}",
                operand.name
            ))
            .on(node)
            .part(Part::Rollout(operand.name))
            .needs(Need::unwell(Part::on_node(Duty::PodNetwork, node)))
            .explains_operator(operand.name);
        let finding = finding.each(pending, |f, pod| {
            f.see(&pod.0.id)
                .each(cluster.witnesses_on(&pod.0.id), Finding::repeats)
                .since(pod.0.created())
                .evidence([Evidence::fact(pod.0, pod.trouble())])
                .evidence(cluster.warnings_about(pod.0))
                .next([Shell(cluster).describe(&pod.0.id)])
        });
        Some(
            finding
                .each(conditions, Finding::reported_by)
                .next([Shell(cluster).show_pods(operand.namespace)]),
        )
    };
    Operand::ALL.into_iter().filter_map(finding).collect()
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
