use crate::diagnose::catalogue::when::Blamed;
use crate::diagnose::facts::twins::{OddOne, odd_one_out};
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.member-refused");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    if let Some(split) = split(cluster) {
        return vec![split];
    }
    let mut findings: Vec<Finding> = Vec::new();
    for process in cluster.failing_processes() {
        // The member itself may run, and then only the API server beside it fails.
        let lines = match (process.seen, process.program) {
            (Seen::OnMachine(host), Program::Supervisor | Program::Etcd | Program::ApiServer) => {
                host.said(Program::Etcd).collect()
            }
            (Seen::InPod(..), Program::Etcd) => process.reasons.clone(),
            _ => Vec::new(),
        };
        let signs = [Sign::MemberRemoved, Sign::OtherCluster, Sign::Downgraded];
        let node = process.node;
        let is_known = findings.iter().any(|one| one.links.node() == Some(node));
        let refusal = lines
            .iter()
            .find(|said| signs.iter().any(|sign| said.has(*sign)));
        let Some(said) = refusal.filter(|_| !is_known) else {
            continue;
        };
        let summary = format!("etcd on {node} does not fit its cluster: {}", said.reason());
        let finding = refused(node, summary).quotes(cluster, said);
        findings.push(match process.seen {
            Seen::OnMachine(host) => {
                seen_on(cluster, host, finding.takes_down(host, Program::Etcd))
            }
            Seen::InPod(_, pod, etcd) => {
                crashed(cluster, finding, pod, etcd).impact(cluster.etcd_margin())
            }
        });
    }
    findings
}

/// Both sides of a mismatch log it, each with its own cluster's id. Every pod may be Ready meanwhile.
fn split(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut lines = cluster.said_by(Program::Etcd, Sign::OtherCluster, RECENT);
    lines.retain(|said| said.count >= 3 && said.is_current);
    let ids = lines.iter().filter_map(|said| {
        let id = text::between(said.line, "\"local-member-cluster-id\":\"", "\"")?;
        Some((said.node?, id))
    });
    let OddOne { node, own, common } = odd_one_out(ids)?;
    let summary = format!(
        "etcd on {node} is of another cluster than its peers: its cluster ID is {own}, and theirs is {common}"
    );
    let impact =
        "Its API server may answer clients from other data, and the others have lost a member.";
    let warning = format!(
        "Do not let clients reach the API server on {node}: take it out of the balancer first."
    );
    let finding = refused(node, summary).on(node).rests_on(cluster, &lines);
    Some(finding.impact(impact.to_owned()).avoid(warning))
}

fn refused(node: &str, summary: String) -> Finding {
    RULE.critical(summary)
        .blames(Some(Blamed::EtcdData), Some(node))
        .acts_on(Program::Etcd)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_member_that_was_removed() {
        Master::kubeadm()
            .etcd_fails("the member has been permanently removed from the cluster")
            .assert_root("etcd.member-refused", "permanently removed")
            .assert_cause("etcd.member-unhealthy", "etcd.member-refused");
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
