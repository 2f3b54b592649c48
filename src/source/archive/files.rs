//! Reads one file by its role, on the reading thread.

use crate::model::metrics::MetricsSample;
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
    objects::ObjectFile,
    parse,
    piece::{LogTail, Payload, Piece},
    problem::Problem,
    split::{self, MaxSizes, Syntax, Text},
};
use crate::{
    model::{Kind, alert::Alert, text, view::Operand, vitals::SavedMetrics},
    source::{
        encoding,
        node::{self, Portion},
    },
};

/// What a file is shows within this many bytes.
const HEAD_BYTES: u64 = 16 << 10;
/// How much of the end of a log is read.
const CONTROL_PLANE_LOG_BYTES: u64 = 512 << 10;
const OTHER_LOG_BYTES: u64 = 64 << 10;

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
        let text = Text {
            syntax: Syntax::Json,
            line: 1,
            anchors: String::new(),
            bytes: self.whole_text()?.into_bytes(),
        };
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
}

impl FileReader<'_> {
    /// How much of its end is read, for a file of which only the end is.
    pub fn tail_bytes(role: &FileType) -> Option<u64> {
        match role {
            FileType::Machine(Portion::Tail(bytes)) => Some(*bytes),
            FileType::Log(log) => Some(log_bytes(&log.namespace)),
            _ => None,
        }
    }

    pub fn read(
        &mut self,
        path: &Arc<str>,
        role: FileType,
        stream: Peeked<'_>,
    ) -> Result<(), Problem> {
        match role {
            FileType::Objects(implied) => self.objects(path, implied, stream)?,
            FileType::Unknown => self.unknown(path, stream)?,
            FileType::Log(id) => {
                let (bytes, is_shortened) = tail(stream, log_bytes(&id.namespace))?;
                (self.send)(Piece {
                    file: path.clone(),
                    content: Payload::Log(LogTail {
                        id,
                        is_shortened,
                        bytes,
                    }),
                });
            }
            FileType::Machine(portion) => self.machine_file(path, portion, stream)?,
            FileType::Timestamp => {
                let text = encoding::decode(stream.head());
                let mut contents = self.collector.contents();
                contents.timestamps.extend(extras::timestamps(&text));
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
            Portion::Tail(limit) => bytes = tail(stream, limit)?.0,
        }
        self.machines.add(path, size, bytes);
        Ok(())
    }

    /// A page that was saved from an API server's or etcd's /metrics. Its file's name stands for the server.
    fn metrics(&mut self, path: &str, stream: Peeked<'_>) -> Result<(), Problem> {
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

    /// A collecting tool keeps its logs in places of its own.
    fn is_a_saved_log(&self, path: &str, head: &str) -> bool {
        layout::capture_root(path).is_none() && self.machines.takes_as_a_log(path, head)
    }

    fn saved_log(&mut self, path: &str, head: &str, stream: Peeked<'_>) -> Result<(), Problem> {
        let (bytes, is_shortened) = tail(encoding::decoding(stream)?, node::JOURNAL_BYTES)?;
        let end = encoding::decode(&bytes);
        let whole_lines = end
            .split_once('\n')
            .filter(|_| is_shortened)
            .map_or(&*end, |(_, rest)| rest);
        self.machines
            .add_saved_log(path, head, whole_lines.to_owned());
        Ok(())
    }

    fn unknown(&mut self, path: &Arc<str>, stream: Peeked<'_>) -> Result<(), Problem> {
        let head = encoding::decode(stream.head());
        if starts_as_objects(&head) {
            return self.objects(path, None, stream);
        }
        if head.starts_with("# HELP ") && text::contains_any(&head, &["apiserver_", "etcd_"]) {
            return self.metrics(path, stream);
        }
        if self.is_a_saved_log(path, &head) {
            return self.saved_log(path, &head, stream);
        }
        // Bundles hold many tables beside their objects, so one is mentioned only if there is nothing else.
        if let Some(problem) = kubectl_text(&head) {
            let first = &mut self.collector.contents().first_table;
            first.get_or_insert((path.clone(), problem));
        }
        Ok(())
    }

    fn objects(
        &mut self,
        path: &Arc<str>,
        implied: Option<Kind>,
        stream: Peeked<'_>,
    ) -> Result<(), Problem> {
        let head = encoding::decode(stream.head());
        if implied.is_none() && !starts_as_objects(&head) && self.is_a_saved_log(path, &head) {
            return self.saved_log(path, &head, stream);
        }
        let limits = MaxSizes {
            object_bytes: MAX_OBJECT_BYTES,
            log_bytes: CONTROL_PLANE_LOG_BYTES as usize,
        };
        let mut file = ObjectFile::new(path, implied, self.collector, self.send);
        split::split(encoding::decoding(stream)?, limits, &mut |part| {
            file.take(part)
        })?;
        if file.has_objects() {
            return Ok(());
        }
        match kubectl_text(&head) {
            Some(problem) => Err(problem),
            None if file.has_documents() => Ok(()),
            None if !head.trim().is_empty() => Err(Problem::PlainText),
            // The collecting tools leave an empty file where there is nothing to list.
            None if layout::capture_root(path).is_some() => Ok(()),
            None => Err(Problem::Empty),
        }
    }
}

/// The last `bytes`, and whether any came before them.
fn tail(mut stream: impl Read, bytes: u64) -> io::Result<(Vec<u8>, bool)> {
    let mut tail = Vec::new();
    let mut is_shortened = false;
    while stream.by_ref().take(2 * bytes).read_to_end(&mut tail)? > 0 {
        let surplus = tail.len().saturating_sub(bytes as usize);
        tail.drain(..surplus);
        is_shortened |= surplus > 0;
    }
    Ok((tail, is_shortened))
}

fn log_bytes(namespace: &str) -> u64 {
    if Operand::is_control_plane_namespace(namespace) {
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
    head.lines().take(5).find_map(|line| {
        let mut words = line.split_whitespace();
        match words.next()? {
            "NAME" | "NAMESPACE" | "LAST" if !line.contains(char::is_lowercase) => {
                Some(Problem::Table)
            }
            "Name:" if head.contains("\nLabels:") => Some(Problem::Description),
            _ => None,
        }
    })
}
