//! Gathers what a status says, whatever its shape: conditions, phases, error fields and counts.

use serde_json::Value;

use super::{Assessment, Health, words};
use crate::model::{Json, Kind, condition::Condition};

/// How far below `status` its parts are searched.
const MAX_DEPTH: usize = 3;
/// Of a longer list, only this many entries are searched.
const MAX_ENTRIES: usize = 100;
/// A phase with more words is a sentence.
const MAX_PHASE_WORDS: usize = 5;
/// A field whose name has one of these words is about the past or the future, or repeats the spec.
const NOT_THE_PRESENT: &[&str] = &[
    "desired",
    "target",
    "previous",
    "initial",
    "next",
    "history",
    "histories",
    "attempts",
    "events",
    "timestamps",
    "transitions",
    "spec",
];
/// The first of these that is set says how many replicas there should be.
const WANTED_COUNTS: &[&str] = &[
    "spec.replicas",
    "status.desiredReplicas",
    "status.desiredNumberScheduled",
    "status.replicas",
];

/// The last word of the kinds that run to completion, as a Job does.
const TASKS: &[&str] = &[
    "job",
    "run",
    "workflow",
    "build",
    "backup",
    "restore",
    "migration",
    "experiment",
];

#[derive(Default)]
pub struct StatusSigns<'a> {
    /// For a task, "Running" is not the goal.
    pub is_of_a_task: bool,
    /// The resource's own, or its parts' if it has none, as a Gateway API route has.
    pub conditions: Vec<Condition<'a>>,
    pub conditions_of_parts: Vec<Condition<'a>>,
    /// What fields such as `phase` and `state` say.
    pub phases: Vec<Assessment>,
    /// What pairs such as `readyMembers` and `members` say.
    pub counts: Vec<Assessment>,
    /// The text of fields such as `errorMessage`.
    pub errors: Vec<&'a str>,
    /// Text that tells of a failure, which may be over: `lastError`, or a `message` that names one.
    pub complaints: Vec<&'a str>,
    /// Something hints at trouble without stating it: a count of failures, or a phase in unknown words.
    pub has_doubt: bool,
}

impl<'a> StatusSigns<'a> {
    pub fn of(kind: &Kind, json: &'a Value) -> Self {
        let mut status = Self {
            is_of_a_task: TASKS.contains(&&*words::last(kind.name())),
            ..Self::default()
        };
        status.read("status", json.at("status"), &FieldPath::root());
        if status.conditions.is_empty() {
            status.conditions = std::mem::take(&mut status.conditions_of_parts);
        }
        status
    }

    fn read(&mut self, key: &str, value: &'a Value, place: &FieldPath) {
        let name = words::split(key);
        let name: Vec<_> = name.iter().map(String::as_str).collect();
        if name.contains(&"last") && names_an_error(&name) {
            if place.is_top() {
                self.complaints.extend(error_text(value));
            }
            return;
        }
        if !is_of_the_present(&name) {
            return;
        }
        match (value, name.last()) {
            (_, Some(&"conditions" | &"condition")) if !value.is_string() => {
                self.read_conditions(value, place);
            }
            (Value::Array(errors), _) if names_an_error(&name) => {
                self.errors.extend(errors.iter().filter_map(error_text));
            }
            (_, _) if names_an_error(&name) && error_text(value).is_some() => {
                self.errors.extend(error_text(value));
            }
            (Value::Object(_) | Value::Array(_), _) => self.read_parts(value, &place.inside(key)),
            (Value::Number(count), _) => {
                let is_any = count.as_u64().is_some_and(|count| count > 0);
                self.has_doubt |= is_any && words::names_a_failure(key);
            }
            _ => self.read_phase(key, &name, value, place),
        }
    }

    fn read_parts(&mut self, value: &'a Value, place: &FieldPath) {
        if place.depth > MAX_DEPTH {
            return;
        }
        for part in value.items("").iter().take(MAX_ENTRIES).chain([value]) {
            for (key, value) in part.entries("").take(MAX_ENTRIES) {
                self.read(key, value, place);
                self.counts.extend(ready_share(part, key, place));
            }
        }
    }

    fn read_conditions(&mut self, value: &'a Value, place: &FieldPath) {
        // A list of conditions for each part, by the part's name.
        for (part, list) in value.entries("").take(MAX_ENTRIES) {
            if list.is_array() {
                self.read_conditions(list, &place.inside(part));
            }
        }
        let listed: Vec<_> = match value {
            Value::Array(entries) => entries.iter().collect(),
            Value::Object(by_name) if !by_name.contains_key("type") => by_name.values().collect(),
            single => vec![single],
        };
        // Some controllers append a condition anew whenever it changes, so the last of a type counts.
        let mut current = Vec::<Condition<'a>>::new();
        for condition in listed.into_iter().rev().take(MAX_ENTRIES).map(Condition) {
            let is_known = current.iter().any(|later| later.name() == condition.name());
            if !condition.name().is_empty() && !is_known {
                current.insert(0, condition);
            }
        }
        if place.is_top() {
            self.conditions.extend(current);
        } else {
            self.conditions_of_parts.extend(current);
        }
    }

    fn read_phase(&mut self, key: &str, name: &[&str], value: &'a Value, place: &FieldPath) {
        // The `readyToUse` of a snapshot is its `ready`.
        let name = if key == "readyToUse" {
            &["ready"]
        } else {
            name
        };
        let is_of_the_whole = place.is_top() && name.len() == 1;
        let field = name.last().copied().unwrap_or_default();
        let health = match (field, value) {
            (_, Value::Bool(holds)) => health_of_a_flag(field, *holds, is_of_the_whole),
            (
                "phase" | "state" | "status" | "health" | "result" | "compliant" | "condition",
                Value::String(text),
            ) => self.read_words(text, is_of_the_whole),
            ("message" | "reason", Value::String(text)) => {
                if place.is_top() && words::names_a_failure(text) {
                    self.complaints.push(text);
                }
                None
            }
            _ => (place.is_top() && words::is_plain_failure(value.text("")))
                .then_some(Health::Degraded),
        };
        // Any part can spoil the whole, but only one that is named for the whole can vouch for it.
        if let Some(health) =
            health.filter(|health| place.speaks_for_the_whole || health.is_unwell())
        {
            let value = value.as_str().map_or(value.to_string(), str::to_owned);
            let reason = format!("{}{key} is {value}", place.prefix);
            self.phases.push(Assessment::new(health, reason));
        }
    }

    fn read_words(&mut self, phase: &str, is_of_the_whole: bool) -> Option<Health> {
        match words::tone(phase) {
            _ if self.is_of_a_task && phase.eq_ignore_ascii_case("running") => {
                Some(Health::Progressing)
            }
            // A good word in a sentence proves nothing: "another one already exists".
            Some(Health::Healthy) if phase.split_whitespace().count() > MAX_PHASE_WORDS => {
                self.has_doubt = true;
                None
            }
            Some(health) if is_of_the_whole => Some(health),
            Some(_) if words::says_unused(phase) && !words::names_a_failure(phase) => None,
            // A part that is merely "not ready" is on its way.
            Some(_) if words::is_bare_negation(phase) => Some(Health::Progressing),
            Some(health) => Some(health),
            None if words::is_warning(phase) => Some(Health::Degraded),
            None => {
                self.has_doubt |= is_of_the_whole && !phase.is_empty();
                None
            }
        }
    }
}

fn health_of_a_flag(field: &str, holds: bool, is_of_the_whole: bool) -> Option<Health> {
    Some(match (field, holds) {
        ("ready" | "healthy" | "available" | "succeeded", true) => Health::Healthy,
        ("healthy" | "valid" | "pass" | "passed", false) => Health::Degraded,
        ("failed" | "degraded" | "error", true) => Health::Degraded,
        _ if !is_of_the_whole => return None,
        ("valid" | "synced" | "successful" | "success", true) => Health::Healthy,
        ("ready" | "available" | "synced", false) => Health::Progressing,
        ("successful" | "success", false) => Health::Degraded,
        ("paused" | "suspended" | "hibernated", true) => Health::Suspended,
        _ => return None,
    })
}

/// Where in the resource a field stands.
struct FieldPath {
    /// Such as `status.health.`.
    prefix: String,
    depth: usize,
    speaks_for_the_whole: bool,
}

impl FieldPath {
    fn root() -> Self {
        Self {
            prefix: String::new(),
            depth: 0,
            speaks_for_the_whole: true,
        }
    }

    fn is_top(&self) -> bool {
        self.depth <= 1
    }

    fn inside(&self, key: &str) -> Self {
        let last_word = words::last(key);
        Self {
            prefix: format!("{}{key}.", self.prefix),
            depth: self.depth + 1,
            speaks_for_the_whole: self.is_top()
                && matches!(last_word.as_str(), "health" | "state" | "status" | "result"),
        }
    }
}

/// The outcome of the last attempt stands until the next: `lastOperation`, `lastSyncStatus`. But `lastState` is
/// the state before this one, and `lastFailedBackup` need not be the last backup.
fn is_of_the_present(name: &[&str]) -> bool {
    let is_an_attempt = |word| {
        matches!(
            word,
            "operation" | "sync" | "reconcile" | "run" | "backup" | "result"
        )
    };
    let is_of_another_time = |word| word == &"last" || NOT_THE_PRESENT.contains(word);
    matches!(name, ["last", word, ..] if is_an_attempt(*word))
        || !name.iter().any(is_of_another_time)
}

/// Compares a count such as `readyMembers` with the `members` beside it.
fn ready_share(fields: &Value, key: &str, place: &FieldPath) -> Option<Assessment> {
    let counted = key.strip_prefix("ready")?;
    let ready = fields.get(key)?.as_i64()?;
    let is_total = |key: &str| {
        let prefixes = ["", "desired", "expected", "total"];
        prefixes
            .iter()
            .filter_map(|prefix| key.strip_prefix(prefix))
            .any(|rest| rest.eq_ignore_ascii_case(counted))
    };
    let (_, all) = fields.entries("").find(|(key, _)| is_total(key))?;
    let all = all.as_i64()?;
    let health = if ready < all {
        Health::Progressing
    } else {
        Health::Healthy
    };
    let reason = format!("{}{key} is {ready} of {all}", place.prefix);
    Some(Assessment::new(health, reason))
}

fn names_an_error(name: &[&str]) -> bool {
    match name {
        [.., "error" | "errors" | "err"] => true,
        [.., "error" | "err" | "failure", part] => {
            ["message", "msg", "reason", "description", "details"].contains(part)
        }
        _ => false,
    }
}

fn error_text(value: &Value) -> Option<&str> {
    let text = value.as_str().unwrap_or_else(|| value.text("message"));
    (!text.is_empty()).then_some(text)
}

/// Compares the replicas that are ready, available or updated with those that are wanted.
pub fn replicas(json: &Value) -> Option<Assessment> {
    let wanted = WANTED_COUNTS.iter().find_map(|path| json.int(path))?;
    let mut all_there = None;
    for (key, value) in json.entries("status") {
        let Some(count) = value.as_i64() else {
            continue;
        };
        let name = words::split(key);
        let has = |word: &str| name.iter().any(|found| found == word);
        let is_of_working = has("ready") || has("available");
        let is_of_all = (has("replicas") || has("number")) && !has("canary");
        if !is_of_all || !(is_of_working || has("updated")) {
            continue;
        }
        let reason = format!("status.{key} is {count} of {wanted}");
        if count < wanted {
            return Some(Assessment::new(Health::Progressing, reason));
        }
        if is_of_working {
            all_there = Some(Assessment::new(Health::Healthy, reason));
        }
    }
    all_there
}
