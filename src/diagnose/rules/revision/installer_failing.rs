use crate::diagnose::revisions::last_line;
use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "revision.installer-failing",
    area: Area::Revision,
    role: Role::Down,
    step: Step::Revisions,
    title: "The installer fails on a node",
    meaning: "The pod that writes the new revision to the node exits with an error, and is retried for ever. The \
        old static pod normally goes on serving, and no other node gets the revision.",
    impact: None,
    recovery: "The installer's last line says why: a full disk, a held lock, or no route to the API from the pod \
        network. Repair that; the next retry comes within ten minutes.",
    decisions: &[
        Decision::change(
            "Its last line says that there is no space",
            "Free space on that node.",
        ),
        Decision::change(
            "It cannot reach the API",
            "Repair the pod network on that node.",
        ),
        Decision::look(
            "It names a Secret or a ConfigMap",
            "Read the operator's log for why that was not written. Do not make it by hand.",
        ),
    ],
    fixed_when: Some("An installer pod completes, and the node takes the revision."),
    link: links::OPENSHIFT_STATIC_PODS,
    avoid: &[avoid::MANIFESTS, avoid::REVISIONS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
                text::brief(&log::gist(failure.error), 160)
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
                .next(log.iter().map(|log| cluster.show_log(log)))
                .log(log)
        }
        (None, Some(condition)) => {
            let node = rollout
                .and_then(|rollout| rollout.active())
                .map(|node| node.node);
            RULE.warning(format!(
                "the installer of {} fails: {}",
                operand.name,
                text::brief(&log::gist(last_line(&condition.message)), 160)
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
            .next([cluster.show_pods(operand.namespace)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failure_counts_until_a_later_success() {
        let failed_at = |current| {
            let status = json!({"nodeName": "master-2", "currentRevision": current, "lastFailedRevision": 7, "lastFailedReason": "InstallerFailed", "lastFailedCount": 5, "lastFailedRevisionErrors": ["installer: a\nno space left on device\n"]});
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
