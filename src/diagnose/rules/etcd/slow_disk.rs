use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.slow-disk");

/// As the etcdHighFsyncDurations alert.
const SLOW_SECONDS: f64 = 0.5;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut lines = cluster.said_by(Program::Etcd, Sign::SlowSync, RECENT);
    lines.retain(|said| said.count >= 3);
    let measured = cluster.events_within(RECENT).find(|event| {
        event.reason == "EtcdLeaderChangeMetrics" && slow_members(event.message).next().is_some()
    });
    let conditions: Vec<_> = cluster.conditions_of(&["FSyncController"]).collect();
    let by_metrics = measured
        .into_iter()
        .flat_map(|event| slow_members(event.message));
    let nodes: BTreeSet<_> = lines
        .iter()
        .filter_map(|said| said.node)
        .chain(by_metrics)
        .filter(|node| !node.is_empty())
        .collect();
    if lines.is_empty() && measured.is_none() && conditions.is_empty() {
        return Vec::new();
    }
    let place = if nodes.is_empty() {
        String::new()
    } else {
        format!(" on {}", text::some_of(&nodes, 3))
    };
    let took = lines
        .first()
        .and_then(|said| text::between(said.line, "\"took\":\"", "\""))
        .map(|took| format!(": a sync took {took}"));
    let finding = RULE
        .warning(format!(
            "etcd's disk is too slow{place}{}",
            took.unwrap_or_default()
        ))
        .each(nodes, |finding, node| {
            finding
                .on(node)
                .part(Part::EtcdDisk(node.to_owned()))
                .explains(Part::EtcdMember(node.to_owned()))
        })
        .breaks(Part::Etcd);
    // A program that gives up on a request has given up on the disk.
    let is_its_victim = |process: &&Process<'_, '_>| {
        let times_out = process
            .reasons
            .first()
            .is_none_or(|said| said.mode() == Some(Mode::TimedOut));
        times_out
            && (process.program.is_a_static_pod() || process.program == Program::Supervisor)
            && process.host().is_some()
            && lines.iter().any(|said| said.node == Some(process.node))
    };
    let processes = cluster.failing_processes();
    let finding = finding.each(
        processes.iter().filter(is_its_victim),
        |finding, process| finding.explains(part_of_process(process)),
    );
    let finding = finding
        .rests_on(cluster, &lines)
        .evidence(measured.map(Evidence::event))
        .each(conditions, Finding::reported_by);
    let finding = if finding.subjects.is_empty() {
        finding.subject("etcd")
    } else {
        finding
    };
    vec![finding.next([Shell(cluster).check_etcd()])]
}

/// From `disk metrics are: etcd-a=0.003,etcd-b=2.1`.
fn slow_members(message: &str) -> impl Iterator<Item = &str> {
    let figures = text::between(message, "disk metrics are: ", " ")
        .unwrap_or_default()
        .split(',')
        .filter_map(|pair| pair.split_once('='));
    let slow = figures.filter(|(_, seconds)| {
        seconds
            .trim_end_matches('.')
            .parse()
            .is_ok_and(|seconds: f64| seconds > SLOW_SECONDS)
    });
    slow.map(|(pod, _)| pod.strip_prefix("etcd-").unwrap_or(pod))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_the_member_with_slow_syncs_is_blamed() {
        let world = World::kubeadm()
            .log(
                ETCD,
                "master-1",
                r#"{"msg":"slow fdatasync","took":"2.4s"}"#,
                6,
            )
            .log(ETCD, "master-0", "elected leader", 6);
        world
            .assert_root("etcd.slow-disk", "on master-1: a sync took 2.4s")
            .assert_symptoms(&["etcd.leader-changes"]);
    }

    #[test]
    fn one_slow_sync_is_noise() {
        World::kubeadm()
            .log(ETCD, "master-1", "slow fdatasync", 1)
            .assert_healthy();
    }
}
