//! Files, bad input and the output contract. Nothing here has a server to dial.

use std::process::Stdio;

use serde_json::json;

use crate::common::{User, assert_root, outcome};

const DEAD_MASTER: &str = include_str!("../fixtures/dead-master.yaml");

fn user() -> User {
    let user = User::new();
    user.write("cluster.yaml", DEAD_MASTER);
    user
}

#[test]
fn the_json_contract_holds() {
    insta::assert_snapshot!(user().run("check --from cluster.yaml -o json").1);
}

#[test]
fn the_text_report_and_the_handover() {
    insta::assert_snapshot!("text", user().run("check --from cluster.yaml").1);
    insta::assert_snapshot!(
        "handover",
        user().run("check --from cluster.yaml -o markdown").1
    );
}

#[test]
fn standard_input_and_a_snapshot_give_the_same_findings() {
    let user = user();
    assert_eq!(user.run("snapshot a.kvr --from cluster.yaml").0, 0);
    let findings = user.check("--from cluster.yaml")["findings"].take();
    assert_eq!(user.check("--from a.kvr")["findings"], findings);
    for file in ["cluster.yaml", "a.kvr"] {
        let piped = user
            .command("check --from - -o json")
            .stdin(std::fs::File::open(user.path(file)).unwrap())
            .output()
            .unwrap();
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&piped.stdout).unwrap()["findings"],
            findings
        );
    }
}

#[test]
fn a_version_1_recording_opens_whole() {
    let user = User::new();
    user.write("v1.kvr", include_bytes!("../fixtures/recording-v1.kvr"));
    let end = user.check("--from v1.kvr");
    assert_eq!(
        (
            &end["verdict"],
            &end["notices"],
            &end["revisions"][0]["latest"]
        ),
        (&json!("healthy"), &json!([]), &json!(12))
    );
    let earlier = end["as_of"]
        .as_str()
        .unwrap()
        .parse::<chrono::DateTime<chrono::Utc>>()
        .unwrap()
        - chrono::TimeDelta::seconds(30);
    let during = user.check(&format!("--from v1.kvr --at {}", earlier.to_rfc3339()));
    assert_root(&during, "node.not-ready", "master-1");
    assert_eq!(
        during["backends"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|backend| backend["state"] == "hung")
            .count(),
        1
    );
}

#[test]
fn bad_input_exits_64_and_names_the_cause() {
    let user = user();
    user.log_in(json!({"server": "https://127.0.0.1:1"}), json!({}));
    user.write("broken", "users:\n- user: {token: hunter2\n");
    user.write("notes.txt", "nothing here");
    user.write("newer.kvr", b"kubevitals recording\n\x09\0\0\0");
    user.write("config.toml", "[display]\ntheme = 'pink'");
    for (arguments, cause) in [
        ("check --kubeconfig absent", "no kubeconfig at absent"),
        (
            "check --kubeconfig broken",
            "not a valid kubeconfig at line",
        ),
        (
            "check --context prod",
            "no context \"prod\"; pass --context with one of: demo",
        ),
        ("", "needs a terminal"),
        ("demo", "needs a terminal"),
        ("check --from absent", "cannot read absent"),
        ("check --from notes.txt", "nothing in it is readable"),
        ("check --from newer.kvr", "format version 9"),
        ("check --from cluster.yaml --config config.toml", "line 2"),
        ("check --at 2026-01-01T00:00:00Z", "--at needs --from"),
        ("check --at noon --from cluster.yaml", "such as 2026"),
        ("check -o yaml", "invalid value"),
        ("watch --from cluster.yaml", "needs a recording"),
        ("wait --for ever", "use healthy"),
        ("explain etcd.gone", "etcd.quorum-lost"),
        ("snapshot notes.txt --from cluster.yaml", "already exists"),
        ("check --record notes.txt", "already exists"),
    ] {
        let (code, said) = user.run(arguments);
        assert!(
            code == 64 && said.contains(cause) && !said.contains("hunter2"),
            "{arguments}: {code} {said}"
        );
    }
    assert_eq!(
        std::fs::read_to_string(user.path("notes.txt")).unwrap(),
        "nothing here"
    );
}

#[test]
fn an_unreachable_server_is_named_with_its_layer() {
    let user = User::new();
    user.log_in(json!({"server": "http://127.0.0.1:1"}), json!({}));
    assert_root(
        &user.check(""),
        "endpoint.unreachable",
        "TCP failed: connection refused",
    );
    assert_eq!(user.run("resources").0, 3);
}

#[test]
fn cluster_text_cannot_control_the_terminal() {
    let user = User::new();
    user.write(
        "cluster.yaml",
        DEAD_MASTER.replace(
            "Kubelet stopped posting node status.",
            r#""\e[2J \x9b2J \u202e""#,
        ),
    );
    for format in ["text", "json", "markdown"] {
        let (_, said) = user.run(&format!("check --from cluster.yaml -o {format}"));
        assert!(
            said.contains("2J") && !said.contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{format}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_output_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = user()
        .command("check --from cluster.yaml")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(outcome(ended), (2, String::new()));
}

#[test]
fn the_plugin_completions_and_man_page_are_there() {
    let user = User::new();
    assert!(
        outcome(
            user.program(env!("CARGO_BIN_EXE_kubectl-vitals"))
                .arg("--version")
                .output()
                .unwrap()
        )
        .1
        .starts_with("kubevitals 0.")
    );
    assert!(
        user.run("completions bash")
            .1
            .contains("--no-direct-probes")
            && user.run("man").1.contains(".TH kubevitals")
    );
}

#[test]
fn quiet_is_one_line_with_the_same_exit_code() {
    let (code, said) = user().run("check --quiet --from cluster.yaml");
    assert!(
        code == 2 && said.starts_with("CRITICAL") && said.lines().count() == 1,
        "{said}"
    );
}

#[test]
fn nothing_passes_that_could_not_be_checked() {
    let user = User::new();
    let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let metadata = json!({"name": "worker-0", "creationTimestamp": "2026-01-01T00:00:00Z"});
    user.write(
        "node.json",
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": ready})
            .to_string(),
    );
    let (code, said) = user.run("check --from node.json");
    assert!(
        code == 3 && said.contains("no pods in kube-system"),
        "{said}"
    );
    assert_eq!(user.run("diff node.json node.json").0, 3);

    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "kube-system"}});
    user.write("more.json", format!("{}\n{pod}", user.read("node.json")));
    assert_eq!(user.run("check --from more.json").0, 0);
    assert_eq!(user.run("check --strict --from more.json").0, 3);
}

#[test]
fn explain_takes_an_alert_and_corrects_a_slip() {
    let user = User::new();
    let (code, said) = user.run("explain KubeAPIDown");
    assert!(code == 0 && said.contains("etcd.quorum-lost"), "{said}");
    let (code, said) = user.run("explain etcd.quorom-lost");
    assert!(
        code == 64 && said.contains("did you mean etcd.quorum-lost?"),
        "{said}"
    );
}
