use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.not-running",
    area: Area::Etcd,
    role: Role::Down,
    step: Step::Etcd,
    title: "etcd does not run on a master",
    meaning: "Its container or service has stopped, or keeps failing, as the machine itself shows. \
              The API server beside it cannot start without it.",
    impact: None,
    recovery: "Read its last words, and repair what they name.",
    decisions: &[],
    fixed_when: None,
    link: links::CRICTL,
    avoid: &[avoid::ETCD_DATA, avoid::RESET, avoid::RESTART_MASTERS],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    not_working(&RULE, host, Program::Etcd)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn it_lies_beneath_the_api_server() {
        Master::kubeadm()
            .etcd_fails("something new")
            .assert_root("etcd.not-running", "something new")
            .assert_cause("apiserver.not-running", "etcd.not-running");
    }

    #[test]
    fn it_has_a_moment_to_start_after_a_boot() {
        Master::kubeadm()
            .file("/proc/uptime", "40.0 1.0")
            .stopped("etcd")
            .diagnosed()
            .assert_verdict(Verdict::Unknown);
    }

    #[test]
    fn a_second_orderly_stop_is_no_crash_loop() {
        let log = |run| format!("/var/log/pods/kube-system_etcd-master-0_1/etcd/{run}.log");
        let stop = |at| {
            format!(
                r#"2026-06-01T{at}Z stderr F {{"level":"info","msg":"received signal; shutting down"}}"#
            )
        };
        let master = Master::kubeadm()
            .file(&log(0), &stop("11:52:00"))
            .file(&log(1), &stop("11:58:30"))
            .file(
                "/kubevitals/files",
                &format!("900 {} {ETCD_MANIFEST}", ago(2).timestamp()),
            )
            .stopped("etcd");
        World::kubeadm().with_machine(master).assert_healthy();
    }
}
