use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.data-corrupt",
    area: Area::Etcd,
    role: Role::Fault,
    step: Step::Etcd,
    title: "An etcd member cannot use its data",
    meaning: "The member crashes on a damaged log, a damaged database or a missing snapshot, often after a power \
        loss. Restarting it will not help.",
    impact: None,
    recovery: "Take a backup from a healthy member. Then stop this one, move its data aside, remove it from the cluster, \
               and add it again.",
    decisions: &[],
    fixed_when: None,
    link: links::ETCD_MEMBERS,
    avoid: &[avoid::ETCD_DATA, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |(pod, container): (Pod<'_>, Container<'_>)| {
        let evidence = cluster.damage_to_data(pod, container);
        let first = log::gist(&evidence.first()?.text);
        let said = cluster
            .last_words(pod, container)
            .map_or(first, |words| words.text);
        let finding = RULE.critical(format!(
            "etcd on {} crashes on its own data: {}",
            pod.node(),
            text::brief(&said, 140)
        ));
        Some(
            crashed(cluster, finding.evidence(evidence), pod, container)
                .part(Part::EtcdDisk(pod.node().to_owned()))
                .breaks(Part::EtcdMember(pod.node().to_owned()))
                .explains(Part::Etcd)
                .explains(Part::Quorum)
                .impact(cluster.etcd_margin())
                .actions(etcd::replace_member(
                    cluster,
                    pod.node(),
                    "It crashes again on the same file",
                )),
        )
    };
    cluster
        .crashing(Operand::ETCD)
        .filter_map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_damaged_log_explains_the_member_and_its_api_server() {
        let world = World::kubeadm()
            .crash(ETCD, "master-2", "panic: walpb: crc mismatch")
            .crash(API_SERVER, "master-2", "Error creating leases");
        world
            .assert_root("etcd.data-corrupt", "master-2")
            .assert_symptoms(&["etcd.member-unhealthy", "apiserver.crash-loop"]);
    }

    #[test]
    fn a_wrapper_proves_no_damage() {
        World::kubeadm()
            .crash(
                ETCD,
                "master-2",
                "failed to recover v3 backend: cannot allocate memory",
            )
            .assert_root("etcd.member-unhealthy", "cannot allocate memory")
            .assert_never_advises("member remove");
    }

    #[test]
    fn a_member_that_repaired_its_log_and_runs_is_well() {
        World::kubeadm()
            .log(ETCD, "master-2", "walpb: crc mismatch", 1)
            .assert_quiet();
    }
}
