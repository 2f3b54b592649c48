//! A container's log, reduced on arrival to its telltale lines.

mod last_words;
pub mod record;

use last_words::LastWords;
pub use last_words::gist;
use serde::{Deserialize, Serialize};

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
};

use super::{
    Kind, ObjectId, Span, Time,
    complaint::{Complaint, Target},
    parse_time, secrets,
    signature::{Signature, signatures},
    text,
};

/// Longer lines are cut as they arrive.
pub const MAX_LINE_BYTES: usize = 8 * 1024;
const CUT: &str = "… [the rest of this line was dropped]";
const MAX_TAIL_BYTES: usize = 256 * 1024;
const MAX_SAMPLE_BYTES: usize = 1024;
const MAX_HITS: usize = 64;
const MAX_COMPLAINTS: usize = 16;
/// After this much silence, a signature's lines are counted anew: they belong to another incident.
const NEW_INCIDENT: Span = Span::minutes(20);
/// Clients retry at least this often, so an error that is missing for longer has stopped.
const SHORTEST_SILENCE: Span = Span::seconds(35);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LogId {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// The log of the container's previous run.
    pub previous: bool,
}

impl LogId {
    pub fn pod_id(&self) -> ObjectId {
        ObjectId::new(Kind::Pod, &self.namespace, &self.pod)
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = if self.previous { "previous log" } else { "log" };
        write!(
            f,
            "{run} of {}/{} [{}]",
            self.namespace, self.pod, self.container
        )
    }
}

/// The latest run of lines with one signature and key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub signature: Signature,
    pub key: String,
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub sample: String,
}

/// The latest run of lines that make the same complaint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogSample {
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub line: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogDigest {
    pub id: LogId,
    pub hits: Vec<Hit>,
    /// One sample line for each target and mode that the log complains of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub complaints: Vec<LogSample>,
    /// The last line that reads like an error. Of a run that has ended, its last words even if none does.
    pub last_error: Option<String>,
    /// The last lines, for reading. They are not recorded.
    #[serde(skip)]
    pub tail: Vec<String>,
}

/// Builds a `LogDigest` line by line, in bounded memory.
pub struct Digester {
    id: LogId,
    hits: BTreeMap<(Signature, String), Hit>,
    tail: VecDeque<String>,
    tail_lines: usize,
    complaints: BTreeMap<Vec<Complaint>, LogSample>,
    last_words: LastWords,
}

impl Digester {
    pub fn new(id: LogId, tail_lines: usize) -> Self {
        Self {
            id,
            hits: BTreeMap::new(),
            tail: VecDeque::new(),
            tail_lines,
            complaints: BTreeMap::new(),
            last_words: LastWords::default(),
        }
    }

    pub fn read_line(&mut self, line: &str) {
        let is_cut = line.len() > MAX_LINE_BYTES;
        let line = line[..line.floor_char_boundary(MAX_LINE_BYTES)].trim_end();
        let stamped = line
            .split_once(' ')
            .and_then(|(stamp, rest)| Some((parse_time(stamp)?, rest)));
        let (time, body) = stamped.map_or((None, line), |(time, rest)| (Some(time), rest));
        let time = || time.or_else(|| parse_time(text::between(body, "\"ts\":\"", "\"")?));
        for (signature, key) in signatures(body) {
            self.count(signature, key, time(), body);
        }
        let mut complaints = Complaint::parse(body);
        // Controllers log these two all day while they wait for things.
        complaints.retain(|complaint| !matches!(complaint.target, Target::Pods | Target::Itself));
        if !complaints.is_empty() {
            self.sample(complaints, time(), body);
        }
        self.last_words.read(body, self.id.previous);
        // The oldest line's buffer is used again, since logs can be gigabytes.
        let mut kept = String::new();
        if self.tail.len() >= self.tail_lines {
            kept = self.tail.pop_front().unwrap_or_default();
        }
        line.clone_into(&mut kept);
        if is_cut {
            kept.push_str(CUT);
        }
        self.tail.push_back(kept);
    }

    fn sample(&mut self, complaints: Vec<Complaint>, time: Option<Time>, line: &str) {
        if self.complaints.len() >= MAX_COMPLAINTS && !self.complaints.contains_key(&complaints) {
            let oldest = self
                .complaints
                .iter()
                .min_by_key(|(_, sample)| (sample.last, sample.count));
            if let Some(oldest) = oldest.map(|(key, _)| key.clone()) {
                self.complaints.remove(&oldest);
            }
        }
        let fresh = LogSample {
            count: 0,
            first: time,
            last: time,
            line: String::new(),
        };
        let sample = self.complaints.entry(complaints).or_insert(fresh);
        if is_new_incident(sample.last, time) {
            sample.count = 0;
            sample.first = time;
        }
        sample.count = sample.count.saturating_add(1);
        sample.last = time.or(sample.last);
        line.clone_into(&mut sample.line);
    }

    fn count(&mut self, signature: Signature, key: String, time: Option<Time>, line: &str) {
        let slot = (signature, key.clone());
        if self.hits.len() >= MAX_HITS && !self.hits.contains_key(&slot) {
            let rarest = self
                .hits
                .iter()
                .min_by_key(|(_, hit)| (hit.key.is_empty(), hit.count));
            if let Some(rarest) = rarest.map(|(slot, _)| slot.clone()) {
                self.hits.remove(&rarest);
            }
        }
        let fresh = Hit {
            signature,
            key,
            count: 0,
            first: time,
            last: time,
            sample: String::new(),
        };
        let hit = self.hits.entry(slot).or_insert(fresh);
        if is_new_incident(hit.last, time) {
            hit.count = 0;
            hit.first = time;
        }
        hit.count = hit.count.saturating_add(1);
        hit.last = time.or(hit.last);
        line.clone_into(&mut hit.sample);
    }

    pub fn finish(self) -> LogDigest {
        let quotable = |line: &str| {
            let mut line = secrets::redact(line).into_owned();
            text::cap(&mut line, MAX_SAMPLE_BYTES);
            line
        };
        let mut bytes = 0;
        let surplus = self.tail.iter().rposition(|line| {
            bytes += line.len();
            bytes > MAX_TAIL_BYTES
        });
        let tail = self.tail.iter().skip(surplus.map_or(0, |last| last + 1));
        LogDigest {
            id: self.id,
            complaints: self
                .complaints
                .into_values()
                .map(|sample| LogSample {
                    line: quotable(&sample.line),
                    ..sample
                })
                .collect(),
            hits: self
                .hits
                .into_values()
                .map(|hit| Hit {
                    sample: quotable(&hit.sample),
                    ..hit
                })
                .collect(),
            last_error: self.last_words.line().map(quotable),
            tail: tail
                .map(|line| secrets::redact(line).into_owned())
                .collect(),
        }
    }
}

/// Whether a line that came `count` times has been missing for much longer than it used to be.
pub fn has_stopped(count: u32, first: Option<Time>, last: Option<Time>, now: Time) -> bool {
    let (Some(first), Some(last), Ok(gaps @ 2..)) =
        (first, last, i32::try_from(count.saturating_sub(1)))
    else {
        return false;
    };
    now - last > ((last - first) / gaps * 4).max(SHORTEST_SILENCE)
}

fn is_new_incident(last: Option<Time>, now: Option<Time>) -> bool {
    last.zip(now)
        .is_some_and(|(last, now)| now - last > NEW_INCIDENT)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(lines: impl IntoIterator<Item = String>) -> LogDigest {
        let id = LogId {
            namespace: "n".into(),
            pod: "p".into(),
            container: "c".into(),
            previous: false,
        };
        let mut digester = Digester::new(id, 10);
        lines.into_iter().for_each(|line| digester.read_line(&line));
        digester.finish()
    }

    #[test]
    fn only_the_latest_incident_is_counted() {
        let digest = digest(
            ["01:00", "01:01", "09:00", "09:05"]
                .map(|at| format!("2026-01-01T{at}:00Z slow fdatasync")),
        );
        assert_eq!(
            (digest.hits[0].count, digest.hits[0].first),
            (2, parse_time("2026-01-01T09:00:00Z"))
        );
    }

    #[test]
    fn one_sample_is_kept_for_each_target_and_mode() {
        let line =
            |port| format!("read tcp 10.0.0.1:{port}->10.0.0.2:443: connection reset by peer");
        let digest = digest((1000..1005).map(line));
        assert_eq!(digest.complaints.len(), 1);
        assert_eq!(digest.complaints[0].count, 5);
        assert_eq!(digest.complaints[0].line, line(1004));
    }

    #[test]
    fn endless_lines_and_keys_stay_bounded() {
        let padding = "é".repeat(MAX_LINE_BYTES);
        let digest = digest((0..200).map(|n| format!("failed calling webhook \"w{n}\" {padding}")));
        assert_eq!((digest.hits.len(), digest.tail.len()), (MAX_HITS, 10));
        assert!(
            digest
                .tail
                .iter()
                .all(|line| line.strip_suffix(CUT).unwrap().len() <= MAX_LINE_BYTES)
        );
        assert!(digest.hits[0].sample.ends_with("bytes dropped]"));
    }

    #[test]
    fn a_line_has_stopped_once_it_is_long_overdue() {
        let at = |second| Time::UNIX_EPOCH + Span::seconds(second);
        let stopped = |count, now| has_stopped(count, Some(at(0)), Some(at(100)), at(now));
        assert!(!stopped(50, 130) && stopped(50, 140));
        assert!(!stopped(3, 290) && stopped(3, 310));
        assert!(!stopped(1, 9000));
    }
}
