//! Lines that real programs wrote. Each must give the same answer through the API as in a machine's own files.

use serde::Deserialize;

use crate::{diagnose::Severity, model::view::Operand, testing::*};

#[derive(Deserialize)]
struct Corpus {
    last_words: Vec<LastWords>,
    harmless: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    program: String,
    line: String,
}

#[derive(Deserialize)]
struct LastWords {
    #[serde(flatten)]
    said: Line,
    area: String,
    says: String,
}

fn corpus() -> Corpus {
    toml::from_str(include_str!("../../../tests/accuracy/lines.toml")).unwrap()
}

fn static_pod(program: &str) -> Option<&'static Operand> {
    Operand::ALL
        .into_iter()
        .find(|operand| operand.name == program)
}

#[test]
fn last_words_give_the_same_cause_wherever_they_are_read() {
    let mut misses = Vec::new();
    for LastWords { said, area, says } in corpus().last_words {
        let on_the_machine = Master::kubeadm()
            .exits_on(&said.program, &said.line)
            .diagnosed();
        let in_a_pod = static_pod(&said.program).map(|operand| {
            // The machine has this address too.
            let addresses =
                json!({"status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.11"}]}});
            World::kubeadm()
                .patch(Kind::Node, "master-0", addresses)
                .crash(operand, "master-0", &said.line)
                .diagnosed()
        });
        for diagnosed in in_a_pod.iter().chain([&on_the_machine]) {
            let root = diagnosed.first();
            if root.tree_severity == Severity::Info
                || !root.rule.id.starts_with(&format!("{area}."))
                || !root.summary.contains(&says)
            {
                misses.push(format!(
                    "want {area}, {says:?}; got {}: {}",
                    root.rule.id, root.summary
                ));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn the_errors_of_a_healthy_cluster_are_no_fault_however_often_they_come() {
    for Line { program, line } in corpus().harmless {
        println!("{line}");
        Master::kubeadm().says(&program, &line).assert_quiet();
        if let Some(operand) = static_pod(&program) {
            World::kubeadm()
                .log(operand, "master-0", &line, 30)
                .assert_quiet();
        }
    }
}
