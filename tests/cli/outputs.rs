//! What goes to machines and chats, and what is told of a recording afterwards.

use std::{collections::BTreeSet, process::Stdio};

use serde_json::{Value, json};

use crate::common::{User, assert_root, eventually, free_port, outcome};

fn user() -> User {
    let user = User::new();
    user.write("cluster.yaml", include_str!("../fixtures/dead-master.yaml"));
    user.write("demo.kvr", include_bytes!("../../assets/demo.kvr"));
    user.write("v1.kvr", include_bytes!("../fixtures/recording-v1.kvr"));
    user
}

fn lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn the_chat_summary_and_the_metrics_keep_the_verdict_as_their_exit_code() {
    for format in ["summary", "prometheus"] {
        let (code, text) = user().run(&format!("check --from cluster.yaml -o {format}"));
        assert_eq!(code, 2);
        insta::assert_snapshot!(format, text);
    }
}

#[test]
fn preflight_stops_for_a_dead_master_and_refuses_what_is_no_version() {
    let (code, text) = user().run("preflight --from cluster.yaml");
    assert_eq!(code, 2);
    insta::assert_snapshot!(text);
    assert_eq!(
        user().run("preflight --from cluster.yaml --to latest").0,
        64
    );
}

#[test]
fn an_incident_opens_and_ends_under_one_key() {
    for file in ["demo.kvr", "v1.kvr"] {
        let events = lines(&user().run(&format!("watch --events --from {file}")).1);
        let turns: Vec<_> = events
            .iter()
            .map(|event| event["event"].as_str().unwrap())
            .collect();
        assert_eq!(
            (turns[0], turns[turns.len() - 1]),
            ("opened", "ended"),
            "{events:#?}"
        );
        assert_eq!(
            BTreeSet::from_iter(events.iter().map(|event| event["key"].to_string())).len(),
            1,
            "{events:#?}"
        );
    }
}

#[test]
fn a_recording_has_a_transcript_and_a_post_mortem() {
    let reports = lines(&user().run("watch -o json --from demo.kvr").1);
    let mut verdicts: Vec<_> = reports
        .iter()
        .map(|report| report["verdict"].as_str().unwrap())
        .collect();
    verdicts.dedup();
    assert!(
        verdicts.contains(&"critical") && verdicts.ends_with(&["healthy"]),
        "{verdicts:?}"
    );

    insta::assert_snapshot!("postmortem", user().run("postmortem --from demo.kvr").1);
    let (code, text) = user().run("postmortem --from demo.kvr --incident 7");
    assert!(
        code == 64 && text.contains("1 is config.unsupported-override"),
        "{text}"
    );
    assert_eq!(user().run("postmortem").0, 64);
    assert_eq!(user().run("watch --from cluster.yaml").0, 64);
}

#[test]
fn at_takes_a_time_as_the_screen_shows_it() {
    let user = user();
    let noticed = user.check("--from v1.kvr")["incidents"][0]["diagnosed_at"].take();
    let noticed: chrono::DateTime<chrono::Utc> = serde_json::from_value(noticed).unwrap();
    for format in ["%T", "%TZ"] {
        let at = (noticed + chrono::TimeDelta::seconds(1)).format(format);
        assert_root(
            &user.check(&format!("--from v1.kvr --at {at}")),
            "node.not-ready",
            "master-1",
        );
    }
}

#[test]
fn watch_ends_when_its_reader_does() {
    let user = User::new();
    user.log_in(
        json!({"server": format!("https://127.0.0.1:{}", free_port())}),
        json!({}),
    );
    // With nothing new to say, it would never find out by writing.
    let mut watch = user
        .command("watch --events")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(watch.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    drop(watch.stdout.take());
    let ended = eventually(|| watch.try_wait().unwrap());
    let _ = watch.kill();
    assert!(watch.wait().unwrap().success(), "{ended:?}");
}

#[test]
#[ignore = "needs the test tools"]
fn promtool_accepts_the_metrics_and_the_alerts() {
    let user = user();
    user.write("alerts.yaml", include_str!("../../assets/alerts.yaml"));
    user.write("test.yaml", include_str!("../fixtures/alerts-test.yaml"));
    user.write(
        "metrics",
        user.run("check --from cluster.yaml -o prometheus").1,
    );
    let metrics = std::fs::File::open(user.path("metrics")).unwrap();
    let checked = user
        .tool("promtool")
        .args(["check", "metrics"])
        .stdin(metrics)
        .output();
    assert_eq!(outcome(checked.unwrap()), (0, String::new()));
    assert!(
        user.run_tool("promtool", "test rules test.yaml")
            .contains("SUCCESS")
    );
}

#[test]
#[ignore = "needs the test tools"]
fn every_json_output_is_as_its_schema_says() {
    let user = user();
    let root = env!("CARGO_MANIFEST_DIR");
    for name in ["healthy-single-master", "namespace-stuck-on-finalizer"] {
        user.write(
            name,
            std::fs::read(format!("{root}/tests/accuracy/cases/{name}.tar.xz")).unwrap(),
        );
    }
    let outputs = [
        ("check", "check -o json --from cluster.yaml"),
        ("check", "watch -o json --from demo.kvr"),
        ("event", "watch --events --from demo.kvr"),
        ("preflight", "preflight -o json --from cluster.yaml"),
        (
            "resources",
            "resources -o json --from healthy-single-master",
        ),
        ("explain", "explain -o json"),
        (
            "diff",
            "diff -o json healthy-single-master namespace-stuck-on-finalizer",
        ),
        (
            "verify",
            "verify widgets.lab.example -o json --from healthy-single-master",
        ),
    ];
    for (schema, command) in outputs {
        let printed = user.command(command).output().unwrap().stdout;
        let mut files = String::new();
        for (at, value) in serde_json::Deserializer::from_slice(&printed)
            .into_iter::<Value>()
            .enumerate()
        {
            user.write(&format!("{at}.json"), value.unwrap().to_string());
            files += &format!(" {at}.json");
        }
        user.write(
            "schema.json",
            std::fs::read(format!("{root}/docs/schema/{schema}.json")).unwrap(),
        );
        let said = user.run_tool(
            "check-jsonschema",
            &format!("--schemafile schema.json{files}"),
        );
        assert!(said.contains("ok -- validation done"), "{command}: {said}");
    }
}
