use crate::diagnose::rules::prelude::*;
use crate::model::machine::Destination;

static RULE: RuleId = RuleId("etcd.quorum-lost");
static CUT_OFF: RuleId = RuleId("etcd.member-unhealthy");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    on_each_machine(cluster, |host| finding(cluster, host))
}

fn finding(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let is_down = host.is_down(host.process_of(Program::Etcd));
    let is_now = |said: &Said<'_>| said.is_current || is_down;
    let leaderless = host
        .said(Program::Etcd)
        .take_while(|said| !said.has(Sign::LeaderElected))
        .find(|said| said.has(Sign::Leaderless) && is_now(said))?;
    let mut unreached: Vec<_> = host.said(Program::Etcd).filter(is_now).collect();
    unreached.retain(|said| said.says(&["remote-peer-id", "failed to reach the peer"]));
    let has_lasted = leaderless.goes_on() || is_down || host.is_down(Program::ApiServer);
    if unreached.is_empty() || !has_lasted || host.is_ready() || cluster.has_lost_quorum() {
        return None;
    }
    let dialled = unreached.iter().filter_map(Said::address);
    let peers: BTreeSet<_> = dialled.map(|address| address_of(address).0).collect();
    let (whom, said) = match unreached.iter().find(|said| said.address().is_some()) {
        Some(said) => (text::some_of(&peers, 4), said),
        None => ("its peers".to_owned(), &unreached[0]),
    };
    // While another API server is ready, the others have their quorum.
    let finding = if cluster.servers().ready().next().is_some() {
        let summary = format!("etcd on {host} is cut off: it cannot reach {whom}");
        let mut modes = unreached.iter().filter_map(Said::mode);
        let is_dropped = modes.any(Mode::is_about_the_network);
        CUT_OFF
            .stops(host, Program::Etcd, part_of(host, Program::Etcd), summary)
            .with("port", is_dropped.then_some("2380"))
    } else {
        let reason = said.reason();
        let summary = format!("etcd on {host} has no quorum, as it cannot reach {whom}: {reason}");
        RULE.stops(host, Program::Etcd, Part::Quorum, summary)
            .takes_all_down(host, &[Program::ApiServer, Program::Supervisor])
            .breaks(Part::Api)
            .needs(Need::out(Part::Any(Class::EtcdMember)))
            .needs(Need::unwell(machine(host)))
            .needs(Need::out(certificates(host)))
            .next(peers.iter().filter_map(|peer| read_the_peer(host, peer)))
            .with("peers", Fact::from_iter(&peers))
    };
    let evidence = unreached.iter().take(3).map(Said::evidence);
    let server = cluster.servers().on(host.name());
    let may_be_electing = !is_down && server.is_some_and(Server::has_no_fault_yet);
    let finding = finding.shown_by(host, &leaderless).evidence(evidence);
    Some(finding.pending_if(may_be_electing))
}

fn read_the_peer(host: &Host<'_>, address: &str) -> Option<Command> {
    let peer = match host.layout() {
        Layout::OpenShift => Destination::parse(&format!("core@{address}"))?,
        _ => Destination::parse(address)?,
    };
    let why = "Why that member does not answer.";
    Some(Command::shell(
        "kubevitals --node {}",
        &[peer.as_str()],
        why,
    ))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const PEER_DOWN: &str = concat!(
        r#"{"level":"warn","msg":"prober detected unhealthy "#,
        r#"status","remote-peer-id":"a1","error":"dial tcp 192.0.2.12:2380: connect: connection "#,
        r#"refused"}"#
    );

    fn survivor() -> Master {
        Master::kubeadm()
            .says("etcd", PEER_DOWN)
            .says(
                "etcd",
                r#"{"level":"info","msg":"b2 is starting a new election at term 9"}"#,
            )
            .exits_on("kube-apiserver", NO_STORAGE)
    }

    #[test]
    fn the_peers_are_named() {
        survivor()
            .assert_root("etcd.quorum-lost", "192.0.2.12")
            .assert_cause("apiserver.crash-loop", "etcd.quorum-lost");
    }

    #[test]
    fn the_fault_on_another_machine_explains_it() {
        let other = Master::kubeadm()
            .file("/etc/hostname", "master-1")
            .etcd_fails("walpb: crc mismatch");
        diagnose_machines([survivor().machine(), other.machine()])
            .assert_only_root("etcd.data-corrupt", "master-1")
            .assert_cause("etcd.quorum-lost", "etcd.data-corrupt");
    }

    #[test]
    fn one_peer_of_three_may_be_away() {
        Master::kubeadm().says("etcd", PEER_DOWN).assert_quiet();
    }

    #[test]
    fn a_peer_that_refuses_connections_is_not_given_up() {
        survivor()
            .diagnosed()
            .assert_never_advises("to a safe place");
    }

    #[test]
    fn quorum_is_restored_only_once_the_peers_data_is_lost() {
        let other = Master::kubeadm()
            .file("/etc/hostname", "master-1")
            .file(ADDRESSES, "2: eth0 inet 192.0.2.12/24 scope global eth0")
            .etcd_fails("walpb: crc mismatch");
        let diagnosed = diagnose_machines([survivor().machine(), other.machine()]);
        let advice = diagnosed.advice_of("etcd.quorum-lost");
        assert!(
            advice.contains("data on master-0 to a safe place"),
            "{advice}"
        );
    }

    #[test]
    fn an_election_that_was_won_is_history() {
        Master::kubeadm()
            .says(
                "etcd",
                concat!(
                    r#"{"level":"warn","msg":"prober detected unhealthy "#,
                    r#"status","remote-peer-id":"a1","error":"dial tcp 192.0.2.12:2380: i/o "#,
                    r#"timeout"}"#
                ),
            )
            .says(
                "etcd",
                r#"{"level":"info","msg":"8e9e05c52164694d is starting a new election at term 2"}"#,
            )
            .says(
                "etcd",
                concat!(
                    r#"{"level":"info","msg":"raft.node: 8e9e05c52164694d elected "#,
                    r#"leader 91bc3c398fb3c146 at term 3"}"#
                ),
            )
            .exits_on("kube-apiserver", "Error: unknown flag: --a")
            .diagnosed()
            .assert_none("etcd.quorum-lost");
    }

    #[test]
    fn an_election_that_our_probes_have_not_confirmed_is_pending() {
        let with_probe = |outcome| {
            let master = Master::kubeadm()
                .log("etcd", PEER_DOWN, 2)
                .log(
                    "etcd",
                    r#"{"level":"info","msg":"b2 is starting a new election at term 9"}"#,
                    1,
                )
                .file("/kubevitals/readyz", "[-]etcd failed\nstatus 500");
            World::kubeadm()
                .with_machine(master)
                .probed(ready(), [outcome, ready(), ready()])
                .diagnosed()
        };
        with_probe(ready()).assert_pending("etcd.member-unhealthy");
        with_probe(unready("etcd")).assert_verdict(Verdict::Critical);
    }
}
