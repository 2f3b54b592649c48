use crate::model::machine::Machine;
use crate::testing::*;

#[test]
fn the_scheduler_follows_the_api_server() {
    Master::kubeadm()
        .exits_on("kube-apiserver", "Error: something new")
        .stopped("kube-scheduler")
        .assert_root("apiserver.crash-loop", "something new")
        .assert_cause("apiserver.component-failing", "apiserver.crash-loop");
}

#[test]
fn each_program_is_a_finding_of_its_own() {
    let master = Master::kubeadm()
        .stopped("kube-controller-manager")
        .stopped("kube-scheduler");
    let findings = World::kubeadm()
        .with_machine(master)
        .snapshot()
        .diagnosis
        .findings;
    assert_ne!(findings[0].key(), findings[1].key());
}

#[test]
fn a_rollout_stops_it_on_purpose() {
    World::openshift()
        .revision(8, 2, json!({}))
        .rolling_out("master-0", 2)
        .with_machine(Master::openshift().stopped("kube-apiserver"))
        .assert_healthy();
}

#[test]
fn it_goes_deeper_than_a_probe() {
    World::kubeadm()
        .probed(ready(), [refused(), ready(), ready()])
        .with_machine(Master::kubeadm().exits_on("kube-apiserver", "Error: something new"))
        .assert_root("apiserver.crash-loop", "something new")
        .assert_cause("apiserver.down", "apiserver.crash-loop");
}

#[test]
fn a_server_that_shuts_down_on_purpose_is_healthy() {
    Master::kubeadm()
        .file("/kubevitals/readyz", "[-]shutdown failed\nstatus 500")
        .assert_quiet();
}

/// Its manifest was saved so many minutes ago.
fn edited(minutes: i64) -> Master {
    let saved = ago(minutes).timestamp();
    Master::kubeadm().file("/kubevitals/files", &format!("900 {saved} {API_MANIFEST}"))
}

#[test]
fn a_restart_after_an_edit_is_no_fault_unless_it_fails_or_lasts() {
    let stopping = "I0601 11:59:40.000000 1 secure_serving.go:259] Stopped listening on [::]:6443";
    let live = |master: Master| {
        World::kubeadm()
            .with_machine(master)
            .probed(ready(), [refused(), ready(), ready()])
    };
    live(edited(1).exits_on("kube-apiserver", stopping)).assert_healthy();
    live(edited(9).exits_on("kube-apiserver", stopping)).assert_root("apiserver.down", "master-0");
    live(edited(1).exits_on("kube-apiserver", "Error: unknown flag: --a"))
        .diagnosed()
        .assert_verdict(Verdict::Critical);
}

#[test]
fn a_replaced_pod_has_no_log_and_may_be_in_a_back_off() {
    let replaced = |minutes| {
        World::kubeadm()
            .with_machine(
                edited(minutes)
                    .log("etcd", "serving", 5)
                    .backs_off("kube-apiserver"),
            )
            .probed(ready(), [refused(), ready(), ready()])
    };
    replaced(1).assert_healthy();
    replaced(2).assert_root("apiserver.crash-loop", "master-0");
}

#[test]
fn a_container_may_start_between_the_runtimes_list_and_the_reading_of_its_log() {
    let started = || {
        Master::kubeadm()
            .log("kube-apiserver", "serving", 2)
            .backs_off("kube-apiserver")
    };
    started().diagnosed().assert_verdict(Verdict::Critical);
    let list = "/sos_commands/crio/crictl_ps_-a";
    let unlisted = started().edit(list, "a b 9 days ago Exited kube-apiserver 0\n", "");
    unlisted.diagnosed().assert_verdict(Verdict::Unknown);
    let just_made = "Less than a second ago Created kube-apiserver";
    let created = started().edit(list, "9 days ago Exited kube-apiserver", just_made);
    created.diagnosed().assert_verdict(Verdict::Unknown);
}

#[test]
fn an_api_server_is_given_time_to_redial_an_etcd_that_is_back() {
    let stale = "E0601 11:59:50.000000 1 cacher.go:1] rpc error: code = DeadlineExceeded desc = latest balancer error: \
                 dial tcp 127.0.0.1:2379: connect: connection refused";
    let back = |seconds| {
        let master = Master::kubeadm()
            .log(
                "etcd",
                r#"{"level":"info","msg":"ready to serve client requests"}"#,
                seconds,
            )
            .log("kube-apiserver", stale, 10)
            .file("/kubevitals/readyz", "[-]etcd failed\nstatus 500");
        World::kubeadm()
            .with_machine(master)
            .probed(ready(), [unready("etcd"), ready(), ready()])
    };
    back(60).assert_healthy();
    back(600).diagnosed().assert_verdict(Verdict::Critical);
}

/// As `--node` gives it, so many seconds ago.
fn read(master: Master, seconds: i64) -> Observation {
    let received = Some(ago(0) - chrono::TimeDelta::seconds(seconds));
    Observation::Machine(
        Machine {
            received,
            taken: received,
            ..master.machine()
        }
        .into(),
    )
}

#[test]
fn a_new_outage_waits_for_the_next_reading_of_its_machine() {
    let read_before = |seconds| {
        World::kubeadm()
            .probed_at(1, ready(), [ready(), ready(), ready()])
            .observe(read(Master::kubeadm(), seconds))
            .probed(ready(), [refused(), ready(), ready()])
    };
    read_before(30)
        .diagnosed()
        .assert_verdict(Verdict::Unknown)
        .assert_pending("apiserver.down");
    read_before(0).assert_root("apiserver.down", "master-0");
}

#[test]
fn a_reading_is_history_once_the_server_is_back() {
    World::kubeadm()
        .probed_at(1, ready(), [refused(), ready(), ready()])
        .observe(read(Master::kubeadm().stopped("kube-apiserver"), 70))
        .probed(ready(), [ready(), ready(), ready()])
        .assert_healthy();
}

#[test]
fn a_young_server_without_etcd_is_not_well() {
    Master::kubeadm()
        .append(
            "/var/log/pods/kube-system_kube-apiserver-master-0_1/kube-apiserver/0.log",
            "2026-06-01T11:59:59Z stderr F I0601 11:59:59.000000 1 \
             secure_serving.go:211] Serving securely on [::]:6443",
        )
        .file(
            "/kubevitals/readyz",
            "[-]etcd failed: reason withheld\nstatus 500",
        )
        .assert_root("apiserver.down", "does not get ready");
}

#[test]
fn a_pod_that_has_left_no_log_is_not_down_since_the_boot() {
    let diagnosed = Master::kubeadm().stopped("kube-apiserver").diagnosed();
    assert_eq!(diagnosed.first().since, None);
}

#[test]
fn an_old_complaint_of_the_kubelet_is_not_the_onset() {
    let mirror = r#"E0601 kubelet.go:3221] "Failed creating a mirror pod" pod="kube-system/kube-apiserver-master-0""#;
    let since = |master: Master| {
        let master = master.exits_on("kube-apiserver", "Error: something new");
        master.diagnosed().first().since
    };
    let complaining = Master::kubeadm().log("kubelet", mirror, 500);
    assert_eq!(since(complaining), since(Master::kubeadm()));
}

#[test]
fn the_api_is_not_called_down_while_other_servers_are_seen_to_serve() {
    let master = Master::kubeadm().exits_on("kube-apiserver", "Error: something new");
    let world = World::kubeadm().probed(ready(), [refused(), ready(), ready()]);
    let findings = world.with_machine(master).snapshot().diagnosis.findings;
    let impact = findings[0].impact.as_deref();
    assert_eq!(impact, Some("2 of 3 API servers serve."));
}
