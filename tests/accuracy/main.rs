//! Diagnoses captures of a real cluster that was broken on purpose, as they are and in disguise.
//!
//! `tests/cluster/cluster exam --keep` writes such cases. Their expected answers are model-labelled.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "helpers of tests fail as tests do"
)]

#[path = "../common/mod.rs"]
mod common;
mod disguise;

use std::{fs, path::Path};

use common::{User, outline};
use libtest_mimic::{Arguments, Trial};
use regex::RegexBuilder;
use serde::Deserialize;
use serde_json::Value;

/// As `Expected` in tests/cluster/clusterkit/judge.py.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Expected {
    verdicts: String,
    areas: String,
    names: String,
    says: String,
    machine: String,
    never: String,
}

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/accuracy/cases");
    let mut trials = Vec::new();
    for file in fs::read_dir(folder).unwrap() {
        let path = file.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            let name = path.file_stem().unwrap().to_string_lossy().into_owned();
            trials.push(Trial::test(name, move || {
                try_case(&path);
                Ok(())
            }));
        }
    }
    assert!(!trials.is_empty());
    trials.sort_by(|one, other| one.name().cmp(other.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn try_case(labels: &Path) {
    let expected: Expected = serde_json::from_slice(&fs::read(labels).unwrap()).unwrap();
    let archive = labels.with_extension("tar.xz");
    let user = User::new();
    fs::copy(&archive, user.path("case.tar.xz")).unwrap();
    let report = user.check("--from case.tar.xz");
    assert_right(&report, &expected);

    disguise::unpack(&archive, &user.path("disguised"));
    let disguised = user.check("--from disguised");
    let unmasked = serde_json::from_str(&disguise::undo(&disguised.to_string())).unwrap();
    assert_right(&unmasked, &expected);
    assert_eq!(causes(&unmasked), causes(&report), "in disguise");
}

#[track_caller]
fn assert_right(report: &Value, expected: &Expected) {
    let said = outline(report);
    let is_among = |words: &str, word: &str| words.split(' ').any(|known| known == word);
    let verdict = report["verdict"].as_str().unwrap();
    assert!(
        is_among(&expected.verdicts, verdict),
        "want {}\n{said}",
        expected.verdicts
    );
    if verdict == "healthy" {
        return;
    }
    let findings = report["findings"].as_array().unwrap();
    let root = &findings[0];
    let (area, _) = root["id"].as_str().unwrap().split_once('.').unwrap();
    assert!(
        is_among(&expected.areas, area),
        "want the root in {}\n{said}",
        expected.areas
    );
    let naming = format!("{} {}", root["subjects"], root["summary"]).to_lowercase();
    assert!(
        naming.contains(&expected.names),
        "want it to name {}\n{said}",
        expected.names
    );
    assert!(
        says(root, &expected.says),
        "want it to say /{}/\n{said}",
        expected.says
    );

    let subjects = root["subjects"].as_array().unwrap().iter();
    let mut nodes = subjects.filter_map(|subject| subject.as_str()?.strip_prefix("node/"));
    assert!(
        expected.machine.is_empty() || nodes.all(|node| node == expected.machine),
        "want only {} blamed\n{said}",
        expected.machine
    );
    assert!(
        expected.never.is_empty()
            || !findings
                .iter()
                .any(|finding| says(finding, &expected.never)),
        "/{}/ is false\n{said}",
        expected.never
    );
}

fn says(finding: &Value, pattern: &str) -> bool {
    let pattern = RegexBuilder::new(pattern)
        .case_insensitive(true)
        .build()
        .unwrap();
    pattern.is_match(finding["summary"].as_str().unwrap())
}

/// Each finding's id and severity, with the id of its cause.
fn causes(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap();
    let row = |finding: &Value| {
        let cause = finding["caused_by"]
            .as_u64()
            .map(|at| &findings[usize::try_from(at).unwrap()]["id"]);
        format!(
            "{} {} under {}",
            finding["id"],
            finding["severity"],
            cause.unwrap_or(&Value::Null)
        )
    };
    let mut rows: Vec<_> = findings.iter().map(row).collect();
    rows.sort();
    rows
}
