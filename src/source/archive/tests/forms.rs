//! The same objects, as people save and pack them.

use super::*;

fn sick_outline() -> String {
    let snapshot = from_bytes(json!(sick()).to_string()).unwrap();
    assert_eq!(snapshot.diagnosis.verdict, Verdict::Critical);
    snapshot.diagnosis.outline()
}

#[track_caller]
fn assert_all_read_whole<const N: usize>(forms: [(&str, Vec<u8>); N]) {
    let expected = sick_outline();
    for (name, bytes) in forms {
        let snapshot = from_bytes(bytes).expect(name);
        assert_eq!(notices(&snapshot), "", "{name}");
        assert_eq!(snapshot.diagnosis.outline(), expected, "{name}");
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn each(write: impl Fn(&Value) -> String) -> Vec<u8> {
    sick().iter().map(write).collect::<String>().into()
}

#[test]
fn the_encoding_and_the_line_endings_do_not_matter() {
    let plain = yaml(&list(sick()));
    let windows = plain.replace('\n', "\r\n");
    assert_all_read_whole([
        ("no-break spaces", plain.replace(' ', "\u{a0}").into()),
        ("byte-order mark", format!("\u{feff}{plain}").into()),
        ("PowerShell", utf16(&format!("\u{feff}{windows}"))),
        ("UTF-16 without a mark", utf16(&plain)),
        ("CRLF", windows.into()),
    ]);
}

#[test]
fn text_around_the_objects_is_passed_over() {
    let json = list(sick());
    let plain = yaml(&json);
    let indented: String = plain.lines().map(|line| format!("    {line}\n")).collect();
    assert_all_read_whole([
        (
            "prompts",
            format!("[me@bastion ~]$ oc get all -o yaml\n{plain}[me@bastion ~]$ ").into(),
        ),
        (
            "PowerShell",
            format!("PS C:\\> kubectl get all -o json\r\n{json:#}\r\n").into(),
        ),
        (
            "a comment",
            format!("# taken on Monday\n\n{json:#}\nCluster info dumped\n").into(),
        ),
        ("a note", format!("note: it broke: again\n{json:#}").into()),
        (
            "a warning",
            format!("Warning: v1 Endpoints: deprecated\n{plain}").into(),
        ),
        (
            "Markdown",
            format!("It's here:\n```yaml\n{plain}```\nThanks!\n").into(),
        ),
        (
            "indented",
            format!("It's here:\n\n{indented}\nThanks!\n").into(),
        ),
    ]);
}

#[test]
fn objects_may_come_in_lists_or_one_by_one() {
    let json = list(sick());
    let flow = format!("---\n{json:#}")
        .replace("\"items\"", "items")
        .replace("\n  ]", ",\n  ]");
    assert_all_read_whole([
        ("one line of JSON", json.to_string().into()),
        ("a list in a list", yaml(&list([json.clone()])).into()),
        ("flow style", flow.into()),
        (
            "offsets without a colon",
            json.to_string().replace(":00Z", ":00+0000").into(),
        ),
        ("a YAML sequence", yaml(&json!(sick())).into()),
        (
            "documents",
            each(|json| format!("---\nfuture: null\n{}", yaml(json))),
        ),
        ("appended documents", each(yaml)),
        ("appended lists", each(|json| yaml(&list([json.clone()])))),
        ("JSON lines", each(|json| format!("{json}\n"))),
        ("joined JSON", each(Value::to_string)),
    ]);
}

#[test]
fn any_packing_gives_the_same_result() {
    let text = yaml(&list(sick()));
    let loose = files(&[("cluster.yaml", &text)]);
    let zstd = |bytes: Vec<u8>| zstd::encode_all(bytes.as_slice(), 1).unwrap();
    let mut padded = gzip(tar(&loose));
    padded.extend([0; 100]);
    assert_all_read_whole([
        ("gzip", gzip(&text)),
        ("gzip twice", gzip(gzip(&text))),
        ("tar", tar(&loose)),
        ("tar.gz with padding", padded),
        ("tar.zst", zstd(tar(&loose))),
        ("zip", zip(&loose)),
        ("a gzipped member", tar(&[("cluster.yaml.gz", gzip(&text))])),
        ("a member with no extension", tar(&[("dump", &text)])),
        (
            "a tar.gz in a tar",
            tar(&[("case/bundle.tgz", gzip(tar(&loose)))]),
        ),
        ("a zip in a tar", tar(&[("case/bundle.zip", zip(&loose))])),
    ]);
}

#[test]
fn a_whole_number_may_have_a_point() {
    let json = manifest(&Kind::Deployment, "n/d", json!({"spec": {"replicas": 3.0}}));
    let state = from_bytes(json.to_string()).unwrap().state;
    let deployment = state.find(&Kind::Deployment, "n", "d").unwrap();
    assert_eq!(deployment.int("spec.replicas"), Some(3));
}

#[test]
fn a_role_written_by_hand_needs_no_name() {
    let text = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nrules: []\n";
    assert_eq!(names(&from_bytes(text).unwrap(), &Kind::ClusterRole), [""]);
}

#[test]
fn xz_is_read() {
    let snapshot = from_bytes(*include_bytes!("../../../../tests/fixtures/node.tar.xz")).unwrap();
    assert_eq!(names(&snapshot, &Kind::Node), ["a"]);
}

#[test]
fn an_item_may_use_the_anchors_of_earlier_items() {
    let text = "apiVersion: v1\nitems:\n\
        - {apiVersion: v1, kind: Node, metadata: {name: a, labels: &zone {zone: east}}}\n\
        - {apiVersion: v1, kind: Node, metadata: {name: b}, spec: &spec {labels: *zone}}\n\
        - {apiVersion: v1, kind: Node, metadata: {name: c}, spec: *spec}\n\
        kind: List\n";
    let state = from_bytes(text).unwrap().state;
    let last = state.find(&Kind::Node, "", "c").unwrap();
    assert_eq!(last.text("spec.labels.zone"), "east");
}

#[test]
fn kubectls_tables_and_descriptions_are_refused_with_the_command_that_would_do() {
    let table = "$ kubectl get nodes\nNAME   STATUS   AGE\na      Ready    3d\n";
    let description = "Name:     a\nRoles:    worker\nLabels:   a=b\n          c=d\n";
    for text in [table, description] {
        for bytes in [text.into(), tar(&[("nodes.txt", text)])] {
            let refusal = refusal(bytes);
            assert!(refusal.contains("-o yaml"), "{refusal}");
        }
    }
}

#[test]
fn what_holds_no_object_is_refused() {
    assert!(refusal("").ends_with("it is empty"));
    assert!(refusal("hello").contains("it is plain text: not YAML or JSON"));
    assert!(refusal("a: 1").starts_with("it holds no Kubernetes objects"));
    assert!(refusal("BZh91AY&SY").ends_with("bzip2, which is not read; unpack it first"));
}
