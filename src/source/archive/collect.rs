//! The work of the parsing threads: each piece is skipped, deferred, or parsed into the contents.

use std::sync::{Arc, Mutex, MutexGuard};

use memchr::memmem;
use serde_json::Value;

use super::{
    contents::{Contents, Provenance},
    deferred::{self, Deferred},
    extras,
    header::Header,
    layout, parse,
    piece::{ObjectType, Payload, Piece},
    problem::Problem,
    split::Text,
    spool::Compressed,
};
use crate::{
    model::{
        Json, Kind, ObjectId, Scope,
        decoder::Decoder,
        log::{LogId, PodLogReader},
        view::Operand,
    },
    source::{lock, tail::Tail},
};

/// A pod whose text has one of these is the platform's, whatever its namespace.
const PLATFORM_MARKS: [&str; 4] = [
    "system-node-critical",
    "system-cluster-critical",
    "DaemonSet",
    "kubernetes.io/config.mirror",
];
/// How many of a log's last lines are kept for reading.
const CONTROL_PLANE_LOG_LINES: usize = 200;
const OTHER_LOG_LINES: usize = 20;

pub struct Collector {
    pub decoder: Decoder,
    pub contents: Mutex<Contents>,
}

enum Plan {
    Parse,
    Defer(Scope),
    Skip,
}

impl Collector {
    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        lock(&self.contents)
    }

    pub fn parse_or_defer(&self, pieces: Vec<Piece>, deferred: &Mutex<Deferred>) {
        let mut later = Vec::new();
        let mut scopes = Vec::new();
        for piece in pieces {
            match self.plan(&piece) {
                Plan::Parse => self.parse(&piece),
                Plan::Defer(scope) => {
                    scopes.push(scope);
                    later.push(piece);
                }
                Plan::Skip => {}
            }
        }
        let Some(first) = later.first() else { return };
        let stored = Compressed::new(&later).and_then(|batch| lock(deferred).add(&batch, &scopes));
        if let Err(error) = stored {
            self.contents().report(&first.file, error.into(), None);
        }
    }

    fn plan(&self, piece: &Piece) -> Plan {
        let (text, implied) = match &piece.content {
            Payload::Object { text, implied } => (text, implied.as_deref()),
            Payload::Log(id, _) => {
                let scope = deferred::scope_of(&Kind::Pod, &id.namespace);
                return scope.map_or(Plan::Parse, Plan::Defer);
            }
        };
        let header = Header::of(text);
        let Some(kind) = stated_kind(&header, implied) else {
            return Plan::Parse;
        };
        if kind.is_unread() && !kind.name().ends_with("List") {
            self.contents().has_objects = true;
            return Plan::Skip;
        }
        let metadata = header.metadata;
        if let Some(namespace) = metadata.namespace
            && let Some(scope) = deferred::scope_of(&kind, namespace)
        {
            let has_mark = |mark: &&str| memmem::find(&text.bytes, mark.as_bytes()).is_some();
            let is_platform = kind == Kind::Pod && PLATFORM_MARKS.iter().any(has_mark);
            let mut contents = self.contents();
            contents.has_objects = true;
            if is_platform {
                contents.marked_namespaces.insert(namespace.to_owned());
            }
            return Plan::Defer(scope);
        }
        // must-gather holds each pod twice, and troubleshoot.sh each custom resource.
        if let (Some(name), Some(version)) = (metadata.name, metadata.resource_version) {
            let id = ObjectId::new(kind, metadata.namespace.unwrap_or_default(), name);
            if self.contents().has_copy(&id, version, &piece.file) {
                return Plan::Skip;
            }
        }
        Plan::Parse
    }

    pub fn parse(&self, piece: &Piece) {
        let (text, implied) = match &piece.content {
            Payload::Object { text, implied } => (text, implied.as_deref()),
            Payload::Log(id, tail) => return self.digest(id, tail),
        };
        match parse::value(text) {
            Ok(json) => self.admit(json, implied, &piece.file, text),
            Err(problem) => {
                let kind = stated_kind(&Header::of(text), implied);
                self.contents().report(&piece.file, problem, kind);
            }
        }
    }

    fn admit(&self, mut json: Value, implied: Option<&ObjectType>, file: &Arc<str>, text: &Text) {
        // The splitter leaves a list whole if it is empty, on one line of YAML, or an item of another.
        if json.text("kind").ends_with("List") && json.get("items").is_some() {
            let items_type = ObjectType::of_items(&json);
            self.contents().add_list(items_type.as_ref());
            if let Value::Array(items) = json["items"].take() {
                for item in items {
                    self.admit(item, items_type.as_ref().or(implied), file, text);
                }
            }
            return;
        }
        let json = extras::complete(json, implied);
        // Configuration files name a kind too. A Role written by hand may have nothing but its rules.
        let is_object = json.get("metadata").is_some()
            || json.get("status").is_some()
            || !Kind::of(json.text("apiVersion"), json.text("kind")).is_custom();
        if !is_object {
            return;
        }
        let is_stated = |key| !json.text(key).is_empty();
        if is_stated("apiVersion") && is_stated("kind") {
            let origin = Provenance::new(file, &json);
            let object = self.decoder.admit(json);
            let mut contents = self.contents();
            contents.has_objects = true;
            if let Some(object) = object {
                contents.add(Arc::new(object), origin);
            }
        } else if json.text("metadata.name").is_empty() || layout::capture_root(file).is_some() {
            // The tools' own layouts have many summaries that only resemble objects.
        } else if is_stated("apiVersion") || is_stated("kind") {
            let problem = Problem::Untyped { line: text.line };
            self.contents().report(file, problem, None);
        } else {
            self.contents().report(file, Problem::NoKinds, None);
        }
    }

    fn digest(&self, id: &LogId, tail: &Tail) {
        let kept_lines = if Operand::is_control_plane_namespace(&id.namespace) {
            CONTROL_PLANE_LOG_LINES
        } else {
            OTHER_LOG_LINES
        };
        let mut reader = PodLogReader::new(id.clone(), kept_lines);
        for line in tail.whole_lines().lines().filter(|line| !line.is_empty()) {
            reader.read_line(line);
        }
        self.contents().add_log(reader.finish(), tail.is_shortened);
    }
}

fn stated_kind(header: &Header<'_>, implied: Option<&ObjectType>) -> Option<Kind> {
    match (header.api_version, header.kind) {
        (Some(api_version), Some(kind)) => Some(Kind::of(api_version, kind)),
        (None, None) => implied.map(ObjectType::to_kind),
        _ => None,
    }
}
