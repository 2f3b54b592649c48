//! Reads one file by its role, on the reading thread.

use std::{
    io::{self, Read},
    path::Path,
    sync::{Arc, LazyLock},
};

use memchr::memmem;
use regex::Regex;
use serde_json::Value;

use super::{
    MAX_OBJECT_BYTES,
    collect::Collector,
    extras,
    layout::{self, FileType},
    meter::Meter,
    objects::ObjectFile,
    parse,
    piece::{Payload, Piece},
    problem::{Outcome, Problem},
    split::{self, MaxSizes, Syntax, Text},
};
use crate::{
    model::{
        Kind, alert::Alert, log::LogId, metrics::MetricsSample, text, view::Operand,
        vitals::SavedMetrics,
    },
    source::{
        encoding,
        node::{self, Portion},
        tail::Tail,
    },
};

/// What a file is shows within this many bytes.
const HEAD_BYTES: u64 = 16 << 10;
/// How much of the end of a log is read.
const CONTROL_PLANE_LOG_BYTES: u64 = 512 << 10;
const OTHER_LOG_BYTES: u64 = 64 << 10;
const MAX_SIZES: MaxSizes = MaxSizes {
    object_bytes: MAX_OBJECT_BYTES,
    log_bytes: CONTROL_PLANE_LOG_BYTES as usize,
};

/// A file's bytes, the first of which can be looked at beforehand.
pub struct Peeked<'a> {
    head: io::Cursor<Vec<u8>>,
    /// An error that came within the head is raised after it, so that a cut file gives what it has.
    error: Option<io::Error>,
    rest: &'a mut dyn Read,
    /// Not known for a file that is compressed by itself.
    size: Option<u64>,
}

impl<'a> Peeked<'a> {
    pub fn new(reader: &'a mut dyn Read, size: Option<u64>) -> io::Result<Self> {
        let mut head = Vec::with_capacity(size.unwrap_or(0).min(HEAD_BYTES) as usize + 1);
        let error = match reader.take(HEAD_BYTES).read_to_end(&mut head) {
            Err(error) if head.is_empty() => return Err(error),
            read => read.err(),
        };
        Ok(Self {
            head: io::Cursor::new(head),
            error,
            rest: reader,
            size,
        })
    }

    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    fn whole_text(self) -> Result<String, Problem> {
        let mut bytes = Vec::new();
        self.take(MAX_OBJECT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() > MAX_OBJECT_BYTES {
            return Err(Problem::TooLarge { line: 1 });
        }
        Ok(encoding::decode(&bytes))
    }

    /// must-gather leaves such a file empty, or with an error in it, when the command behind it fails.
    fn whole_json(self) -> Result<Value, Problem> {
        let mut text = Text::new(Syntax::Json, 1);
        text.bytes = self.whole_text()?.into_bytes();
        match text.bytes.trim_ascii_start() {
            [b'{' | b'[', ..] => parse::value(&text),
            _ => Ok(Value::Null),
        }
    }
}

impl Read for Peeked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => match self.error.take() {
                Some(error) => Err(error),
                None => self.rest.read(buffer),
            },
            count => Ok(count),
        }
    }
}

pub struct FileReader<'a> {
    pub collector: &'a Collector,
    pub machines: &'a mut node::Files,
    pub send: &'a mut dyn FnMut(Piece),
    pub meter: &'a Meter<'a>,
}

impl FileReader<'_> {
    /// How much of its end is read, for a file of which only the end is.
    pub fn tail_bytes(role: &FileType) -> Option<u64> {
        match role {
            FileType::Machine(Portion::Tail(bytes)) => Some(*bytes),
            FileType::Log(log) => Some(log_bytes(log)),
            _ => None,
        }
    }

    pub fn read(&mut self, path: &Arc<str>, role: &FileType, stream: Peeked<'_>) -> Outcome {
        match role.clone() {
            FileType::Objects(implied) => self.objects(path, implied, stream)?,
            FileType::Unknown => self.unknown(path, stream)?,
            FileType::Log(id) => {
                let tail = Tail::read(stream, log_bytes(&id))?;
                (self.send)(Piece::new(path, Payload::Log(id, tail)));
            }
            FileType::Machine(portion) => self.machine_file(path, portion, stream)?,
            FileType::Timestamp => {
                let text = encoding::decode(stream.head());
                let times = text.lines().filter_map(extras::timestamp);
                self.collector.contents().timestamps.extend(times);
            }
            FileType::Alerts => {
                let alerts = Alert::firing_in(&stream.whole_json()?);
                let known = &mut self.collector.contents().alerts;
                *known = known.take().into_iter().chain(alerts).max_by_key(Vec::len);
            }
            FileType::EtcdInfo(name) => {
                let json = stream.whole_json()?;
                self.collector.contents().etcd_info.insert(name, json);
            }
            FileType::InsightsMarker => self.collector.contents().is_insights = true,
            FileType::Irrelevant => {}
        }
        Ok(())
    }

    /// `may_hide_objects` is set for a link to what would have been read, had it been in the input.
    pub fn link(&mut self, path: &Arc<str>, target: &str, may_hide_objects: bool) {
        if node::portion(path).is_some() {
            self.machines.add_link(path, target);
        } else if may_hide_objects {
            self.report(path, Problem::Link);
        }
    }

    pub fn report(&self, path: &Arc<str>, problem: Problem) {
        self.collector.contents().report(path, problem, None);
    }

    fn machine_file(&mut self, path: &str, portion: Portion, stream: Peeked<'_>) -> io::Result<()> {
        let size = stream.size.unwrap_or_default();
        let mut bytes = Vec::new();
        match portion {
            Portion::Name => {}
            Portion::Head(limit) => drop(stream.take(limit).read_to_end(&mut bytes)?),
            Portion::Tail(limit) => bytes = Tail::read(stream, limit)?.bytes,
        }
        self.machines.add(path, size, bytes);
        Ok(())
    }

    /// A page that was saved from an API server's or etcd's /metrics. Its file's name stands for the server.
    fn metrics(&mut self, path: &str, stream: Peeked<'_>) -> Outcome {
        let (mut metrics, mut sample) = (SavedMetrics::default(), MetricsSample::default());
        for line in stream.whole_text()?.lines() {
            metrics.read_line(line);
            sample.read_line(line);
        }
        let name = Path::new(path).file_stem().unwrap_or_default();
        let readings = metrics.finish(&name.to_string_lossy());
        let mut contents = self.collector.contents();
        contents.vitals.extend(readings);
        if sample.requests > 0.0 || !sample.deprecated_apis.is_empty() {
            sample.backend = name.to_string_lossy().into_owned();
            contents.metrics.push(sample);
        }
        Ok(())
    }

    /// Whether it was taken as a log that someone saved. A collecting tool keeps its logs in places of its own.
    fn take_as_a_log(&mut self, path: &str, head: &str, whole: impl Read) -> io::Result<bool> {
        Ok(layout::capture_root(path).is_none()
            && self.machines.add_saved_log(path, head, whole)?)
    }

    fn unknown(&mut self, path: &Arc<str>, stream: Peeked<'_>) -> Outcome {
        let head = encoding::decode(stream.head());
        if starts_as_objects(&head) {
            return self.objects(path, None, stream);
        }
        if head.starts_with("# HELP ") && text::contains_any(&head, &["apiserver_", "etcd_"]) {
            return self.metrics(path, stream);
        }
        // Bundles hold many tables beside their objects, so one is mentioned only if there is nothing else.
        if !self.take_as_a_log(path, &head, stream)?
            && let Some(problem) = kubectl_text(&head)
        {
            let first = &mut self.collector.contents().first_table;
            first.get_or_insert((path.clone(), problem));
        }
        Ok(())
    }

    fn objects(&mut self, path: &Arc<str>, kind: Option<Kind>, mut stream: Peeked<'_>) -> Outcome {
        let head = encoding::decode(stream.head());
        let may_be_a_log = kind.is_none() && !starts_as_objects(&head);
        if may_be_a_log && self.take_as_a_log(path, &head, &mut stream)? {
            return Ok(());
        }
        let mut file = ObjectFile::new(path, kind, self.collector, self.send);
        let text = encoding::decoding(stream)?;
        split::split(text, MAX_SIZES, &mut |part| file.take(part))?;
        if file.has_objects {
            return Ok(());
        }
        match kubectl_text(&head) {
            Some(problem) => Err(problem),
            None if file.has_documents => Ok(()),
            None if !head.trim().is_empty() => Err(Problem::PlainText),
            // The collecting tools leave an empty file where there is nothing to list.
            None if layout::capture_root(path).is_some() => Ok(()),
            None => Err(Problem::Empty),
        }
    }
}

fn log_bytes(log: &LogId) -> u64 {
    if Operand::is_control_plane_namespace(&log.namespace) {
        CONTROL_PLANE_LOG_BYTES
    } else {
        OTHER_LOG_BYTES
    }
}

fn starts_as_objects(head: &str) -> bool {
    static TYPE_FIELD: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r#"(?m)^(?:[ \t-]*"?apiVersion"?|[\[{].*"apiVersion") ?:"#));
    let has = |word: &str| memmem::find(head.as_bytes(), word.as_bytes()).is_some();
    has("==== START logs for container ") || (has("metadata") && TYPE_FIELD.is_match(head))
}

/// Recognises what kubectl prints without `-o yaml`.
fn kubectl_text(head: &str) -> Option<Problem> {
    let mut first_lines = head.lines().take(5);
    first_lines.find_map(|line| match line.split_whitespace().next()? {
        "NAME" | "NAMESPACE" | "LAST" if !line.contains(char::is_lowercase) => Some(Problem::Table),
        "Name:" if head.contains("\nLabels:") => Some(Problem::Description),
        _ => None,
    })
}
