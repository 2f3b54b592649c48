use crate::testing::*;

fn slow() -> Master {
    Master::kubeadm().says(
        "etcd",
        r#"{"level":"warn","msg":"slow fdatasync","took":"4.2s"}"#,
    )
}

#[test]
fn a_slow_disk_costs_the_leader_its_lease() {
    slow()
        .exits_on(
            "kube-scheduler",
            r#"E0601 11:59:00.0 1 server.go:1] "Leaderelection lost""#,
        )
        .assert_root("etcd.slow-disk", "4.2s")
        .assert_cause("apiserver.component-failing", "etcd.slow-disk");
}

#[test]
fn slow_syncs_that_stop_nothing_are_a_warning_as_they_are_in_a_pod() {
    slow()
        .assert_root("etcd.slow-disk", "4.2s")
        .assert_verdict(Verdict::Warning);
}
