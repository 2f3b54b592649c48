use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.clock-drift",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "The masters' clocks disagree",
    meaning: "etcd measures more than a second between its members' clocks. A larger drift makes fresh \
        certificates and tokens look invalid, and leases expire early.",
    impact: None,
    recovery: "Repair time synchronisation (chrony or NTP) on the node that the other members all complain of.",
    decisions: &[
        Decision::change(
            "The time service is stopped, or reaches no server",
            "Start it, or open UDP port 123. Let it correct one master at a time.",
        ),
        Decision::change(
            "The hypervisor also sets the clock",
            "Turn one of the two off.",
        ),
        STEP_THE_CLOCK,
    ],
    fixed_when: Some("etcd logs no new clock difference."),
    link: links::CLOCKS,
    avoid: &[avoid::CERTIFICATES],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let hits: Vec<_> = cluster
        .hits_in(Operand::ETCD, Signature::ClockDrift, RECENT)
        .filter(|(_, hit)| hit.count >= 2)
        .collect();
    let Some((log, first)) = hits.first().copied() else {
        return Vec::new();
    };
    let drift = text::between(&first.sample, "\"clock-drift\":\"", "\"")
        .map(|drift| format!(" by {drift}"))
        .unwrap_or_default();
    let finding = match odd_one_out(cluster, &hits) {
        Some(node) => RULE
            .warning(format!("the clock of {node} is off{drift}"))
            .on(node),
        None => RULE.warning(format!("the masters' clocks differ{drift}")),
    };
    let finding = finding
        .part(Part::Clocks)
        .explains(Part::Any(Class::Certificate))
        .explains(Part::Etcd)
        .explains(Part::Tokens)
        .since(first.first)
        .evidence(hits.iter().copied().map(Evidence::hit))
        .log([log.clone()])
        .next([cluster.show_log(log)]);
    vec![finding]
}

/// It complains of every peer, and each of the others complains only of it.
fn odd_one_out<'a>(cluster: &Cluster<'a>, hits: &[(&LogId, &Hit)]) -> Option<&'a str> {
    let (log, loudest) = hits.iter().max_by_key(|(_, hit)| hit.count)?;
    let nearly_as_loud = hits
        .iter()
        .filter(|(_, hit)| hit.count * 3 >= loudest.count * 2)
        .count();
    if hits.len() <= 2 || nearly_as_loud > 1 {
        return None;
    }
    Pod(cluster.state.get(&log.pod_id())?).scheduled_to()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_member_that_disagrees_with_all_is_named() {
        let line = r#"{"msg":"prober found high clock drift","clock-drift":"41s"}"#;
        let world = World::kubeadm()
            .log(ETCD, "master-0", line, 4)
            .log(ETCD, "master-1", line, 4)
            .log(ETCD, "master-2", line, 8);
        world.assert_root("node.clock-drift", "master-2 is off by 41s");
    }

    #[test]
    fn one_reading_is_no_drift() {
        World::kubeadm()
            .log(
                ETCD,
                "master-0",
                r#"{"msg":"prober found high clock drift","clock-drift":"1.2s"}"#,
                1,
            )
            .assert_quiet();
    }

    #[test]
    fn a_slow_probe_is_no_drift() {
        let line = r#"{"msg":"prober found high clock drift","clock-drift":"1.31s","rtt":"1.52s"}"#;
        World::kubeadm()
            .log(ETCD, "master-0", line, 9)
            .assert_quiet();
    }
}
