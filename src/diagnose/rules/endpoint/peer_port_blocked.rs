use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("endpoint.peer-port-blocked");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let members = cluster.members().iter();
    let away = members.filter(|member| member.is_away() && member.planned.is_none());
    away.filter_map(|member| finding(cluster, member)).collect()
}

/// Its process runs, and packets between it and the others vanish. A member that has exited refuses them instead.
fn finding(cluster: &Cluster<'_>, member: &Member) -> Option<Finding> {
    let (node, address) = (&member.name, cluster.address_of(&member.name));
    let is_from_it = |said: &Said<'_>| said.node == Some(node);
    let is_to_it = |said: &Said<'_>| said.address().map(host_of) == Some(address);
    let mut lost = member.complaints_since(cluster);
    lost.retain(|said| said.is_current && said.mode().is_some_and(Mode::is_about_the_network));
    lost.retain(|said| is_to_it(said) || is_from_it(said));
    let to_it = lost.iter().find(|said| is_to_it(said) && said.count >= 2)?;
    let fault = cluster.servers().on(node).and_then(|server| server.fault);
    let is_heard = lost.iter().any(is_from_it) && !fault.is_some_and(is_silence);
    let runs = member.port_is_open == Some(true) || is_heard;
    if !runs || cluster.is_crashing(Operand::ETCD, node) {
        return None;
    }
    let port = address_of(to_it.address()?).1?;
    let summary = format!(
        "etcd on {node} runs, but is cut off from its peers: packets to its port {port} are lost"
    );
    let why = "The firewall's rules on that master.";
    let finding = RULE
        .critical(summary)
        .about_node(node)
        .repaired_on(node)
        .with("port", port.to_string())
        .part(Part::Other(format!("port {port} on {node}")))
        .breaks(Part::EtcdMember(node.clone()))
        .explains(Part::Quorum)
        .rests_on(cluster, &lost)
        .next(Shell(cluster).as_root_on(node, "iptables-save", why));
    Some(finding.impact(cluster.etcd_margin()))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn dialling(address: &str, error: &str) -> String {
        format!(
            r#"{{"level":"warn","msg":"prober detected unhealthy status","error":"dial tcp {address}:2380: {error}"}}"#
        )
    }

    fn cut_off() -> World {
        World::kubeadm()
            .probed_at(3, ready(), [ready(), ready(), unready("etcd")])
            .probed(ready(), [ready(), ready(), unready("etcd")])
    }

    #[test]
    fn both_sides_lose_their_packets() {
        cut_off()
            .log(ETCD, "master-0", &dialling("127.0.0.12", "i/o timeout"), 9)
            .log(ETCD, "master-2", &dialling("127.0.0.10", "i/o timeout"), 9)
            .assert_root("endpoint.peer-port-blocked", "master-2");
    }

    #[test]
    fn a_member_that_has_exited_refuses_them() {
        cut_off()
            .log(
                ETCD,
                "master-0",
                &dialling("127.0.0.12", "connect: connection refused"),
                9,
            )
            .diagnosed()
            .assert_none("endpoint.peer-port-blocked");
    }

    #[test]
    fn what_was_lost_during_an_earlier_reboot_says_nothing_of_this_outage() {
        let lost = |address| dialling(address, "i/o timeout");
        World::kubeadm()
            .probed_at(1, ready(), [ready(), ready(), unready("etcd")])
            .probed(ready(), [ready(), ready(), unready("etcd")])
            .write_log(
                "kube-system/etcd-master-0",
                "etcd",
                false,
                &lost("127.0.0.12"),
                2,
                3,
            )
            .write_log(
                "kube-system/etcd-master-2",
                "etcd",
                false,
                &lost("127.0.0.10"),
                2,
                3,
            )
            .diagnosed()
            .assert_none("endpoint.peer-port-blocked");
    }
}
