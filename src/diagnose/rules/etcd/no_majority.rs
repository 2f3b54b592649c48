use crate::diagnose::rules::prelude::*;
use crate::model::machine::Destination;

static RULE: RuleId = RuleId("etcd.quorum-lost");
static CUT_OFF: RuleId = RuleId("etcd.member-unhealthy");

pub fn check(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let process = host.process_of(Program::Etcd);
    let is_now = |said: &Said<'_>| said.is_current || host.is_down(process);
    let leaderless = host
        .said(Program::Etcd)
        .take_while(|said| !said.has(Sign::LeaderElected))
        .find(|said| said.has(Sign::Leaderless) && is_now(said))?;
    let unreached: Vec<_> = host
        .said(Program::Etcd)
        .filter(|said| said.says(&["remote-peer-id", "failed to reach the peer"]) && is_now(said))
        .collect();
    let has_lasted =
        leaderless.goes_on() || host.is_down(process) || host.is_down(Program::ApiServer);
    if unreached.is_empty() || !has_lasted || host.is_ready() || cluster.has_lost_quorum() {
        return None;
    }
    let peers: BTreeSet<_> = unreached
        .iter()
        .filter_map(Said::address)
        .map(|address| address_of(address).0)
        .collect();
    let summary = match unreached.iter().find(|said| said.address().is_some()) {
        Some(said) => format!(
            "etcd on {} has no quorum, as it cannot reach {}: {}",
            host.name(),
            text::some_of(&peers, 4),
            said.reason()
        ),
        None => format!(
            "etcd on {} has no quorum, as it cannot reach its peers: {}",
            host.name(),
            unreached[0].reason()
        ),
    };
    // While another API server is ready, the others have their quorum.
    if cluster.servers().ready().next().is_some() {
        let summary = format!(
            "etcd on {} is cut off: it cannot reach {}",
            host.name(),
            if peers.is_empty() {
                "its peers".to_owned()
            } else {
                text::some_of(&peers, 4)
            }
        );
        let finding = CUT_OFF.stops(host, Program::Etcd, part_of(host, Program::Etcd), summary);
        let is_dropped = unreached
            .iter()
            .any(|said| said.mode().is_some_and(Mode::is_about_the_network));
        return Some(
            finding
                .with("port", is_dropped.then_some("2380"))
                .shown_by(host, &leaderless)
                .evidence(unreached.iter().take(3).map(Said::evidence)),
        );
    }
    let user = if host.layout() == Layout::OpenShift {
        "core@"
    } else {
        ""
    };
    let destinations: Vec<_> = peers
        .iter()
        .filter_map(|peer| Destination::parse(&format!("{user}{peer}")))
        .collect();
    let why = "Why that member does not answer.";
    let read_the_peers = destinations
        .iter()
        .map(|peer| Command::shell("kubevitals --node {}", &[peer.as_str()], why));
    let finding = RULE
        .stops(host, Program::Etcd, Part::Quorum, summary)
        .takes_down(host, Program::ApiServer)
        .takes_down(host, Program::Supervisor)
        .breaks(Part::Api)
        .needs(Need::out(Part::Any(Class::EtcdMember)))
        .needs(Need::unwell(machine(host)))
        .needs(Need::out(certificates(host)))
        .next(read_the_peers)
        .shown_by(host, &leaderless)
        .evidence(unreached.iter().take(3).map(|said| said.evidence()));
    Some(finding.with("peers", Fact::from_iter(&peers)))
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
}
