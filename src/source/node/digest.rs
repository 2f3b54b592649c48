//! Reduces one program's lines to a `Log`, in bounded memory.

use std::{collections::HashMap, net::Ipv4Addr};

use crate::model::{
    Span, Time,
    machine::{Ending, Level, Log, LogLine, LogOrigin, Program, Run},
    secrets, text,
};

const MAX_RUNS: usize = 5;
const MAX_LINES: usize = 120;
const MAX_LINE_BYTES: usize = 1500;
/// After this much silence, a line is counted anew: it belongs to another incident.
const NEW_INCIDENT: Span = Span::minutes(20);

/// How Go programs start a line that they exit on, where no logger gives it a level.
const FATAL_STARTS: [&str; 11] = [
    "Error: ",
    "error: ",
    "panic: ",
    "fatal error: ",
    "FATA[",
    "flag provided but not defined",
    "invalid value ",
    "invalid boolean value ",
    "Incorrect Usage",
    "containerd: ",
    "exec ",
];
/// A line without one of these is kept only if its level is a warning or worse.
const TROUBLE: [&str; 18] = [
    "ail",
    "rror",
    "nable to",
    "annot",
    "denied",
    "Waiting",
    "waiting",
    "lection",
    "leader",
    "vict",
    "illing",
    "illed",
    "expired",
    "not a member",
    "ready",
    "read-only",
    "andbox changed",
    "SandboxChanged",
];
const SERVING: [&str; 6] = [
    "containerd successfully booted",
    "serving client traffic",
    "Serving securely on",
    "ready to serve client requests",
    "Started kubelet",
    " is up and running",
];
const TOLD_TO_STOP: [&str; 4] = [
    "received signal; shutting down",
    "Requested to terminate",
    "Shutting down kubernetes service endpoint reconciler",
    "Stopped listening on",
];

pub(super) struct Digest {
    origin: LogOrigin,
    runs: Vec<Run>,
    run: Run,
    fatal_at: Option<Time>,
    /// By shape, each with the number of the line that it was last seen in.
    lines: HashMap<String, (usize, LogLine)>,
    count: usize,
    /// klog writes a value of several lines between `=<` and `>`.
    unfinished: Option<String>,
}

impl Digest {
    pub fn new(origin: LogOrigin) -> Self {
        Self {
            origin,
            runs: Vec::new(),
            run: Run::default(),
            fatal_at: None,
            lines: HashMap::new(),
            count: 0,
            unfinished: None,
        }
    }

    pub fn start_run(&mut self) {
        self.flush();
        if self.run != Run::default() {
            self.runs.push(std::mem::take(&mut self.run));
        }
        if self.runs.len() > MAX_RUNS {
            self.runs.remove(0);
        }
    }

    /// `reason` is the supervisor's, and counts only if the program gave none.
    pub fn end_run(&mut self, ending: Ending, time: Option<Time>, reason: Option<&str>) {
        self.flush();
        self.note_time(time);
        self.run.ending.get_or_insert(ending);
        if self.run.last_error.is_none() {
            self.run.last_error = reason.map(quotable);
        }
    }

    pub fn read(&mut self, time: Option<Time>, line: &str) {
        let line = line[..line.floor_char_boundary(8 * MAX_LINE_BYTES)].trim_end();
        if let Some(unfinished) = &mut self.unfinished
            && line.starts_with([' ', '\t'])
            && unfinished.len() < MAX_LINE_BYTES
        {
            unfinished.push(' ');
            unfinished.push_str(line.trim_start());
            return;
        }
        self.flush();
        self.note_time(time);
        if line.ends_with("=<") {
            self.unfinished = Some(line.to_owned());
        } else {
            self.take(line);
        }
    }

    fn flush(&mut self) {
        if let Some(line) = self.unfinished.take() {
            self.take(&line);
        }
    }

    fn note_time(&mut self, time: Option<Time>) {
        self.run.first = self.run.first.or(time);
        self.run.last = time.or(self.run.last);
    }

    fn take(&mut self, line: &str) {
        // Stack traces and the text of `--help` are indented.
        if line.is_empty() || line.starts_with([' ', '\t']) {
            return;
        }
        let level = level(line);
        self.run.has_served |= text::contains_any(line, &SERVING);
        if text::contains_any(line, &TOLD_TO_STOP) {
            self.run.ending.get_or_insert(Ending::Stopped);
        }
        if level == Level::Info && !text::contains_any(line, &TROUBLE) {
            return;
        }
        let time = self.run.last;
        let line = quotable(line);
        // One failure often brings on others, so the first of a burst is the reason.
        let is_new_burst = self
            .fatal_at
            .zip(time)
            .is_some_and(|(earlier, now)| now - earlier > Span::seconds(5));
        if level == Level::Fatal && (self.run.fatal.is_none() || is_new_burst) {
            self.run.fatal = Some(line.clone());
            self.fatal_at = time;
        }
        if level >= Level::Error {
            self.run.last_error = Some(line.clone());
        }
        self.count += 1;
        let shape = shape(&line);
        let mut seen = LogLine {
            text: line,
            level,
            count: 1,
            first: time,
            last: time,
        };
        if let Some((_, earlier)) = self.lines.get(&shape)
            && earlier
                .last
                .zip(time)
                .is_none_or(|(last, now)| (now - last).abs() < NEW_INCIDENT)
        {
            seen.count = earlier.count.saturating_add(1);
            seen.first = earlier.first;
        }
        self.lines.insert(shape, (self.count, seen));
    }

    pub fn finish(mut self, program: Program) -> Log {
        self.start_run();
        let mut lines: Vec<_> = self.lines.into_values().collect();
        // In a flood, the lines that the program exited on are the last to go.
        lines
            .sort_by_key(|(number, line)| std::cmp::Reverse((line.level == Level::Fatal, *number)));
        lines.truncate(MAX_LINES);
        lines.sort_by_key(|(number, _)| *number);
        Log {
            program,
            origin: self.origin,
            runs: self.runs,
            lines: lines.into_iter().map(|(_, line)| line).collect(),
        }
    }
}

fn quotable(line: &str) -> String {
    let mut line = secrets::redact(line).into_owned();
    // zap's stack trace would push the end of the JSON past the cap.
    if let Some(start) = line.find(",\"stacktrace\":\"") {
        line.replace_range(start.., "}");
    }
    text::cap(&mut line, MAX_LINE_BYTES);
    line
}

fn level(line: &str) -> Level {
    if let [
        letter @ (b'I' | b'W' | b'E' | b'F'),
        b'0' | b'1',
        b'0'..=b'9',
        b'0'..=b'3',
        ..,
    ] = line.as_bytes()
    {
        return match letter {
            b'I' => Level::Info,
            b'W' => Level::Warning,
            b'E' if !line.contains("] \"command failed\"") => Level::Error,
            _ => Level::Fatal,
        };
    }
    let start = &line[..line.floor_char_boundary(70)];
    match text::between(start, "\"level\":\"", "\"").or_else(|| text::between(start, "level=", " "))
    {
        Some("fatal" | "panic" | "dpanic") => Level::Fatal,
        // etcd exits on these after a mere warning.
        Some(_)
            if text::contains_any(
                line,
                &["\"failed to verify flags\"", "\"failed to start etcd\""],
            ) =>
        {
            Level::Fatal
        }
        Some("error") => Level::Error,
        Some("warn" | "warning") => Level::Warning,
        Some(_) => Level::Info,
        None if FATAL_STARTS.iter().any(|start| line.starts_with(start)) => Level::Fatal,
        None if start.contains("WARNING") => Level::Warning,
        None if text::contains_any(
            line,
            &["rror", "ailed", "annot", "not found", "No such", "denied"],
        ) =>
        {
            Level::Error
        }
        None => Level::Info,
    }
}

/// A line without its times, counters and identifiers. Addresses stay, since each is another peer.
fn shape(line: &str) -> String {
    let words = line.split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-'));
    let is_stable = |word: &&str| {
        !word.contains(|c: char| c.is_ascii_digit()) || word.parse::<Ipv4Addr>().is_ok()
    };
    words.filter(is_stable).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Log {
        let mut digest = Digest::new(LogOrigin::Kernel);
        for line in lines {
            digest.read(None, line.as_ref());
        }
        digest.finish(Program::Etcd)
    }

    #[test]
    fn the_first_of_a_burst_of_fatal_lines_is_the_reason() {
        let log = digest([
            "panic: page 7 already freed",
            "panic: nil pointer",
            "goroutine 1 [running]:",
            "\tmain.go:3",
        ]);
        assert_eq!(
            log.runs[0].fatal.as_deref(),
            Some("panic: page 7 already freed")
        );
    }

    #[test]
    fn a_value_of_several_lines_is_one_line() {
        let log = digest([
            "E0310 09:00:00.0 1 run.go:72] \"command failed\" err=<",
            "\tbad line 4",
            " >",
        ]);
        assert!(log.runs[0].fatal.as_ref().unwrap().contains("bad line 4"));
    }

    #[test]
    fn lines_that_differ_in_their_numbers_are_one_but_each_peer_is_kept() {
        let log = digest((0..40).map(|n| {
            format!(
                "W0310 09:00:{n}.0 1 a.go:1] try {n}: dial tcp 192.0.2.{}:2380",
                n % 2
            )
        }));
        assert_eq!(
            log.lines.iter().map(|line| line.count).collect::<Vec<_>>(),
            [20, 20]
        );
    }

    #[test]
    fn a_flood_does_not_push_out_the_fatal_line() {
        let flood = (0..500).map(|n| format!("E0310 09:00:00.0 1 a.go:1] {}", "x".repeat(n)));
        let log = digest(["Error: unknown flag".to_owned()].into_iter().chain(flood));
        assert_eq!(log.lines.len(), MAX_LINES);
        assert_eq!(log.lines[0].level, Level::Fatal);
    }
}
