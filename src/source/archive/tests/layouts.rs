//! What each collecting tool writes.

use super::*;

#[test]
fn a_must_gather_reads_the_same_as_a_folder_a_tar_and_a_zip() {
    let files = must_gather();
    let zipped = tempfile::NamedTempFile::new().unwrap();
    fs::write(&zipped, zip(&files)).unwrap();
    for snapshot in [
        from_files(&files),
        from_bytes(gzip(tar(&files))).unwrap(),
        diagnose(ArchiveInput::Path(zipped.path())).unwrap(),
    ] {
        assert_eq!(snapshot.diagnosis.findings[0].rule.id, "etcd.data-corrupt");
        assert_eq!(snapshot.at, ago(0));
        assert_eq!(
            snapshot.state.etcd_members()[0].error.as_deref(),
            Some("unhealthy: deadline")
        );
        assert_eq!(snapshot.state.alerts().len(), 1);
        assert_eq!(notices(&snapshot), "");
    }
}

#[test]
fn a_cluster_info_dump_has_lists_of_nameless_items_and_logs_between_them() {
    let dump = r#"{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}}]}
{"items": [{"metadata": {"name": "p", "namespace": "kube-system"}}], "kind": "PodList", "apiVersion": "v1"}
==== START logs for container etcd of pod kube-system/p ====
{"ts":"2026-06-01T11:59:00Z","msg":"slow fdatasync"}
==== END logs for container etcd of pod kube-system/p ====
{"kind": "EventList", "apiVersion": "v1", "items": []}"#;
    let state = from_bytes(dump).unwrap().state;
    assert!(
        state.find(&Kind::Node, "", "a").is_some()
            && state.find(&Kind::Pod, "kube-system", "p").is_some()
    );
    assert_eq!(
        state.logs().values().next().unwrap().digest.lines[0].last,
        Some(ago(1))
    );
}

#[test]
fn insights_objects_take_their_kind_from_their_path_and_its_pods_prove_nothing() {
    let files = [
        ("config/node/a.json", r#"{"metadata": {"name": "a"}}"#),
        (
            "config/clusteroperator/dns.json",
            r#"{"metadata": {"name": "dns"}}"#,
        ),
        (
            "config/pod/ns/p.json",
            r#"{"metadata": {"name": "p", "namespace": "ns"}}"#,
        ),
        (
            "config/certificatesigningrequests/c.json",
            r#"{"TypeMeta": {}, "ObjectMeta": {"name": "c"}, "Spec": {}}"#,
        ),
        (
            "events/ns.json",
            r#"{"items": [{"namespace": "ns", "lastTimestamp": "2026-06-01T11:00:00Z", "reason": "R"}]}"#,
        ),
        ("insights-operator/gathers.json", "{}"),
    ];
    let snapshot = from_files(
        &files
            .map(|(path, text)| (path.to_owned(), text.to_owned()))
            .into(),
    );
    let counts = [
        Kind::Node,
        Kind::ClusterOperator,
        Kind::Pod,
        Kind::Csr,
        Kind::Event,
    ]
    .map(|kind| snapshot.state.all(&kind).count());
    assert_eq!((counts, snapshot.at), ([1; 5], ago(60)));
    assert!(!snapshot.state.is_fresh(&Scope::within(Kind::Pod, "ns")));
}

#[test]
fn a_yaml_dump_names_the_kind_of_its_items_after_them() {
    let items: String = (0..3000)
        .map(|at| format!("- metadata:\n    name: node-{at}\n"))
        .collect();
    let snapshot = from_bytes(format!("apiVersion: v1\nitems:\n{items}kind: NodeList\n")).unwrap();
    assert_eq!(names(&snapshot, &Kind::Node).len(), 3000);
}

#[test]
fn a_troubleshoot_bundle_has_redacted_yaml_and_kinds_in_its_paths() {
    let disk = "- apiVersion: a.example/v1\n  kind: Disk\n  metadata:\n    name: d\n  status:\n    \
                address: ***HIDDEN***:9500\n";
    let snapshot = from_files(&files(&[
        (
            "cluster-resources/nodes.json",
            r#"[{"metadata": {"name": "a"}}]"#,
        ),
        (
            "cluster-resources/jobs/shop.json",
            r#"[{"metadata": {"name": "j"}}]"#,
        ),
        ("cluster-resources/pods-errors.json", r#"["forbidden"]"#),
        (
            "cluster-resources/custom-resources/disks.a.example/shop.yaml",
            disk,
        ),
        (
            "cluster-resources/pods/logs/kube-system/p/etcd-previous.log",
            "panic: no\n",
        ),
        ("analysis.json", r#"[{"name": "x", "severity": "debug"}]"#),
        (
            "version.yaml",
            "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {}\n",
        ),
    ]));
    assert_eq!(notices(&snapshot), "");
    assert_eq!(names(&snapshot, &Kind::Node), ["a"]);
    assert_eq!(names(&snapshot, &Kind::new("Disk", "a.example")), ["d"]);
    assert_eq!(snapshot.state.kinds().count(), 2);
    assert!(snapshot.state.logs().keys().next().unwrap().previous);
}

#[test]
fn a_rancher_bundle_has_lists_and_logs_by_namespace() {
    let pods = yaml(&list([manifest(&Kind::Pod, "cattle-system/p", json!({}))]));
    let snapshot = from_bytes(zip(&files(&[
        ("bundle/metadata.yaml", "bundlename: b\n"),
        (
            "bundle/yamls/cluster/v1/nodes.yaml",
            "items:\n- metadata:\n    name: a\n",
        ),
        ("bundle/yamls/namespaced/cattle-system/v1/pods.yaml", &pods),
        ("bundle/logs/cattle-system/p/agent.log", "started\n"),
    ])))
    .unwrap();
    assert_eq!(notices(&snapshot), "");
    assert_eq!(names(&snapshot, &Kind::Node), ["a"]);
    assert_eq!(names(&snapshot, &Kind::Pod), ["p"]);
    assert_eq!(
        snapshot.state.logs().values().next().unwrap().tail,
        ["started"]
    );
}

#[test]
fn a_machines_yaml_is_not_the_clusters_but_what_kubectl_printed_there_is() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: etcd\n  namespace: kube-system\n";
    let nodes = list([node("a")]).to_string().replace(
        "\"name\"",
        "\"creationTimestamp\":\"2026-01-01T00:00:00Z\",\"name\"",
    );
    let snapshot = from_files(&files(&[
        ("sos/etc/hostname", "a\n"),
        ("sos/etc/kubernetes/manifests/etcd.yaml", pod),
        ("sos/opt/charts/pod.yaml", pod),
        (
            "sos/opt/charts/template.yaml",
            "apiVersion: v1\nmetadata: {{ .Values\n",
        ),
        (
            "sos/sos_commands/kubernetes/kubectl_get_-o_json_nodes",
            &nodes,
        ),
    ]));
    assert_eq!(snapshot.state.machines().next().unwrap().name, "a");
    assert_eq!(snapshot.state.kinds().collect::<Vec<_>>(), [&Kind::Node]);
    assert_eq!(notices(&snapshot), "");
}

#[test]
fn a_saved_metrics_page_gives_vitals() {
    let page =
        "# HELP etcd_mvcc_db_total_size_in_bytes Size.\netcd_mvcc_db_total_size_in_bytes 4096\n";
    let folder = in_folder(&files(&[("node.yaml", &yaml(&node("a"))), ("a.txt", page)]));
    let capture = load(
        ArchiveInput::Path(folder.path()),
        "x",
        &Decoder::default(),
        &|_| {},
    )
    .unwrap();
    let is_the_size = |observation: &Observation| match observation {
        Observation::Vitals(readings) => readings[0].value == 4096.0,
        _ => false,
    };
    assert!(capture.observations().iter().any(is_the_size));
}

fn two_captures(first: Value, second: Value) -> Result<Snapshot, Error> {
    from_bytes(tar(&[
        ("east/all.yaml", yaml(&first)),
        ("west/all.yaml", yaml(&second)),
    ]))
}

#[test]
fn captures_of_two_clusters_are_refused_by_name() {
    let version = |id| {
        manifest(
            &Kind::ClusterVersion,
            "version",
            json!({"spec": {"clusterID": id}}),
        )
    };
    let system = |id| {
        manifest(
            &Kind::Namespace,
            "kube-system",
            json!({"metadata": {"uid": id}}),
        )
    };
    for [first, second] in [["1", "2"].map(version), ["1", "2"].map(system)] {
        let refusal = two_captures(first, second).unwrap_err().to_string();
        assert!(
            refusal.contains("east/all.yaml and west/all.yaml"),
            "{refusal}"
        );
    }
}

#[test]
fn of_two_captures_of_one_cluster_the_newest_version_wins_with_a_notice() {
    let at = |version| {
        manifest(
            &Kind::Node,
            "a",
            json!({"metadata": {"resourceVersion": version}}),
        )
    };
    let snapshot = two_captures(at("10"), at("9")).unwrap();
    let kept = snapshot.state.find(&Kind::Node, "", "a").unwrap();
    assert_eq!(kept.text("metadata.resourceVersion"), "10");
    assert!(notices(&snapshot).ends_with("the newest of each was used."));
}
