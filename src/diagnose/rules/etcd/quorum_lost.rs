use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.quorum-lost");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    if !cluster.has_lost_quorum() {
        return None;
    }
    let mut down: Vec<_> = cluster.members().iter().collect();
    down.retain(|member| member.is_away());
    let mut finding = RULE
        .critical(summary(cluster, &down))
        .part(Part::Quorum)
        .breaks(Part::Api)
        .explains(Part::Etcd)
        .explains(Part::Heartbeats)
        .impact("No reads or writes. Running workloads carry on.".to_owned());
    for member in &down {
        finding = finding
            .on(&member.name)
            .breaks(Part::EtcdMember(member.name.clone()))
            .since(member.since)
            .evidence(member.trouble.iter().take(2).cloned())
            .next([Shell(cluster).containers_on(&member.name, "etcd")]);
    }
    if down.is_empty() {
        finding = finding.subject("etcd");
    }
    let survivors = text::some_of(cluster.etcd_survivors().iter().map(|one| &one.name), 3);
    if !survivors.is_empty() {
        let why = "etcd still runs there, and a restore would start from it";
        let warning = format!("Do not restart {survivors} or touch its data: {why}.");
        finding = finding.avoid(warning);
    }
    let servers = cluster.servers();
    let fault = servers.endpoint_fault(cluster);
    let finding = finding
        .evidence(servers.direct_evidence())
        .evidence(fault.map(|probe| probe_evidence(cluster.api_host(), probe)));
    Some(finding.next([Shell(cluster).curl_readyz(None)]))
}

fn summary(cluster: &Cluster<'_>, down: &[&Member]) -> String {
    let (members, _) = cluster.etcd_count();
    if members <= 1 {
        return "etcd does not answer: the API server fails its etcd check".to_owned();
    }
    if down.is_empty() {
        return "etcd has lost quorum: every API server that answers fails its etcd check"
            .to_owned();
    }
    let names = |members: &[&Member]| members.iter().map(|member| &member.name).join(" and ");
    let summary = format!("etcd has lost quorum: it is down on {}", names(down));
    match &cluster.etcd_survivors()[..] {
        [] => summary,
        survivors => format!("{summary}, and still runs on {}", names(survivors)),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn every_server_failing_its_etcd_check_is_one_incident() {
        let world = World::kubeadm().probed(
            failed(Layer::Tls, FailureKind::Closed),
            [unready("etcd"), unready("etcd"), unready("etcd")],
        );
        world
            .assert_root("etcd.quorum-lost", "quorum")
            .assert_symptoms(&["endpoint.unreachable"]);
    }

    #[test]
    fn the_survivor_is_protected_and_nothing_goes_through_the_api() {
        let finding = World::openshift()
            .crash(ETCD, "master-1", "walpb: crc mismatch")
            .crash(ETCD, "master-2", "walpb: crc mismatch")
            .snapshot()
            .diagnosis
            .findings
            .into_iter()
            .find(|finding| finding.rule.id == "etcd.quorum-lost")
            .unwrap();
        assert!(finding.advice.avoid[0].starts_with("Do not restart master-0"));
        assert!(
            finding
                .next
                .iter()
                .all(|next| !next.command.starts_with("oc "))
        );
        let restore: Vec<_> = finding
            .advice
            .procedure
            .iter()
            .filter_map(|action| action.command.as_deref())
            .collect();
        assert_eq!(
            restore,
            [
                "ssh core@127.0.0.10 sudo cp -a /var/lib/etcd /var/lib/etcd-before-restore",
                "ssh core@127.0.0.10 sudo -E /usr/local/bin/quorum-restore.sh"
            ]
        );
        assert!(finding.advice.link.ends_with("quorum-restoration.html"));
    }

    #[test]
    fn k3s_gets_its_own_page() {
        let k3s = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.31.4+k3s1"}}});
        let world = World::kubeadm()
            .patch(Kind::Node, "master-0", k3s)
            .crash(ETCD, "master-1", "walpb: crc mismatch")
            .crash(ETCD, "master-2", "walpb: crc mismatch");
        let mut findings = world.snapshot().diagnosis.findings.into_iter();
        let finding = findings
            .find(|finding| finding.rule.id == "etcd.quorum-lost")
            .unwrap();
        assert_eq!(
            finding.next[1].command,
            "ssh 127.0.0.11 sudo systemctl status k3s"
        );
        let last_resort = &finding.advice.procedure[1];
        assert!(last_resort.action.contains("docs.k3s.io") && last_resort.command.is_none());
    }

    #[test]
    fn one_planned_restart_leaves_quorum_alone() {
        World::openshift()
            .updating("master-2", "Working")
            .node_down("master-2", 1)
            .assert_healthy();
    }

    #[test]
    fn members_that_may_come_back_are_not_given_up() {
        World::kubeadm()
            .crash(ETCD, "master-1", "")
            .crash(ETCD, "master-2", "")
            .assert_root("etcd.quorum-lost", "master-1")
            .assert_never_advises("snapshot restore");
    }

    #[test]
    fn the_election_after_a_planned_reboot_may_take_some_seconds() {
        let electing = |world: World, minutes| {
            let all_fail = || [unready("etcd"), unready("etcd"), unready("etcd")];
            world
                .probed_at(2, ready(), [ready(), ready(), ready()])
                .probed_at(minutes, unready("etcd"), all_fail())
                .probed(unready("etcd"), all_fail())
        };
        let planned = || World::kubeadm().cordoned("master-2", 2);
        electing(planned(), 0)
            .diagnosed()
            .assert_pending("apiserver.unready");
        electing(planned(), 1).assert_root("etcd.quorum-lost", "quorum");
        electing(World::kubeadm(), 0).assert_root("etcd.quorum-lost", "quorum");
        // A first look cannot tell how long it has lasted.
        planned()
            .probed(
                unready("etcd"),
                [unready("etcd"), unready("etcd"), unready("etcd")],
            )
            .assert_root("etcd.quorum-lost", "quorum");
    }
}
