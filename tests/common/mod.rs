//! Runs the binary as a user with a home folder of their own, and no way to any real cluster.
#![allow(dead_code, reason = "each test program uses a part of this")]

mod home;

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::{Arc, Mutex},
};

pub use home::*;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubevitals");

impl User {
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments.split_whitespace());
        command
    }

    /// The exit code, and standard output followed by standard error.
    pub fn run(&self, arguments: &str) -> (i32, String) {
        outcome(self.command(arguments).output().unwrap())
    }

    /// The JSON report, whose verdict must agree with the exit code.
    pub fn check(&self, arguments: &str) -> Value {
        let output = self
            .command(&format!("check -o json {arguments}"))
            .output()
            .unwrap();
        let report: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let code = ["healthy", "warning", "critical", "unknown"]
            .iter()
            .position(|verdict| report["verdict"] == *verdict);
        assert_eq!(
            output.status.code(),
            code.and_then(|code| code.try_into().ok()),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        report
    }

    pub fn watch(&self, arguments: &str) -> Watch {
        Watch::start(self.command(&format!("watch -o json {arguments}")))
    }

    /// All that the binary has written under the home folder.
    pub fn state_files(&self) -> String {
        let files = walkdir::WalkDir::new(self.path(".local"))
            .into_iter()
            .flatten();
        files
            .filter_map(|file| std::fs::read_to_string(file.path()).ok())
            .collect()
    }
}

pub struct Watch {
    _process: Process,
    reports: Arc<Mutex<Vec<Value>>>,
}

impl Watch {
    /// Runs a `watch -o json` command, and gathers its reports.
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let reports = Arc::<Mutex<Vec<Value>>>::default();
        let gathered = reports.clone();
        std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                // The last line is cut short if the process is killed while it writes.
                if let Ok(report) = serde_json::from_str(&line) {
                    gathered.lock().unwrap().push(report);
                }
            }
        });
        Self {
            _process: Process(child),
            reports,
        }
    }

    pub fn reports(&self) -> Vec<Value> {
        self.reports.lock().unwrap().clone()
    }

    /// Waits until the latest report passes `test`.
    #[track_caller]
    pub fn until(&self, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        let found = eventually(|| self.reports().pop().filter(&test));
        found.unwrap_or_else(|| {
            panic!(
                "never saw {what}; the last report was: {}",
                self.reports().last().map(outline).unwrap_or_default()
            )
        })
    }

    #[track_caller]
    pub fn until_root(&self, id: &str, naming: &str) -> Value {
        self.until(id, |report| is_root(report, id, naming))
    }

    #[track_caller]
    pub fn until_healthy(&self) -> Value {
        self.until("health", |report| report["verdict"] == "healthy")
    }

    #[track_caller]
    pub fn assert_no_alarm_since(&self, index: usize) {
        let alarm = self
            .reports()
            .into_iter()
            .skip(index)
            .find(|report| report["verdict"] != "healthy");
        assert_eq!(alarm.as_ref().map(outline), None);
    }
}

pub fn is_root(report: &Value, id: &str, naming: &str) -> bool {
    let root = &report["findings"][0];
    root["id"] == id
        && root["summary"]
            .as_str()
            .is_some_and(|summary| summary.contains(naming))
}

#[track_caller]
pub fn assert_root(report: &Value, id: &str, naming: &str) {
    assert!(
        is_root(report, id, naming),
        "want {id} naming {naming:?}; got {}",
        outline(report)
    );
}

pub fn outline(report: &Value) -> String {
    let findings = report["findings"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|finding| format!("\n  {} {}", finding["id"], finding["summary"]));
    format!(
        "{} {}{}",
        report["verdict"],
        report["headline"],
        findings.collect::<String>()
    )
}

pub fn source_state<'a>(report: &'a Value, name: &str) -> Option<&'a str> {
    report["sources"]
        .as_array()?
        .iter()
        .find(|source| source["name"] == name)?["state"]
        .as_str()
}
