//! Gathers the incidents that the diagnosis's tests build, so that their commands can be run on a real API server.

use std::{env, fs, io::Write, path::Path, process};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnose::{Finding, Snapshot, advice::ApiAccess};

/// Names the folder in which each test writes its incidents, one a line.
const FOLDER: &str = "KUBEVITALS_TEST_INCIDENTS";

#[derive(Default, Serialize, Deserialize)]
pub struct Incident {
    /// The test that built it.
    pub test: String,
    pub objects: Vec<Value>,
    /// The rules that fired.
    pub rules: Vec<String>,
    /// Whether a machine's own files were read.
    pub has_a_machine: bool,
    pub is_api_down: bool,
    pub suggestions: Vec<Suggestion>,
}

impl Incident {
    /// Whether the API server is cut off from every kubelet.
    pub fn is_tunnel_down(&self) -> bool {
        self.rules.iter().any(|id| id == "network.tunnel-down")
    }
}

#[derive(Serialize, Deserialize)]
pub struct Suggestion {
    /// `None` for the walkthrough and the collection for support, which are the same whatever was found.
    pub rule: Option<String>,
    pub command: String,
    pub mutates: bool,
}

/// Runs the tests that match one of `filters` in a process of their own, and gives every `World` that they diagnosed.
pub fn gather(filters: &[&str]) -> Vec<Incident> {
    let folder = tempfile::tempdir().unwrap();
    // With one thread, a test does not run in a thread of its own name.
    let output = process::Command::new(env::current_exe().unwrap())
        .args(filters)
        .args(["--quiet", "--test-threads=2"])
        .env(FOLDER, folder.path())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");

    let mut incidents: Vec<Incident> = Vec::new();
    for file in fs::read_dir(folder.path()).unwrap() {
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            incidents.push(serde_json::from_str(line).unwrap());
        }
    }
    incidents.sort_by(|a, b| a.test.cmp(&b.test));
    incidents
}

/// Does nothing unless `gather` started this process.
pub(super) fn hand_over(snapshot: &Snapshot, objects: Vec<Value>) {
    let Some(folder) = env::var_os(FOLDER) else {
        return;
    };
    let findings = &snapshot.diagnosis.findings;
    let cluster = snapshot.cluster();
    let incident = Incident {
        test: std::thread::current().name().unwrap().to_owned(),
        objects,
        rules: findings.iter().map(rule_of).collect(),
        has_a_machine: !cluster.hosts().is_empty(),
        is_api_down: cluster.api_access() == ApiAccess::Down,
        suggestions: suggestions(snapshot),
    };
    let path = Path::new(&folder).join(&incident.test);
    let mut file = fs::File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap();
    writeln!(file, "{}", serde_json::to_string(&incident).unwrap()).unwrap();
}

fn rule_of(finding: &Finding) -> String {
    finding.rule.id.to_owned()
}

fn suggestions(snapshot: &Snapshot) -> Vec<Suggestion> {
    let mut all = Vec::new();
    let mut add = |finding: Option<&Finding>, command: &str, mutates| {
        all.push(Suggestion {
            rule: finding.map(rule_of),
            command: command.to_owned(),
            mutates,
        });
    };
    for finding in &snapshot.diagnosis.findings {
        for next in &finding.next {
            add(Some(finding), &next.command, false);
        }
        for action in &finding.advice.procedure {
            if let Some(command) = &action.command {
                add(Some(finding), command, action.mutates);
            }
        }
        if let Some(escalation) = &finding.advice.escalation
            && let Some(collect) = &escalation.collect
        {
            add(None, &collect.command, escalation.mutates);
        }
    }
    for step in &snapshot.diagnosis.steps {
        for by_hand in &step.by_hand {
            add(None, &by_hand.command, false);
        }
    }
    all
}
