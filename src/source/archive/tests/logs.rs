//! Logs that were saved by themselves, and the bundles that are mostly logs.

use super::*;
use crate::diagnose::Verdict;

const REFUSAL: &str = concat!(
    r#"E0310 11:59:48.888743    2114 run.go:72] "command failed" "#,
    r#"err="failed to parse kubelet flag: unknown flag: --network-plugin""#
);
const EXIT: &str = "kubelet.service: Main process exited, code=exited, status=1/FAILURE";
const DAMAGE: &str = concat!(
    r#"{"level":"fatal","ts":"2026-03-10T11:59:48.100Z","caller":"etcdmain/etcd.go:204","#,
    r#""msg":"discovery failed","error":"wal: crc mismatch"}"#
);

fn journal(stamp: &str) -> String {
    format!("{stamp} master-0 kubelet[2114]: {REFUSAL}\n{stamp} master-0 systemd[1]: {EXIT}\n")
}

#[track_caller]
fn assert_names(snapshot: &Snapshot, id: &str, words: &str) {
    let root = snapshot
        .diagnosis
        .root()
        .unwrap_or_else(|| panic!("{}", snapshot.diagnosis.headline));
    assert!(
        root.rule.id == id && root.summary.contains(words),
        "{}: {}",
        root.rule.id,
        root.summary
    );
}

#[test]
fn a_journal_is_read_in_each_of_journalctls_forms() {
    let stamps = [
        ("Mar 10 11:59:48", true),
        ("Mar 10 11:59:48.888743", true),
        ("2026-03-10T11:59:48+0000", true),
        ("2026-03-10T12:59:48.888743+01:00", true),
        ("Tue 2026-03-10 11:59:48 UTC", true),
        ("1773143988.888743", true),
        ("[ 8121.888743]", false),
        ("Mär 10 11:59:48", false),
        (" 3月 10 11:59:48", false),
    ];
    for (stamp, is_dated) in stamps {
        let snapshot = from_bytes(format!("$ journalctl -u kubelet\n{}", journal(stamp))).unwrap();
        assert_names(&snapshot, "config.setting-refused", "master-0");
        assert_eq!(
            notices(&snapshot).contains("the dates of"),
            !is_dated,
            "{stamp}"
        );
    }
    let entry = |writer, text| {
        json!({
            "__REALTIME_TIMESTAMP": "1773143988888743",
            "_HOSTNAME": "master-0",
            "SYSLOG_IDENTIFIER": writer,
            "MESSAGE": text,
        })
    };
    let as_json = format!(
        "{}\n{}\n",
        entry("kubelet", REFUSAL),
        entry("systemd", EXIT)
    );
    assert_names(
        &from_bytes(as_json).unwrap(),
        "config.setting-refused",
        "--network-plugin",
    );
}

#[test]
fn a_journal_that_was_pasted_with_no_break_spaces_keeps_its_reason() {
    let pasted = journal("Mar 10 11:59:48").replace(' ', "\u{a0}");
    assert_names(
        &from_bytes(pasted).unwrap(),
        "config.setting-refused",
        "--network-plugin",
    );
}

#[test]
fn a_programs_log_is_read_whoever_printed_it() {
    let stamp = "2026-03-10T11:59:48.100000000Z";
    let forms = [
        DAMAGE.to_owned(),
        format!("{stamp} {DAMAGE}"),
        format!("{stamp} stderr F {DAMAGE}"),
        format!("[pod/etcd-master-0/etcd] {DAMAGE}"),
        format!("192.0.2.11: {DAMAGE}"),
        json!({"log": DAMAGE, "stream": "stderr", "time": stamp}).to_string(),
        "2026-03-10 11:59:48.100000 C | etcdmain: wal: crc mismatch".to_owned(),
    ];
    for form in forms {
        let snapshot =
            from_bytes(format!("{form}\n")).unwrap_or_else(|error| panic!("{form}: {error}"));
        assert_names(&snapshot, "etcd.data-corrupt", "crc mismatch");
        assert_eq!(snapshot.time(), None);
        // Nothing shows the other members, or how to reach this one.
        let steps = snapshot
            .diagnosis
            .findings
            .iter()
            .flat_map(|finding| &finding.advice.procedure);
        assert!(
            steps
                .clone()
                .all(|step| !step.is_irreversible || step.command.is_none())
        );
        assert!(
            steps
                .flat_map(|step| &step.command)
                .all(|command| !command.contains("ssh"))
        );
    }
}

#[test]
fn a_log_without_a_fault_is_unknown_and_any_other_text_is_refused() {
    let quiet = "Mar 10 11:59:48 master-0 kubelet[7]: I0310 11:59:48.1       7 kubelet.go:2437] \"SyncLoop ADD\"\n";
    assert_eq!(
        from_bytes(quiet).unwrap().diagnosis.verdict,
        Verdict::Unknown
    );
    assert!(refusal("[error] 12#12: upstream timed out\n").contains("nor a log"));
}

#[test]
fn each_bundle_gives_its_machines_logs() {
    let container = format!(
        "log-bundle/control-plane/192.0.2.12/containers/etcd-{}.log",
        "c3".repeat(32)
    );
    let paths = [
        ("192.0.2.12/service-logs/etcd.log", "192.0.2.12"),
        (&container, "192.0.2.12"),
        (
            "kind-control-plane/pods/kube-system_etcd-kind-control-plane_1f/etcd/3.log",
            "kind-control-plane",
        ),
    ];
    for (path, machine) in paths {
        assert_names(
            &from_files(&files(&[(path, DAMAGE)])),
            "etcd.data-corrupt",
            machine,
        );
    }
    let journal = journal("Mar 10 11:59:48");
    for path in [
        "master-0/kubelet.log",
        "control-plane/master-0/journals/kubelet.log",
        "sos_commands/logs/journalctl_--no-pager",
    ] {
        assert_names(
            &from_files(&files(&[(path, &journal)])),
            "config.setting-refused",
            "master-0",
        );
    }
}

#[test]
fn talos_names_no_kinds() {
    let nodes = "items:\n- metadata:\n    name: cp-1\nmetadata: {}\n";
    assert_eq!(
        names(
            &from_files(&files(&[("kubernetesResources/nodes.yaml", nodes)])),
            &Kind::Node
        ),
        ["cp-1"]
    );
}

#[test]
fn beside_objects_a_log_counts_only_for_a_node_that_it_names() {
    let objects = list(World::kubeadm().manifests()).to_string();
    let with = |name, log: &str| from_files(&files(&[("cluster.json", &objects), (name, log)]));
    assert_names(
        &with("kubelet.txt", &journal("Mar 10 11:59:48")),
        "config.setting-refused",
        "master-0",
    );
    assert!(notices(&with("etcd.log", DAMAGE)).contains("names none of this capture's nodes"));
}

#[test]
fn a_zip_without_its_index_gives_the_members_that_are_whole() {
    let whole = zip(&files(&[
        ("nodes.json", &list([node("a")]).to_string()),
        ("more.json", &list([node("b")]).to_string()),
    ]));
    let second = memchr::memmem::find(&whole, b"more.json").unwrap();
    let snapshot = from_bytes(&whole[..second + 20]).unwrap();
    assert_eq!(names(&snapshot, &Kind::Node), ["a"]);
    assert_eq!(snapshot.diagnosis.verdict, Verdict::Unknown);
}

#[test]
fn an_object_by_itself_has_no_time_and_so_no_grace() {
    let stuck = json!({
        "type": "NamespaceDeletionDiscoveryFailure",
        "status": "True",
        "message": "a.test/v1 is down",
        "lastTransitionTime": ago(0),
    });
    let fields =
        json!({"metadata": {"deletionTimestamp": ago(0)}, "status": {"conditions": [stuck]}});
    let snapshot = from_bytes(manifest(&Kind::Namespace, "shop", fields).to_string()).unwrap();
    assert_names(&snapshot, "resource.namespace-stuck", "a.test/v1");
    assert_eq!(snapshot.as_of(), "an unknown time");
}
