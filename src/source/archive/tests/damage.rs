//! ArchiveInput that is cut off, broken or too large: as much as can be is read, and the loss is told.

use super::*;

#[track_caller]
fn assert_damaged(snapshot: &Snapshot, why: &str) {
    assert!(snapshot.state.damaged_files().next().is_some());
    assert!(notices(snapshot).contains(why), "{}", notices(snapshot));
}

/// Three nodes, of which the second holds `BAD`.
fn three_nodes() -> Value {
    let bad = manifest(
        &Kind::Node,
        "b",
        json!({"spec": {"a": {"x": "BAD"}, "b": 1}}),
    );
    list([node("a"), bad, node("c")])
}

#[track_caller]
fn assert_costs_one_object(text: String, why: &str) {
    let snapshot = from_bytes(text).unwrap();
    assert_eq!(names(&snapshot, &Kind::Node), ["a", "c"]);
    assert_damaged(&snapshot, why);
}

#[test]
fn a_yaml_typo_costs_one_object_and_its_line_is_named() {
    let text = yaml(&three_nodes());
    let line = 1 + text.lines().position(|line| line.contains("BAD")).unwrap();
    assert_costs_one_object(text.replace("BAD", "a: b"), &format!("line {line}:"));
}

#[test]
fn a_line_that_was_wrapped_to_the_margin_costs_one_object() {
    assert_costs_one_object(yaml(&three_nodes()).replace("BAD", "one\ntwo"), "line");
}

#[test]
fn a_lost_quotation_mark_or_bracket_in_json_costs_one_object() {
    let text = format!("{:#}", three_nodes());
    for typo in [": BAD\"", "{\"BAD\": [1"] {
        assert_costs_one_object(text.replace("\"BAD\"", typo), "line");
    }
}

#[test]
fn each_limit_costs_one_object_and_is_named() {
    let deep = format!("{}{}", "[".repeat(130), "]".repeat(130));
    let text = yaml(&three_nodes());
    assert_costs_one_object(text.replace("BAD", &deep), "nested more than 120 levels");
    let unclosed = "[".repeat(1000);
    assert_costs_one_object(
        text.replace("BAD", &unclosed),
        "nested more than 120 levels",
    );
    let text = three_nodes().to_string();
    assert_costs_one_object(
        text.replace("\"BAD\"", &deep),
        "nested more than 120 levels",
    );
    let wide = format!("[{}0]", "0,".repeat(MAX_VALUES));
    assert_costs_one_object(text.replace("\"BAD\"", &wide), "more than 250000 values");
}

#[test]
fn aliases_cannot_multiply_an_object() {
    let start = format!(
        "apiVersion: v1\nkind: Node\nmetadata: {{}}\nl0: &l0 {}\n",
        "x".repeat(1000)
    );
    let level = |at: usize| format!("l{at}: &l{at} [{}]\n", format!("*l{}, ", at - 1).repeat(9));
    let refusal = refusal(start + &(1..12).map(level).collect::<String>());
    assert!(refusal.ends_with("aliases expand it too far"), "{refusal}");
}

#[test]
fn a_list_that_is_cut_anywhere_is_known_to_be() {
    let json = list(sick());
    for text in [yaml(&json), json.to_string(), format!("{json:#}")] {
        for tenths in 1..10 {
            let snapshot = from_bytes(&text.as_bytes()[..text.len() * tenths / 10]).unwrap();
            assert_damaged(&snapshot, "cut off");
        }
    }
}

#[test]
fn a_dump_that_is_cut_within_a_log_is_known_to_be() {
    let text = format!(
        "{}\n==== START logs for container c of pod n/p ====\nstar",
        node("a")
    );
    assert_damaged(&from_bytes(text).unwrap(), "cut off");
}

#[test]
fn a_cut_off_download_gives_what_came_before_the_cut() {
    let bytes = gzip(tar(&[("cluster.yaml", yaml(&list(sick())))]));
    let snapshot = from_bytes(&bytes[..bytes.len() * 2 / 3]).unwrap();
    assert!(snapshot.state.kinds().count() > 0);
    assert_damaged(&snapshot, "cut off");
}

#[test]
fn a_tar_that_is_cut_between_two_files_is_known_to_be() {
    let bytes = tar(&[("a.yaml", yaml(&node("a"))), ("b.yaml", yaml(&node("b")))]);
    let snapshot = from_bytes(&bytes[..1024]).unwrap();
    assert_eq!(names(&snapshot, &Kind::Node), ["a"]);
    assert_damaged(&snapshot, "cut off");
}

#[test]
fn a_wrong_checksum_is_damage() {
    let mut bytes = gzip(tar(&[("a.yaml", yaml(&node("a")))]));
    let checksum = bytes.len() - 8;
    bytes[checksum] ^= 1;
    assert_damaged(&from_bytes(bytes).unwrap(), "checksum");
}

#[test]
fn a_zip_that_is_cut_within_its_first_file_is_refused_in_plain_words() {
    let bytes = zip(&files(&[("a.yaml", &yaml(&node("a")))]));
    assert!(refusal(&bytes[..40]).contains("cut off"));
}

#[test]
fn an_archive_cannot_nest_without_end() {
    let bytes = (0..20).fold(Vec::from("a: 1"), |bytes, _| gzip(bytes));
    assert!(refusal(bytes).contains("packed more than 8 times"));
}

#[test]
fn nothing_is_concluded_from_what_a_damaged_list_lacks() {
    let lease = manifest(&Kind::Lease, "n/l", json!({}));
    let text = yaml(&three_nodes()).replace("BAD", "a: b") + &yaml(&lease);
    let state = from_bytes(text).unwrap().state;
    assert!(state.has_facts(&Scope::all(Kind::Node)));
    assert!(!state.is_fresh(&Scope::all(Kind::Node)));
    assert!(state.is_fresh(&Scope::within(Kind::Lease, "n")));
}

#[test]
fn one_broken_file_is_named_but_not_quoted_and_the_rest_is_read() {
    let mut files = must_gather();
    let broken = "apiVersion: v1\nkind: Secret\ndata: [hunter2\n";
    files.push(("extra/broken.yaml".into(), broken.into()));
    let snapshot = from_files(&files);
    assert_damaged(&snapshot, "extra/broken.yaml");
    assert!(!notices(&snapshot).contains("hunter2"));
    assert_eq!(snapshot.diagnosis.verdict, Verdict::Critical);
}

#[test]
fn a_file_that_should_hold_objects_is_not_skipped_in_silence() {
    for (text, why) in [
        ("", "it is empty"),
        ("error: You must be logged in\n", "plain text"),
        ("NAME   READY\nweb    1/1\n", "kubectl's table"),
        ("- metadata: {name: web}\n", "do not name their kind"),
    ] {
        let snapshot = from_files(&files(&[
            ("a.yaml", &yaml(&node("a"))),
            ("pods.yaml", text),
        ]));
        let notices = notices(&snapshot);
        assert!(
            notices.contains("pods.yaml was skipped") && notices.contains(why),
            "{notices}"
        );
        assert_eq!(snapshot.state.damaged_files().count(), 0);
    }
}

#[test]
fn a_log_line_without_end_is_dropped_and_said_to_be() {
    let line = "x".repeat(1 << 20);
    let title = "logs for container etcd of pod openshift-etcd/p ====";
    let dumped = format!("==== START {title}\n{line}\n==== END {title}\n");
    for log in [
        (
            "namespaces/openshift-etcd/pods/p/etcd/etcd/logs/current.log",
            line.as_str(),
        ),
        ("p/logs.txt", &dumped),
    ] {
        let notices = notices(&from_files(&files(&[("a.yaml", &yaml(&node("a"))), log])));
        assert!(
            notices.contains("openshift-etcd/p [etcd] ends in a line"),
            "{notices}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_link_never_leads_outside_the_input_and_is_said_not_to() {
    use std::os::unix::fs::symlink;
    let outside = in_folder(&files(&[("b.yaml", &yaml(&node("b")))]));
    let input = in_folder(&files(&[("a.yaml", &yaml(&node("a")))]));
    symlink(outside.path(), input.path().join("folder")).unwrap();
    symlink(
        outside.path().join("b.yaml"),
        input.path().join("file.yaml"),
    )
    .unwrap();
    symlink("a.yaml", input.path().join("inside.yaml")).unwrap();
    let snapshot = diagnose(ArchiveInput::Path(input.path())).unwrap();
    assert_eq!(names(&snapshot, &Kind::Node), ["a"]);
    assert_eq!(
        notices(&snapshot).matches("links are not followed").count(),
        2
    );
}
