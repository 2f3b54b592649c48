use crate::diagnose::revisions::last_line;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.installer-failing");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let conditions = cluster.conditions_on(operand, &["NodeInstaller"]);
    let condition = conditions.first().copied();
    let (name, rollout) = (operand.name, cluster.rollout(operand));
    let mut nodes = rollout.into_iter().flat_map(|rollout| &rollout.nodes);
    // A single failure is retried in seconds, and the retry usually works.
    let failing = nodes.find_map(|node| {
        let failure = node.failure.as_ref()?;
        let persists = failure.count >= 3 || condition.is_some();
        (failure.reason == "InstallerFailed" && persists).then_some((node, failure))
    });
    let finding = if let Some((turn, failure)) = failing {
        let (node, error, revision) = (turn.node, failure.error, failure.revision);
        let why = log::reason(error);
        let summary = format!("{name} revision {revision} cannot be installed on {node}: {why}");
        let is_passing = failure.count == 1
            && turn.installer.is_some_and(|pod| !pod.has_failed())
            && !cluster.has_lasted(failure.at, Span::minutes(10));
        let source = format!("installer on {node}");
        let said = Evidence::new(source, format!("(×{}) {error}", failure.count), failure.at);
        let log = turn.installer.map(|pod| pod.log("installer", false));
        RULE.finding(Severity::warning_if(!is_passing), summary)
            .planned_if(is_passing)
            .on(node)
            .says(error, &Origin::Node(node.to_owned()))
            .since(turn.started)
            .evidence([said])
            .offers(cluster, log)
    } else {
        let condition = condition?;
        let why = log::reason(last_line(&condition.message));
        RULE.warning(format!("the installer of {name} fails: {why}"))
            .each(
                rollout.and_then(|own| Some(own.active()?.node)),
                Finding::on,
            )
            .says(&condition.message, &condition.origin())
            .about(&condition.holder.id)
    };
    let finding = finding
        .part(Part::Rollout(name))
        .explains_operator(name)
        .each(condition, Finding::reported_by)
        .evidence(rollout.map(Rollout::evidence));
    Some(finding.next([Shell(cluster).show_pods(operand.namespace)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failure_counts_until_a_later_success() {
        let failed_at = |current| {
            let status = json!({
                "nodeName": "master-2",
                "currentRevision": current,
                "lastFailedRevision": 7,
                "lastFailedReason": "InstallerFailed",
                "lastFailedCount": 5,
                "lastFailedRevisionErrors": ["installer: a\nno space left on device\n"],
            });
            World::openshift().patch(
                Kind::KubeApiServer,
                "cluster",
                json!({"status": {"nodeStatuses": [status]}}),
            )
        };
        failed_at(6).assert_root(
            "revision.installer-failing",
            "master-2: no space left on device",
        );
        failed_at(7).assert_healthy();
    }
}
