use crate::testing::*;

#[test]
fn it_lies_beneath_the_api_server() {
    Master::kubeadm()
        .etcd_fails("something new")
        .assert_root("etcd.member-unhealthy", "something new")
        .assert_cause("apiserver.crash-loop", "etcd.member-unhealthy");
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
