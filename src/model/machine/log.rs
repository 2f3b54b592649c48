//! One program's log on a machine, reduced to its last few runs and one sample of each kind of trouble.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Program;
use crate::model::{Span, Time, log, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub program: Program,
    pub origin: LogOrigin,
    /// Oldest first.
    pub runs: Vec<Run>,
    /// In the order in which each was last written.
    pub lines: Vec<LogLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogOrigin {
    /// The journal of this unit.
    Journal(String),
    Kernel,
    /// The newest file.
    File(String),
}

/// From one start of the program to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// Whether it said that it serves requests.
    pub has_served: bool,
    pub ending: Option<Ending>,
    /// The line that it exited on.
    pub fatal: Option<String>,
    pub last_error: Option<String>,
}

impl Run {
    /// From its first line to its last.
    pub fn length(&self) -> Option<Span> {
        Some(self.last? - self.first?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Failed,
    /// It was told to stop.
    Stopped,
}

/// The last of the lines that differ only in their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub text: String,
    pub level: Level,
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
    Fatal,
}

impl LogLine {
    pub fn says(&self, phrases: &[&str]) -> bool {
        text::contains_any(&self.text, phrases)
    }
}

/// What a line says, without the header of klog, zap or logrus.
pub fn message(line: &str) -> String {
    static LOGRUS: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r#"^time="[^"]*" level=[a-z]+ msg="((?:[^"\\]|\\.)*)"(?:.* error="((?:[^"\\]|\\.)*)")?"#,
        )
    });
    let Some(fields) = LOGRUS.captures(line) else {
        return log::gist(line);
    };
    let parts: Vec<_> = fields
        .iter()
        .skip(1)
        .flatten()
        .map(|part| part.as_str())
        .collect();
    parts.join(": ").replace("\\\"", "\"")
}
