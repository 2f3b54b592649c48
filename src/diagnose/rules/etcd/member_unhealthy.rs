use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.member-unhealthy");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    // The finding about quorum names the members.
    if cluster.has_lost_quorum() {
        return Vec::new();
    }
    cluster
        .members()
        .iter()
        .filter(|member| member.is_away())
        .map(|member| finding(cluster, member))
        .chain(not_yet_told_apart(cluster))
        .collect()
}

fn not_yet_told_apart(cluster: &Cluster<'_>) -> Option<Finding> {
    let suspects = cluster.etcd_suspects();
    let first = suspects.first()?;
    let summary = "an etcd member is down or hung, and the probes do not yet tell which";
    let finding = RULE
        .critical(summary.to_owned())
        .subject("etcd")
        .part(Part::Etcd)
        .since(first.since(cluster))
        .evidence(cluster.servers().direct_evidence())
        .next([Shell(cluster).curl_readyz(None)]);
    Some(finding.each(suspects, |finding, server| {
        finding.breaks(Part::EtcdMember(server.name.to_owned()))
    }))
}

fn finding(cluster: &Cluster<'_>, member: &Member) -> Finding {
    let name = &member.name;
    let crashing = cluster
        .crashing(Operand::ETCD)
        .find(|(pod, _)| pod.node() == name);
    let mut finding = if let Some(why) = &member.planned {
        RULE.info(format!("etcd on {name} is restarting: {why}"))
            .planned()
    } else if let Some((pod, main)) = crashing {
        let summary = format!(
            "etcd on {name} keeps crashing{}",
            cause_of_crash(cluster, pod, main)
        );
        crashed(cluster, RULE.critical(summary), pod, main)
    } else {
        RULE.critical(format!(
            "etcd on {name} {}",
            how_it_is_away(cluster, member)
        ))
    };
    let is_unlisted = cluster.failing_processes().iter().any(|process| {
        process.node == name
            && process
                .lines()
                .any(|said| said.says(&["not found in member list"]))
    });
    if member.is_reported {
        finding = finding.explains_operator("etcd");
    }
    if let Some(pod) = cluster.static_pod(Operand::ETCD, name) {
        finding = finding.see(&pod.0.id);
        if !cluster.is_node_down(name) {
            let log = pod.log("etcd", false);
            finding = finding.next([Shell(cluster).show_log(&log)]).log([log]);
        }
    }
    finding
        .on(name)
        .part(Part::EtcdMember(name.clone()))
        .explains(Part::Etcd)
        .since(member.since)
        .evidence(member.trouble.iter().cloned())
        .impact(cluster.etcd_margin())
        .next([Shell(cluster).containers_on(name, "etcd")])
        .acts_on(Program::Etcd)
        .with("is_unlisted", is_unlisted)
        .with(
            "is_hung",
            member.port_is_open == Some(true) && crashing.is_none(),
        )
}

/// What its peers' calls to it end in tells a process that has gone from a machine that has.
fn how_it_is_away(cluster: &Cluster<'_>, member: &Member) -> String {
    let address = cluster.address_of(&member.name);
    let complaints = member.complaints_since(cluster);
    let complaint = complaints.iter().find(|said| {
        said.address()
            .is_some_and(|dialled| host_of(dialled) == address)
    });
    match (member.port_is_open, complaint.and_then(Said::mode)) {
        (Some(false), _) | (None, Some(Mode::Refused)) => {
            "is not running: its machine answers, but refuses its port".to_owned()
        }
        (Some(true), _) => "accepts connections, but is hung or cut off from its peers".to_owned(),
        (None, Some(mode)) => format!("is down or cut off: for its peers, it {}", mode.verb()),
        (None, None) => "is down or cut off".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_follower_that_waits_for_a_new_leader_is_not_blamed() {
        let failing = |listens| {
            let checks = unready("etcd").checks().cloned().unwrap();
            Outcome::Answered(crate::model::probe::Checks {
                etcd_listens: Some(listens),
                ..checks
            })
        };
        World::kubeadm()
            .probed(ready(), [failing(true), failing(false), ready()])
            .assert_root("etcd.member-unhealthy", "master-1");
    }

    #[test]
    fn a_server_that_fails_its_etcd_check_points_at_the_member_beside_it() {
        let world = World::kubeadm().probed(ready(), [ready(), unready("etcd"), ready()]);
        world
            .assert_root("etcd.member-unhealthy", "master-1")
            .assert_symptoms(&["apiserver.unready"]);
    }

    #[test]
    fn a_member_on_a_master_that_is_being_updated_is_expected_to_be_down() {
        World::openshift()
            .updating("master-1", "Working")
            .node_down("master-1", 3)
            .assert_healthy();
    }

    #[test]
    fn a_node_that_says_its_member_does_not_vote_is_believed() {
        let learner = |minutes| {
            World::kubeadm().condition(
                Kind::Node,
                "master-2",
                "EtcdIsVoter=False",
                "not a voting member",
                minutes,
            )
        };
        learner(1).assert_healthy();
        learner(30).assert_root("etcd.member-unhealthy", "master-2");
    }

    #[test]
    fn no_member_is_named_while_a_follower_of_a_hung_leader_fails_too() {
        let world = World::kubeadm().probed(ready(), [ready(), unready("etcd"), unready("etcd")]);
        let root = world.assert_root("etcd.member-unhealthy", "do not yet tell");
        assert_eq!(root.first().subjects, ["etcd"]);
    }

    #[test]
    fn a_member_is_removed_only_once_its_machine_is_shown_to_be_gone() {
        let silent = || failed(Layer::Tcp, FailureKind::TimedOut);
        let with = |probe| {
            World::kubeadm()
                .node_down("master-1", 20)
                .probed(ready(), [ready(), probe, ready()])
        };
        with(silent())
            .diagnosed()
            .assert_advises("replace this member alone");
        for alive in [ready(), refused(), unready("etcd")] {
            let findings = with(alive).snapshot().diagnosis.findings;
            let mut actions = findings
                .iter()
                .flat_map(|finding| &finding.advice.procedure);
            assert!(actions.all(|action| !action.action.contains("replace this member")));
        }
    }
}
