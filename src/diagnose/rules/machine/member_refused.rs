use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.member-refused",
    area: Area::Etcd,
    role: Role::Fault,
    step: Step::Etcd,
    title: "An etcd member does not belong to its cluster",
    meaning: "The others have removed it, know it under other data, or are of another cluster or a \
              newer version. It follows an emptied data folder, a restore on only some members, or \
              a downgrade.",
    impact: None,
    recovery: "While the others have quorum, remove this member and add it again with an empty data \
              folder. After a downgrade, go back to the newer version.",
    decisions: &[],
    fixed_when: None,
    link: links::ETCD_MEMBERS,
    avoid: &[avoid::ETCD_DATA, avoid::RESTART_MASTERS],
    check,
};

/// After these, its data is of no use to the cluster.
const FOR_GOOD: [&str; 3] = [
    "permanently removed",
    "has already been bootstrapped",
    "tombstone file has been detected",
];
const OTHERS: [&str; 5] = [
    "member count is unequal",
    "cluster ID mismatch",
    "error validating peerURLs",
    "cannot be downgraded",
    "invalid downgrade",
];

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = on_each_machine(cluster, |host| of_a_machine(cluster, host));
    let unread = cluster
        .crashing(Operand::ETCD)
        .filter(|(pod, _)| cluster.host(pod.node()).is_none());
    findings.extend(unread.filter_map(|(pod, etcd)| of_a_pod(cluster, pod, etcd)));
    findings
}

fn is_a_refusal(line: &str) -> bool {
    text::contains_any(line, &FOR_GOOD) || text::contains_any(line, &OTHERS)
}

fn of_a_machine(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let is_in_trouble = [Program::Etcd, Program::ApiServer]
        .into_iter()
        .any(|program| host.is_down(host.process_of(program)));
    let said = host
        .said(Program::Etcd)
        .find(|said| is_in_trouble && is_a_refusal(said.line))?;
    let finding = refused(cluster, host.name(), &said.message());
    Some(
        finding
            .takes_down(host, Program::Etcd)
            .shown_by(host, &said),
    )
}

fn of_a_pod(cluster: &Cluster<'_>, pod: Pod<'_>, etcd: Container<'_>) -> Option<Finding> {
    let words = cluster
        .last_words(pod, etcd)
        .filter(|words| is_a_refusal(&words.text))?;
    let finding = crashed(
        cluster,
        refused(cluster, pod.node(), &words.text),
        pod,
        etcd,
    );
    Some(
        finding
            .explains(Part::Etcd)
            .explains(Part::Quorum)
            .impact(cluster.etcd_margin()),
    )
}

fn refused(cluster: &Cluster<'_>, node: &str, words: &str) -> Finding {
    let repair = if text::contains_any(words, &FOR_GOOD) {
        etcd::replace_member(cluster, node, "It is to be a member again")
    } else if words.contains("downgrade") {
        vec![Action::manual(
            "First",
            "Run the version of etcd that last wrote this data.",
        )]
    } else {
        // Both sides of a mismatch log it.
        let which_side = "Find out which members have the data that you want, and compare their peer URLs. If a \
                          backup was restored on this one, keep it, and join the others to it instead.";
        vec![Action::look("First", which_side, None)]
    };
    RULE.critical(format!(
        "etcd on {node} does not fit its cluster: {}",
        text::brief(words, 200)
    ))
    .part(Part::EtcdDisk(node.to_owned()))
    .breaks(Part::EtcdMember(node.to_owned()))
    .actions(repair)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_member_that_was_removed() {
        Master::kubeadm()
            .etcd_fails("the member has been permanently removed from the cluster")
            .assert_root("etcd.member-refused", "permanently removed")
            .assert_cause("etcd.not-running", "etcd.member-refused");
    }

    #[test]
    fn a_member_that_turns_a_stranger_away_is_healthy() {
        Master::kubeadm()
            .says(
                "etcd",
                r#"{"level":"warn","msg":"request cluster ID mismatch"}"#,
            )
            .assert_quiet();
    }

    #[test]
    fn a_restored_member_may_be_the_one_to_keep() {
        Master::kubeadm()
            .etcd_fails("cluster ID mismatch")
            .assert_root("etcd.member-refused", "mismatch")
            .assert_advises("If a backup was restored on this one, keep it");
    }

    #[test]
    fn a_pods_mismatch_is_no_damage_and_removes_nothing() {
        World::kubeadm()
            .crash(ETCD, "master-2", "Error: cluster ID mismatch")
            .assert_root("etcd.member-refused", "master-2")
            .assert_confidence(Confidence::Likely)
            .assert_never_advises("member remove");
    }
}
