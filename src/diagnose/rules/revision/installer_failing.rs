use crate::diagnose::revisions::last_line;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("revision.installer-failing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    Operand::ALL
        .into_iter()
        .filter_map(|operand| finding(cluster, operand))
        .collect()
}

fn finding(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let condition = cluster
        .conditions_of(&["NodeInstaller"])
        .find(|condition| condition.operator == operand.name);
    let rollout = cluster.rollout(operand);
    let nodes = rollout.into_iter().flat_map(|rollout| &rollout.nodes);
    // A single failure is retried in seconds, and the retry usually works.
    let failing = nodes
        .filter_map(|node| Some((node, node.failure.as_ref()?)))
        .find(|(_, failure)| {
            failure.reason == "InstallerFailed" && (failure.count >= 3 || condition.is_some())
        });
    let is_retry_running = failing.is_some_and(|(node, failure)| {
        failure.count == 1 && node.installer.is_some_and(|pod| !pod.has_failed())
    });
    let finding = match (failing, condition) {
        (Some((node, failure)), _) => {
            let summary = format!(
                "{} revision {} cannot be installed on {}: {}",
                operand.name,
                failure.revision,
                node.node,
                log::reason(failure.error)
            );
            let is_passing = is_retry_running && !cluster.has_lasted(failure.at, Span::minutes(10));
            let finding = if is_passing {
                RULE.info(summary).planned()
            } else {
                RULE.warning(summary)
            };
            let finding = finding
                .on(node.node)
                .says(failure.error, &Origin::Node(node.node.to_owned()))
                .since(node.started)
                .evidence([Evidence::new(
                    format!("installer on {}", node.node),
                    format!("(×{}) {}", failure.count, failure.error),
                    failure.at,
                )]);
            let log = node.installer.map(|pod| pod.log("installer", false));
            finding
                .next(log.iter().map(|log| Shell(cluster).show_log(log)))
                .log(log)
        }
        (None, Some(condition)) => {
            let node = rollout
                .and_then(|rollout| rollout.active())
                .map(|node| node.node);
            RULE.warning(format!(
                "the installer of {} fails: {}",
                operand.name,
                log::reason(last_line(&condition.message))
            ))
            .each(node, Finding::on)
            .says(&condition.message, &condition.origin())
            .about(&condition.holder.id)
        }
        (None, None) => return None,
    };
    Some(
        finding
            .part(Part::Rollout(operand.name))
            .explains_operator(operand.name)
            .each(condition, Finding::reported_by)
            .evidence(rollout.map(|r| r.evidence()))
            .next([Shell(cluster).show_pods(operand.namespace)]),
    )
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
