//! Reduces any log, of a pod, a unit or a file, to its last few runs and one sample of each kind of trouble.

use std::{
    collections::{BTreeSet, HashMap},
    net::Ipv4Addr,
    sync::OnceLock,
};

use serde::{Deserialize, Serialize};

use super::line::Level;
use crate::model::{
    Span, Time,
    complaint::{Complaint, Phrases, Sign},
    secrets, text,
};

const MAX_RUNS: usize = 5;
const MAX_SAMPLES: usize = 100;
const MAX_SAMPLE_BYTES: usize = 1500;
/// After this much silence, a line is counted anew: it belongs to another incident.
const NEW_INCIDENT: Span = Span::minutes(20);
/// Every restart of etcd times out a burst of requests. Those must not add up to an overload.
const NEW_BURST: Span = Span::minutes(2);
/// Clients retry at least this often, so an error that is missing for longer has stopped.
const SHORTEST_SILENCE: Span = Span::seconds(35);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Digest {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// In the order in which each was last written.
    pub lines: Vec<Sample>,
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

    pub fn has_ended(&self) -> bool {
        self.fatal.is_some() || self.ending.is_some()
    }

    pub fn last_words(&self) -> Option<&str> {
        self.fatal.as_deref().or(self.last_error.as_deref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Failed,
    /// It was told to stop.
    Stopped,
}

/// The last of the lines that differ only in their numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub text: String,
    pub level: Level,
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// It is never stored, so that tomorrow's phrases read today's recordings.
    #[serde(skip)]
    meaning: OnceLock<(Phrases, Vec<Complaint>)>,
}

impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, self.count, self.first, self.last)
            == (&other.text, other.count, other.first, other.last)
    }
}

impl Sample {
    pub fn new(text: String, level: Level, time: Option<Time>) -> Self {
        Self {
            text,
            level,
            count: 1,
            first: time,
            last: time,
            meaning: OnceLock::new(),
        }
    }

    fn meaning(&self) -> &(Phrases, Vec<Complaint>) {
        self.meaning
            .get_or_init(|| (Phrases::of(&self.text), Complaint::parse(&self.text)))
    }

    pub fn phrases(&self) -> &Phrases {
        &self.meaning().0
    }

    pub fn complaints(&self) -> &[Complaint] {
        &self.meaning().1
    }

    /// Whether it has been missing for much longer than it used to be.
    pub fn has_stopped(&self, now: Time) -> bool {
        let gaps = i32::try_from(self.count.saturating_sub(1));
        let (Some(first), Some(last), Ok(gaps @ 2..)) = (self.first, self.last, gaps) else {
            return false;
        };
        now - last > ((last - first) / gaps * 4).max(SHORTEST_SILENCE)
    }
}

/// Builds a `Digest` line by line, in bounded memory.
#[derive(Default)]
pub struct Digester {
    runs: Vec<Run>,
    run: Run,
    /// When the run's fatal line was written, if a logger wrote it.
    logged_fatal_at: Option<Option<Time>>,
    /// Many programs print their reason to exit without going through their logger.
    bare_sentence: Option<String>,
    last_line: String,
    /// By shape, each with the number of the line that it was last seen in.
    samples: HashMap<String, (usize, Sample)>,
    count: usize,
    /// klog writes a value of several lines between `=<` and `>`.
    unfinished: Option<String>,
}

impl Digester {
    pub fn start_run(&mut self) {
        self.flush();
        if self.run != Run::default() {
            self.runs.push(std::mem::take(&mut self.run));
        }
        if self.runs.len() > MAX_RUNS {
            self.runs.remove(0);
        }
        self.bare_sentence = None;
        self.last_line.clear();
    }

    /// `reason` is the supervisor's, and counts only if the program gave none.
    pub fn end_run(&mut self, ending: Ending, time: Option<Time>, reason: Option<&str>) {
        self.flush();
        self.note_time(time);
        self.run.ending.get_or_insert(ending);
        if ending == Ending::Failed {
            let own = self.bare_sentence.take().or(self.run.last_error.take());
            let last_line = Some(self.last_line.as_str()).filter(|line| !line.is_empty());
            self.run.last_error = own.or(reason.or(last_line).map(str::to_owned));
        }
    }

    pub fn read(&mut self, time: Option<Time>, line: &str) {
        let line = line[..line.floor_char_boundary(8 * MAX_SAMPLE_BYTES)].trim_end();
        if let Some(unfinished) = &mut self.unfinished
            && line.starts_with([' ', '\t'])
            && unfinished.len() < MAX_SAMPLE_BYTES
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
        line.clone_into(&mut self.last_line);
        let phrases = Phrases::of(line);
        let level = match Level::of(line) {
            _ if phrases.has(Sign::Exits) => Level::Fatal,
            Some(level) => level,
            None if phrases.has(Sign::Error) || phrases.mode().is_some() => Level::Error,
            None => {
                if is_a_sentence(line) {
                    self.bare_sentence = Some(line.to_owned());
                }
                Level::Info
            }
        };
        self.follow_the_run(line, level, &phrases);
        let is_routine = |sign| {
            matches!(
                sign,
                Sign::Starting | Sign::Serving | Sign::ToldToStop | Sign::Harmless
            )
        };
        if level >= Level::Warning || phrases.mode().is_some() || !phrases.signs().all(is_routine) {
            self.count(line, level, &phrases);
        }
    }

    fn follow_the_run(&mut self, line: &str, level: Level, phrases: &Phrases) {
        if phrases.has(Sign::Serving) {
            // A script that ran before the program may have failed, and gone on.
            self.run.fatal.take_if(|_| self.logged_fatal_at.is_none());
            self.run.has_served = true;
        }
        if phrases.has(Sign::ToldToStop) {
            self.run.ending.get_or_insert(Ending::Stopped);
        }
        if level >= Level::Error {
            self.run.last_error = Some(line.to_owned());
            self.bare_sentence = None;
        }
        if level < Level::Fatal {
            return;
        }
        // One failure often brings on others, so the first of a burst is the reason.
        let is_recent = |at| since(at, self.run.last) <= Span::seconds(5);
        if self.run.fatal.is_none() || !self.logged_fatal_at.is_some_and(is_recent) {
            self.run.fatal = Some(line.to_owned());
            self.logged_fatal_at = (!line.starts_with("Error:")).then_some(self.run.last);
        }
    }

    fn count(&mut self, line: &str, level: Level, phrases: &Phrases) {
        let time = self.run.last;
        let shape = match phrases.signs().find(|sign| sign.is_a_rate()) {
            Some(sign) => format!("{sign:?}"),
            None => shape(line),
        };
        let silence = if phrases.has(Sign::RequestTimeout) {
            NEW_BURST
        } else {
            NEW_INCIDENT
        };
        let mut seen = Sample::new(line.to_owned(), level, time);
        if let Some((_, earlier)) = self.samples.get(&shape)
            && since(earlier.last, time).abs() < silence
        {
            seen.count = earlier.count.saturating_add(1);
            seen.first = earlier.first;
        }
        self.count += 1;
        self.samples.insert(shape, (self.count, seen));
        if self.samples.len() > 4 * MAX_SAMPLES {
            self.drop_the_least_telling();
        }
    }

    /// In a flood, the lines that the program exited on are the last to go, and before them the newest of each sign.
    fn drop_the_least_telling(&mut self) {
        let mut samples: Vec<_> = self.samples.drain().collect();
        samples.sort_by_key(|(_, (number, _))| std::cmp::Reverse(*number));
        let mut seen = BTreeSet::new();
        let mut ranked = Vec::new();
        for (shape, (number, sample)) in samples {
            let phrases = Phrases::of(&sample.text);
            let sign = phrases.signs().filter(|sign| !sign.is_vague()).min();
            let is_newest = seen.insert((phrases.mode(), sign));
            let rank = (sample.level != Level::Fatal, !is_newest);
            ranked.push((rank, (shape, (number, sample))));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.truncate(MAX_SAMPLES);
        self.samples = ranked.into_iter().map(|(_, kept)| kept).collect();
    }

    pub fn finish(mut self) -> Digest {
        self.start_run();
        self.drop_the_least_telling();
        let mut samples: Vec<_> = self.samples.into_values().collect();
        samples.sort_by_key(|(number, _)| *number);
        let mut lines: Vec<_> = samples.into_iter().map(|(_, sample)| sample).collect();
        let mut runs = self.runs;
        let of_runs = runs
            .iter_mut()
            .flat_map(|run| run.fatal.iter_mut().chain(&mut run.last_error));
        for text in lines.iter_mut().map(|line| &mut line.text).chain(of_runs) {
            *text = quotable(text);
        }
        Digest { runs, lines }
    }
}

/// Zero unless both times are known.
fn since(earlier: Option<Time>, now: Option<Time>) -> Span {
    earlier
        .zip(now)
        .map_or(Span::zero(), |(then, now)| now - then)
}

fn quotable(line: &str) -> String {
    let mut line = secrets::redact(line).into_owned();
    // zap's stack trace would push the end of the JSON past the cap.
    if let Some(start) = line.find(",\"stacktrace\":\"") {
        line.replace_range(start.., "}");
    }
    text::cap(&mut line, MAX_SAMPLE_BYTES);
    line
}

/// Whether a line without a logger's header is no part of a stack trace or a usage text either.
fn is_a_sentence(line: &str) -> bool {
    let others = [
        "goroutine ",
        "created by ",
        "(0x",
        "({0x",
        "Usage",
        "flags:",
        "Flags:",
    ];
    line.starts_with(char::is_alphabetic)
        && line.split(' ').nth(2).is_some()
        && !text::contains_any(line, &others)
}

/// A line without its times, counters and identifiers. Addresses and dotted names stay, since each is another peer.
fn shape(line: &str) -> String {
    let words = line.split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-'));
    let is_stable = |word: &&str| {
        let is_a_dotted_name = word.starts_with(char::is_lowercase)
            && word.ends_with(char::is_lowercase)
            && word.contains('.');
        !word.contains(|c: char| c.is_ascii_digit())
            || is_a_dotted_name
            || word.parse::<Ipv4Addr>().is_ok()
    };
    let peer = text::between(line, "dial tcp ", ": ");
    words.filter(is_stable).chain(peer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{log::message, parse_time};

    fn digest(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Digest {
        let mut digester = Digester::default();
        for line in lines {
            digester.read(None, line.as_ref());
        }
        digester.end_run(Ending::Failed, None, None);
        digester.finish()
    }

    #[test]
    fn a_run_ends_on_its_reason() {
        for (log, words) in [
            (
                "E0601 1 a.go:1] retrying\nzone is defined twice",
                "zone is defined twice",
            ),
            (
                "panic: page 7 freed\npanic: nil\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:3",
                "panic: page 7 freed",
            ),
            (
                "Error: no such flag\nUsage:\n app [flags]\nUse app help for more",
                "Error: no such flag",
            ),
            (
                "ts=1 level=error err=\"open \\\"wal\\\"\" a=b\nts=2 level=info msg=\"See you\"",
                "open \"wal\"",
            ),
            (
                "I0601 1 a.go:1] starting\nI0601 1 a.go:2] got SIGTERM",
                "got SIGTERM",
            ),
            (
                "E0310 1 a.go:72] \"command failed\" err=<\n\tbad line 4\n >",
                "\"command failed\" err=< bad line 4 >",
            ),
            // OpenShift runs etcdctl before etcd, and ignores its failure.
            (
                "Error: context deadline exceeded\n{\"level\":\"fatal\",\"msg\":\"crc mismatch\"}",
                "crc mismatch",
            ),
        ] {
            assert_eq!(
                message(digest(log.lines()).runs[0].last_words().unwrap()),
                words
            );
        }
    }

    #[test]
    fn a_script_that_fails_before_the_program_serves_is_not_its_end() {
        let digest = digest([
            "Error: context deadline exceeded",
            "I0601 1 a.go:1] serving client traffic",
        ]);
        assert_eq!(digest.runs[0].fatal, None);
    }

    #[test]
    fn only_the_latest_incident_is_counted() {
        let at = |time| parse_time(&format!("2026-01-01T{time}:00Z"));
        let mut digester = Digester::default();
        for time in ["01:00", "01:01", "09:00", "09:05"] {
            digester.read(at(time), "slow fdatasync");
        }
        let sample = &digester.finish().lines[0];
        assert_eq!((sample.count, sample.first), (2, at("09:00")));
    }

    #[test]
    fn lines_that_differ_in_their_numbers_are_one_but_each_peer_is_kept() {
        for peer in ["192.0.2.N:2380", "[2001:db8::N]:2380"] {
            let line = |n: i32| {
                format!(
                    "W0310 1 a.go:1] try {n}: dial tcp {}: EOF",
                    peer.replace('N', &(n % 2).to_string())
                )
            };
            let counts: Vec<_> = digest((0..40).map(line))
                .lines
                .iter()
                .map(|line| line.count)
                .collect();
            assert_eq!(counts, [20, 20]);
        }
    }

    #[test]
    fn a_flood_pushes_out_neither_the_fatal_line_nor_an_alarm() {
        let flood = (0..2000).map(|n| format!("E0310 09:00:00.0 1 a.go:1] {}", "x".repeat(n)));
        let first = ["Error: unknown flag", "W0310 1 a.go:1] alarm:NOSPACE"].map(str::to_owned);
        let lines = digest(first.into_iter().chain(flood)).lines;
        assert_eq!((lines.len(), lines[0].level), (MAX_SAMPLES, Level::Fatal));
        assert!(lines[1].phrases().has(Sign::OverQuota));
        assert!(lines[MAX_SAMPLES - 1].text.ends_with("bytes dropped]"));
    }

    #[test]
    fn a_line_has_stopped_once_it_is_long_overdue() {
        let at = |second| Time::UNIX_EPOCH + Span::seconds(second);
        let sample = |count| Sample {
            count,
            last: Some(at(100)),
            ..Sample::new(String::new(), Level::Error, Some(at(0)))
        };
        let stopped = |count, now| sample(count).has_stopped(at(now));
        assert!(!stopped(50, 130) && stopped(50, 140));
        assert!(!stopped(3, 290) && stopped(3, 310));
        assert!(!stopped(1, 9000));
    }
}
