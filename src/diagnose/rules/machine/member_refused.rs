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
    check: |cluster| on_each_machine(cluster, check),
};

const PHRASES: [&str; 8] = [
    "permanently removed",
    "has already been bootstrapped",
    "member count is unequal",
    "cluster ID mismatch",
    "error validating peerURLs",
    "cannot be downgraded",
    "invalid downgrade",
    "tombstone file has been detected",
];

fn check(host: &Host<'_>) -> Option<Finding> {
    let is_in_trouble = [Program::Etcd, Program::ApiServer]
        .into_iter()
        .any(|program| host.is_down(host.process_of(program)));
    let said = host
        .saying(Program::Etcd, &PHRASES)
        .filter(|_| is_in_trouble)?;
    let summary = format!(
        "etcd on {} does not fit its cluster: {}",
        host.name(),
        excerpt(&said)
    );
    let repair = if said.says(&["downgrade"]) {
        Action::manual(
            "First",
            "Run the version of etcd that last wrote this data.",
        )
    } else {
        host.rejoin_etcd()
    };
    Some(
        RULE.stops(
            host,
            Program::Etcd,
            Part::EtcdDisk(host.name().to_owned()),
            summary,
        )
        .shown_by(host, &said)
        .actions(
            said.says(&["cluster ID mismatch"])
                .then(which_side_is_right),
        )
        .action(repair),
    )
}

/// Both sides of a mismatch log it, so this member may be the one to keep.
fn which_side_is_right() -> Action {
    Action::look(
        "First",
        "Find out which members have the data that you want. If a backup was \
         restored on this one, keep it, and join the others to it instead.",
        None,
    )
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
}
