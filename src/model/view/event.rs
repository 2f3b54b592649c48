use std::{fmt, sync::Arc};

use serde_json::Value;

use crate::model::{Json, Kind, Object, ObjectId, Time};

/// Events beyond this many are dropped, oldest first.
pub const MAX_EVENTS: usize = 5000;

/// An event of either API: `v1` or `events.k8s.io/v1`.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub object: &'a Object,
    pub last: Time,
    pub reason: &'a str,
    pub message: &'a str,
}

impl<'a> Event<'a> {
    pub fn new(object: &'a Object) -> Option<Self> {
        let message = match object.text("message") {
            "" => object.text("note"),
            message => message,
        };
        Some(Self {
            object,
            last: Self::last_seen(object)?,
            reason: object.text("reason"),
            message,
        })
    }

    pub fn last_seen(object: &Object) -> Option<Time> {
        [
            "series.lastObservedTime",
            "lastTimestamp",
            "deprecatedLastTimestamp",
            "eventTime",
            "metadata.creationTimestamp",
        ]
        .iter()
        .find_map(|path| object.time(path))
    }

    pub fn first(self) -> Time {
        let first = self.object.time("firstTimestamp");
        first.or(self.object.time("eventTime")).unwrap_or(self.last)
    }

    pub fn count(self) -> i64 {
        let count = self.object.int("count").or(self.object.int("series.count"));
        count.unwrap_or(1).clamp(1, i32::MAX.into())
    }

    pub fn is_warning(self) -> bool {
        // OpenShift's API server announces that it is ready with a warning.
        self.object.text("type") == "Warning" && self.reason != "KubeAPIReadyz"
    }

    /// A field of the object that it is about: `kind`, `namespace` or `name`.
    pub fn about(self, field: &str) -> &'a str {
        match self.object.at("involvedObject") {
            Value::Null => self.object.at("regarding").text(field),
            involved => involved.text(field),
        }
    }

    pub fn is_about(self, object: &Object) -> bool {
        self.about("name") == object.name()
            && self.about("kind") == object.id.kind.name()
            && (object.namespace().is_empty() || self.object.namespace() == object.namespace())
    }

    /// The node whose kubelet reported it.
    pub fn host(self) -> Option<&'a str> {
        self.object.at("source.host").as_str()
    }

    /// The object that it is about.
    pub fn regarding(self) -> ObjectId {
        let name = self.about("kind");
        let group = self.about("apiVersion").rsplit('/').nth(1);
        let is_it =
            |kind: &&Kind| kind.name() == name && group.is_none_or(|group| group == kind.group());
        let kind = match Kind::KNOWN.iter().find(is_it) {
            Some(Kind::Node) => return ObjectId::node(self.about("name")),
            Some(known) => known.clone(),
            None => Kind::new(name, group.unwrap_or_default()),
        };
        ObjectId::new(kind, self.about("namespace"), self.about("name"))
    }

    pub fn subject(self) -> String {
        match (self.about("kind"), self.about("name")) {
            (_, "") => format!("namespace/{}", self.object.namespace()),
            (kind, name) => format!("{}/{name}", kind.to_lowercase()),
        }
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count() {
            1 => write!(f, "{}: {}", self.reason, self.message),
            count => write!(f, "{} (×{count}): {}", self.reason, self.message),
        }
    }
}

/// Cuts `events` down to the newest `count`, and returns the others.
pub fn keep_newest_events(events: &mut Vec<Arc<Object>>, count: usize) -> Vec<Arc<Object>> {
    if events.len() <= count {
        return Vec::new();
    }
    events.sort_by_cached_key(|event| std::cmp::Reverse(Event::last_seen(event)));
    events.split_off(count)
}
