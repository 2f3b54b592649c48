//! A container's log, as the kubelet serves it.

use std::{collections::VecDeque, fmt};

use serde::{Deserialize, Serialize};

use super::{
    digest::{Digest, Digester, Ending, Run, Sample},
    line::{Level, unstamp},
};
use crate::model::{Kind, ObjectId, Time, parse_time, secrets, text};

/// Longer lines are cut as they arrive.
pub const MAX_LINE_BYTES: usize = 8 * 1024;
const CUT: &str = "… [the rest of this line was dropped]";
const MAX_TAIL_BYTES: usize = 256 * 1024;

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
        write!(f, "{run} of {} [{}]", self.pod_id().path(), self.container)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredPodLog")]
pub struct PodLog {
    pub id: LogId,
    pub digest: Digest,
    /// The last lines, for reading. They are not recorded.
    #[serde(skip)]
    pub tail: Vec<String>,
}

impl PodLog {
    /// The last line that reads like an error. Of a run that has ended, its last words even if none does.
    pub fn last_words(&self) -> Option<&str> {
        self.digest.runs.last()?.last_words()
    }
}

/// Versions 1 and 2 of the recordings have the last three fields in place of the digest.
#[derive(Deserialize)]
struct StoredPodLog {
    id: LogId,
    #[serde(default)]
    digest: Digest,
    #[serde(default)]
    hits: Vec<OldSample>,
    #[serde(default)]
    complaints: Vec<OldSample>,
    last_error: Option<String>,
}

#[derive(Deserialize)]
struct OldSample {
    #[serde(alias = "sample")]
    line: String,
    count: u32,
    first: Option<Time>,
    last: Option<Time>,
}

impl From<StoredPodLog> for PodLog {
    fn from(stored: StoredPodLog) -> Self {
        let mut digest = stored.digest;
        for old in stored.hits.into_iter().chain(stored.complaints) {
            if digest.lines.iter().all(|known| known.text != old.line) {
                let level = Level::of(&old.line).unwrap_or(Level::Error);
                let mut sample = Sample::new(old.line, level, old.first);
                (sample.count, sample.last) = (old.count, old.last);
                digest.lines.push(sample);
            }
        }
        if stored.last_error.is_some() {
            digest.runs.push(Run {
                last_error: stored.last_error,
                ..Run::default()
            });
        }
        Self {
            id: stored.id,
            digest,
            tail: Vec::new(),
        }
    }
}

/// Builds a `PodLog` line by line, in bounded memory.
pub struct PodLogReader {
    id: LogId,
    digester: Digester,
    tail: VecDeque<String>,
    tail_lines: usize,
}

impl PodLogReader {
    pub fn new(id: LogId, tail_lines: usize) -> Self {
        Self {
            id,
            digester: Digester::default(),
            tail: VecDeque::new(),
            tail_lines,
        }
    }

    pub fn read_line(&mut self, line: &str) {
        let is_cut = line.len() > MAX_LINE_BYTES;
        let line = line[..line.floor_char_boundary(MAX_LINE_BYTES)].trim_end();
        let (stamp, body) = unstamp(line);
        // The kubelet sends this in place of a log that is gone.
        if !body.starts_with("unable to retrieve container logs for ") {
            let time = stamp.or_else(|| parse_time(text::between(body, "\"ts\":\"", "\"")?));
            self.digester.read(time, body);
        }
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

    pub fn finish(mut self) -> PodLog {
        if self.id.previous {
            self.digester.end_run(Ending::Failed, None, None);
        }
        let mut bytes = 0;
        let surplus = self.tail.iter().rposition(|line| {
            bytes += line.len();
            bytes > MAX_TAIL_BYTES
        });
        let tail = self.tail.iter().skip(surplus.map_or(0, |last| last + 1));
        PodLog {
            id: self.id,
            digest: self.digester.finish(),
            tail: tail.map(|line| secrets::redact(line).into()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: impl IntoIterator<Item = String>) -> PodLog {
        let id = LogId {
            namespace: "n".into(),
            pod: "p".into(),
            container: "c".into(),
            previous: true,
        };
        let mut reader = PodLogReader::new(id, 10);
        lines.into_iter().for_each(|line| reader.read_line(&line));
        reader.finish()
    }

    #[test]
    fn endless_lines_stay_bounded() {
        let padding = "é".repeat(MAX_LINE_BYTES);
        let tail = read((0..200).map(|n| format!("failed {n} {padding}"))).tail;
        assert_eq!(tail.len(), 10);
        assert!(
            tail.iter()
                .all(|line| line.strip_suffix(CUT).unwrap().len() <= MAX_LINE_BYTES)
        );
    }

    #[test]
    fn the_kubelets_excuse_is_not_the_programs_last_words() {
        let log =
            read(["unable to retrieve container logs for containerd://8e34fab72badb".to_owned()]);
        assert_eq!(log.last_words(), None);
    }

    #[test]
    fn a_log_of_version_2_keeps_every_line() {
        let stored = r#"{"id": {"namespace": "n", "pod": "p", "container": "c", "previous": false},
            "hits": [{"signature": "etcd-slow-sync", "key": "", "count": 4, "sample": "slow fdatasync"}],
            "complaints": [{"count": 2, "line": "connection refused"}], "last_error": "gone"}"#;
        let log: PodLog = serde_json::from_str(stored).unwrap();
        let lines: Vec<_> = log
            .digest
            .lines
            .iter()
            .map(|line| (line.text.as_str(), line.count))
            .collect();
        assert_eq!(lines, [("slow fdatasync", 4), ("connection refused", 2)]);
        assert_eq!(log.last_words(), Some("gone"));
    }
}
