use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.space-alarm",
    area: Area::Etcd,
    role: Role::Fault,
    step: Step::Etcd,
    title: "etcd on a master has reached its quota",
    meaning: "Its database has grown to the quota, so it has raised NOSPACE and takes no writes. \
              An API server that restarts cannot finish starting.",
    impact: None,
    recovery: "Compact, defragment each member in turn, and then disarm the alarm.",
    decisions: &[],
    fixed_when: None,
    link: links::ETCD_MAINTENANCE,
    avoid: &[avoid::ETCD_DATA],
    check: |cluster| on_each_machine(cluster, |host| check(cluster, host)),
};

fn check(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let is_it = |said: &Said<'_>| {
        said.says(&["database space exceeded", "ALARM NOSPACE", "alarm:NOSPACE"])
            && (said.is_current() || host.is_down(said.speaker))
            && !said
                .last
                .is_some_and(|last| cluster.has_written_since(last))
    };
    let said = [
        Program::Etcd,
        Program::ApiServer,
        Program::Kubelet,
        Program::Supervisor,
    ]
    .into_iter()
    .find_map(|program| host.said(program).find(is_it))?;
    let summary = format!(
        "etcd on {} has reached its space quota (NOSPACE), and takes no writes: {}",
        host.name(),
        excerpt(&said)
    );
    let change = |when, action, arguments| Action::manual(when, action).by(host.etcdctl(arguments));
    Some(RULE.stops(host, Program::Etcd, Part::EtcdDisk(host.name().to_owned()), summary)
        .takes_down(host, Program::ApiServer)
        .breaks(Part::Api)
        .next([host.etcd_status()])
        .shown_by(host, &said)
        .actions(install_etcdctl(host))
        .action(Action::manual("First", "Take a snapshot. Then run `etcdctl compact` with the revision that `endpoint status -w json` shows."))
        .action(change("Then, on one member at a time", "Give the freed space back.", "defrag --command-timeout 120s"))
        .action(Action::manual("If it is still as large as the quota", "The data itself is that large. Raise etcd's quota, on one member at a \
            time, and then delete what fills it.")).action(change("Once every member is below the quota", "Allow writes again.", "alarm disarm")))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_api_server_that_cannot_write_does_not_start() {
        Master::kubeadm().exits_on("kube-apiserver", "F0601 11:59:00.0 1 hooks.go:1] PostStartHook failed: etcdserver: mvcc: database space exceeded")
.assert_root("etcd.space-alarm", "NOSPACE").assert_cause("apiserver.not-running", "etcd.space-alarm");
    }

    #[test]
    fn a_quota_that_is_only_set_is_healthy() {
        Master::kubeadm()
            .says(
                "etcd",
                r#"{"level":"warn","msg":"quota exceeds the maximum value"}"#,
            )
            .assert_quiet();
    }
}
