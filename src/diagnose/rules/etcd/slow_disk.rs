use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.slow-disk");

/// As the etcdHighFsyncDurations alert.
const SLOW_SECONDS: f64 = 0.5;

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut lines = cluster.said_by(Program::Etcd, Sign::SlowSync, RECENT);
    lines.retain(|said| said.count >= 3);
    let measured = cluster.events_within(RECENT).find(|event| {
        event.reason == "EtcdLeaderChangeMetrics" && slow_members(event.message).next().is_some()
    });
    let conditions: Vec<_> = cluster.conditions_of(&["FSyncController"]).collect();
    if lines.is_empty() && measured.is_none() && conditions.is_empty() {
        return None;
    }
    let mut nodes: BTreeSet<_> = lines.iter().filter_map(|said| said.node).collect();
    nodes.extend(slow_members(measured.map_or("", |event| event.message)));
    nodes.remove("");
    let mut summary = format!("etcd's disk is too slow{}", whereabouts(&nodes));
    if let Some(said) = lines.first()
        && let Some(took) = text::between(said.line, "\"took\":\"", "\"")
    {
        summary += &format!(": a sync took {took}");
    }
    let mut finding = RULE.warning(summary).breaks(Part::Etcd);
    if nodes.is_empty() {
        finding = finding.subject("etcd");
    }
    for node in nodes {
        finding = finding
            .on(node)
            .part(Part::EtcdDisk(node.to_owned()))
            .explains(Part::EtcdMember(node.to_owned()));
    }
    // A program that gives up on a request has given up on the disk.
    for process in cluster.failing_processes() {
        let reason = process.reasons.first();
        if reason.is_none_or(|said| said.mode() == Some(Mode::TimedOut))
            && (process.program.is_a_static_pod() || process.program == Program::Supervisor)
            && process.host().is_some()
            && lines.iter().any(|said| said.node == Some(process.node))
        {
            finding = finding.explains(part_of_process(&process));
        }
    }
    let finding = finding
        .rests_on(cluster, &lines)
        .evidence(measured.map(Evidence::event))
        .each(conditions, Finding::reported_by);
    Some(finding.next([Shell(cluster).check_etcd()]))
}

/// From `disk metrics are: etcd-a=0.003,etcd-b=2.1`.
fn slow_members(message: &str) -> impl Iterator<Item = &str> {
    let figures = text::between(message, "disk metrics are: ", " ").unwrap_or_default();
    figures.split(',').filter_map(|pair| {
        let (pod, seconds) = pair.split_once('=')?;
        let seconds: f64 = seconds.trim_end_matches('.').parse().ok()?;
        (seconds > SLOW_SECONDS).then(|| pod.strip_prefix("etcd-").unwrap_or(pod))
    })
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
