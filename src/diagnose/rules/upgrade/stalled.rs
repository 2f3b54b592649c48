use crate::diagnose::rules::prelude::*;
use crate::diagnose::upgrade::versions;
use crate::diagnose::upgrade::{Stage, State};

static RULE: RuleId = RuleId("upgrade.stalled");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let Some(version) = cluster.cluster_version() else {
        return Vec::from_iter(left_halfway(cluster));
    };
    let failing = version
        .condition_if_true("Failing")
        .filter(|failing| cluster.has_lasted(failing.since(), Span::minutes(10)));
    let summary = match (
        cluster
            .upgrade()
            .filter(|upgrade| upgrade.state != State::Workers),
        failing,
    ) {
        (Some(upgrade), _)
            if failing.is_some()
                || (upgrade.state == State::Stalled
                    && cluster.has_lasted(upgrade.last_progress, Span::minutes(30))) =>
        {
            let updating = upgrade
                .operators
                .iter()
                .filter(|operator| operator.stage == Stage::Updating)
                .map(|operator| &operator.name);
            let why = failing.map_or_else(
                || format!("it waits on {}", text::some_of(updating, 3)),
                |failing| log::reason(failing.message()),
            );
            format!(
                "the update to {} is held at {}%: {why}",
                upgrade.to,
                upgrade.percent()
            )
        }
        // At rest, a failure that is not about an operator has no other finding.
        (None, Some(failing)) if !failing.reason().starts_with("ClusterOperator") => {
            format!(
                "the release cannot be reconciled: {}",
                log::reason(failing.message())
            )
        }
        _ => return Vec::new(),
    };
    let conditions = ["Failing", "Progressing"]
        .into_iter()
        .filter_map(|name| version.condition_if_true(name));
    let finding = RULE
        .warning(summary)
        .about(&version.id)
        .part(Part::Upgrade)
        .each(failing, |finding, failing| {
            finding.says(failing.message(), &Origin::Unknown)
        })
        .since(failing.and_then(Condition::since));
    vec![
        finding
            .evidence(conditions.map(|condition| Evidence::condition(version, condition)))
            .next([Shell(cluster).kubectl("adm upgrade", &[], "What it waits on.")]),
    ]
}

/// The control plane's programs have been of two versions for long, and no operator will bring them together.
fn left_halfway(cluster: &Cluster<'_>) -> Option<Finding> {
    let upgrade = cluster
        .upgrade()
        .filter(|upgrade| upgrade.state == State::Stalled)?;
    let mut pods = versions::COMPONENTS
        .into_iter()
        .flat_map(|operand| cluster.component_versions(operand));
    let (pod, version) = pods.find(|(_, version)| version.to_string() != upgrade.to)?;
    let stopped = cluster.ago(upgrade.last_progress?);
    let summary = format!(
        "the upgrade to {} stopped {stopped}: {} still runs {version}",
        upgrade.to,
        pod.name()
    );
    let finding = RULE
        .warning(summary)
        .on(pod.node())
        .part(Part::Other("the versions".to_owned()))
        .since(upgrade.last_progress);
    let finding = finding
        .evidence([Evidence::fact(pod.0, format!("runs {version}"))])
        .with("target", &*upgrade.to);
    Some(finding.next([Shell(cluster).kubectl(
        "get nodes -o wide",
        &[],
        "Each kubelet's version.",
    )]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_long_still_update_is_stalled_and_hangs_under_its_blocker() {
        World::openshift().upgrading(20).assert_healthy();
        World::openshift()
            .upgrading(200)
            .assert_root("upgrade.stalled", "4.18.2");
        World::openshift()
            .upgrading(200)
            .node_down("master-0", 100)
            .assert_root("node.not-ready", "master-0")
            .assert_symptoms(&["upgrade.stalled"]);
    }
}
