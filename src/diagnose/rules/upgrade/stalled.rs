use crate::diagnose::rules::prelude::*;
use crate::diagnose::upgrade::versions;
use crate::diagnose::upgrade::{Stage, State};

static RULE: RuleId = RuleId("upgrade.stalled");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let Some(version) = cluster.cluster_version() else {
        return left_halfway(cluster);
    };
    let failing = version.condition_if_true("Failing");
    let failing = failing.filter(|own| cluster.has_lasted(own.since(), Span::minutes(10)));
    let reason = failing.map(|failing| log::reason(failing.message()));
    let summary = if let Some(upgrade) = cluster.upgrade().filter(|own| own.state != State::Workers)
    {
        let is_idle = cluster.has_lasted(upgrade.last_progress, Span::minutes(30));
        let operators = upgrade.operators.iter();
        let updating = operators.filter(|operator| operator.stage == Stage::Updating);
        let names = text::some_of(updating.map(|operator| &operator.name), 3);
        let waits =
            (upgrade.state == State::Stalled && is_idle).then(|| format!("it waits on {names}"));
        let (to, percent) = (&upgrade.to, upgrade.percent());
        let why = reason.or(waits)?;
        format!("the update to {to} is held at {percent}%: {why}")
    } else {
        // At rest, a failure that is not about an operator has no other finding.
        let is_an_operators = failing?.reason().starts_with("ClusterOperator");
        let reason = reason.filter(|_| !is_an_operators)?;
        format!("the release cannot be reconciled: {reason}")
    };
    let conditions = ["Failing", "Progressing"].map(|name| version.condition_if_true(name));
    let conditions = conditions.into_iter().flatten();
    let finding = RULE
        .warning(summary)
        .about(&version.id)
        .part(Part::Upgrade)
        .says(failing.map_or("", Condition::message), &Origin::Unknown)
        .since(failing.and_then(Condition::since))
        .evidence(conditions.map(|condition| Evidence::condition(version, condition)));
    Some(finding.next([Shell(cluster).kubectl("adm upgrade", &[], "What it waits on.")]))
}

/// The control plane's programs have been of two versions for long, and no operator will bring them together.
fn left_halfway(cluster: &Cluster<'_>) -> Option<Finding> {
    let upgrade = cluster
        .upgrade()
        .filter(|own| own.state == State::Stalled)?;
    let (pod, version) = versions::COMPONENTS
        .into_iter()
        .flat_map(|operand| cluster.component_versions(operand))
        .find(|(_, version)| version.to_string() != upgrade.to)?;
    let (to, name) = (&*upgrade.to, pod.name());
    let stopped = cluster.ago(upgrade.last_progress?);
    let summary = format!("the upgrade to {to} stopped {stopped}: {name} still runs {version}");
    let finding = RULE
        .warning(summary)
        .on(pod.node())
        .part(Part::Other("the versions".to_owned()))
        .since(upgrade.last_progress)
        .evidence([Evidence::fact(pod.0, format!("runs {version}"))])
        .with("target", to);
    let why = "Each kubelet's version.";
    Some(finding.next([Shell(cluster).kubectl("get nodes -o wide", &[], why)]))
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
