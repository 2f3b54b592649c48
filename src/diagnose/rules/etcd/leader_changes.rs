use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.leader-changes",
    area: Area::Etcd,
    role: Role::Down,
    step: Step::Etcd,
    title: "etcd keeps changing its leader",
    meaning: "One election for each restart is normal. More mean that heartbeats are late, and each one fails \
        the requests in flight.",
    impact: None,
    recovery: "Check the members' disks first, then their CPU, then the network between them.",
    decisions: &[
        Decision::change(
            "A member logs slow fdatasync",
            "Relieve that member's disk.",
        ),
        Decision::change(
            "A member logs late heartbeats, and no slow sync",
            "Take other work off that master's CPU.",
        ),
        Decision::change(
            "The members log lost connections to each other",
            "Repair the network between them, on port 2380.",
        ),
    ],
    fixed_when: Some("The leader stays the same for a quarter of an hour."),
    link: links::ETCD_TUNING,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    // A rollout or a round of reboots moves the leadership up to three times.
    let elections = cluster
        .ongoing_hits_in(Operand::ETCD, Signature::EtcdLeaderChange, RECENT)
        .filter(|(_, hit)| hit.count >= 5 && is_frequent(hit, 4));
    let Some((log, hit)) = elections.max_by_key(|(_, hit)| hit.count) else {
        return Vec::new();
    };
    let late = cluster
        .hits_in(Operand::ETCD, Signature::EtcdLateHeartbeat, RECENT)
        .map(Evidence::hit);
    let finding = RULE.warning(format!(
        "etcd has changed its leader {} times{}",
        hit.count,
        cluster.for_how_long(hit.first).replace("for", "in")
    ));
    vec![
        quoted(
            cluster,
            finding.subject("etcd").part(Part::Etcd),
            (log, hit),
        )
        .evidence(late),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_rollouts_few_elections_are_normal() {
        World::kubeadm()
            .log(
                ETCD,
                "master-0",
                "raft.node: a elected leader b at term 9",
                3,
            )
            .assert_healthy();
        World::kubeadm()
            .log(
                ETCD,
                "master-0",
                "raft.node: a elected leader b at term 9",
                9,
            )
            .assert_root("etcd.leader-changes", "9 times");
    }
}
