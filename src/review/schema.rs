//! Compares two versions of a CRD's schema, and tries each tightened constraint on the resources that exist.

use itertools::Itertools;
use serde_json::Value;

use crate::model::{Json, Object, secrets, text};

const CONSTRAINTS: [&str; 12] = [
    "type",
    "enum",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "default",
    "format",
    "x-kubernetes-validations",
];

/// The constraints that turn on the text of a string.
pub(super) const ON_TEXT: [&str; 4] = ["enum", "pattern", "minLength", "maxLength"];

/// Why a change is risky, if it is.
pub type Risk = Option<&'static str>;

/// One difference within an object.
pub(super) struct ChangeDetail {
    pub text: String,
    pub risk: Risk,
    pub rejects: Vec<String>,
}

/// The differences that have been found within one object.
#[derive(Default)]
pub(super) struct Details {
    pub found: Vec<ChangeDetail>,
    /// Whether the resources that a schema is tried on come from the same side as the new schema.
    pub are_stored_with_new: bool,
}

/// The values that a place in the schema describes, each with the resource that holds it.
type Values<'a> = [(&'a Object, &'a Value)];

impl Details {
    pub fn note(&mut self, text: String, risk: Risk) {
        self.note_rejecting(text, risk, Vec::new());
    }

    fn note_rejecting(&mut self, text: String, risk: Risk, rejects: Vec<String>) {
        self.found.push(ChangeDetail {
            text,
            risk,
            rejects,
        });
    }

    pub fn schema(&mut self, path: &str, old: &Value, new: &Value, values: &Values<'_>) {
        if old == new {
            return;
        }
        self.constraints(path, old, new, values);
        for (name, was) in old.entries("properties") {
            let fields = values
                .iter()
                .filter_map(|&(holder, value)| Some((holder, value.get(name)?)));
            let fields = Vec::from_iter(fields);
            if let Some(is) = new["properties"].get(name) {
                self.schema(&format!("{path}.{name}"), was, is, &fields);
                continue;
            }
            let mut text = format!("{path}.{name} is gone");
            if !fields.is_empty() {
                let users = fields.iter().map(|(resource, _)| resource.id.path());
                text += &format!("; it would be pruned from {}", text::some_of(users, 10));
            }
            self.note(text, Some("a field removed"));
        }
        for name in new.keys("properties") {
            if old["properties"].get(name).is_none() {
                self.note(format!("{path}.{name} is new"), None);
            }
        }
        for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
            if old[key].is_object() && new[key].is_object() {
                let members = Vec::from_iter(values.iter().flat_map(members));
                self.schema(&format!("{path}{suffix}"), &old[key], &new[key], &members);
            }
        }
    }

    fn constraints(&mut self, path: &str, old: &Value, new: &Value, values: &Values<'_>) {
        for name in new.texts("required") {
            if !old.texts("required").contains(&name) {
                let has_default = !new["properties"][name]["default"].is_null();
                let rejects = holders(values, |value| !has_default && value.get(name).is_none());
                let text = format!("{path}.{name} is required");
                self.note_rejecting(text, Some("a field newly required"), rejects);
            }
        }
        for key in CONSTRAINTS.into_iter().filter(|key| old[key] != new[key]) {
            let (was, is) = (&old[key], &new[key]);
            let mut text = text::brief(&format!("{path} {key}: {was} → {is}"), 300);
            let risk = risk_of(key, was, is);
            let is_hidden =
                |value: &Value| ON_TEXT.contains(&key) && secrets::is_redacted(value.text(""));
            let untried = holders(values, is_hidden);
            if risk.is_some() && !self.are_stored_with_new && !untried.is_empty() {
                let names = text::some_of(untried, 10);
                text +=
                    &format!("; not tried on {names}, since a snapshot does not keep that text");
            }
            let refuses = refusal(key, is);
            let rejects = holders(values, |value| match is_hidden(value) {
                // `baseline` has noted what the value breaks in the schema that was stored with it.
                true => self.are_stored_with_new && value.text("").contains(key),
                false => refuses(value),
            });
            self.note_rejecting(text, risk, rejects);
        }
    }
}

fn members<'a>(&(resource, all): &(&'a Object, &'a Value)) -> Vec<(&'a Object, &'a Value)> {
    let fields = all.entries("").map(|(_, field)| field);
    let members = all.items("").iter().chain(fields);
    members.map(|member| (resource, member)).collect()
}

/// The resources that hold a value of which `is_it` is true.
fn holders(values: &Values<'_>, is_it: impl Fn(&Value) -> bool) -> Vec<String> {
    let held = values
        .iter()
        .filter(|(_, value)| !value.is_null() && is_it(value));
    held.map(|(holder, _)| holder.id.path()).dedup().collect()
}

fn risk_of(key: &str, was: &Value, is: &Value) -> Risk {
    let is_narrower = match key {
        "type" => return Some("a type changed"),
        _ if key == "default" || is.is_null() => return None,
        "enum" => was.items("").iter().any(|old| !is.items("").contains(old)),
        "pattern" => true,
        _ if key.starts_with("min") => is.as_f64() > was.as_f64(),
        _ if key.starts_with("max") => is.as_f64() < was.as_f64(),
        _ => return Some("a new rule, which was not tried on existing resources"),
    };
    (was.is_null() || is_narrower).then_some("values narrowed")
}

/// Tells whether the constraint `key: limit` refuses a value.
pub(super) fn refusal<'s>(key: &'s str, limit: &'s Value) -> impl Fn(&Value) -> bool + 's {
    let pattern = limit.as_str().filter(|_| key == "pattern");
    let pattern = pattern.and_then(|pattern| regex::Regex::new(pattern).ok());
    move |value| {
        let size = match (key, value) {
            ("minimum" | "maximum", _) => value.as_f64(),
            (_, Value::String(text)) => Some(text.chars().count() as f64),
            _ => value.as_array().map(|items| items.len() as f64),
        };
        let sizes = size.zip(limit.as_f64());
        match key {
            "type" => !is_of_type(value, limit.text("")),
            "enum" => !limit.is_null() && !limit.items("").contains(value),
            "pattern" => pattern
                .as_ref()
                .zip(value.as_str())
                .is_some_and(|(pattern, text)| !pattern.is_match(text)),
            _ if key.starts_with("min") => sizes.is_some_and(|(own, least)| own < least),
            _ if key.starts_with("max") => sizes.is_some_and(|(own, most)| own > most),
            _ => false,
        }
    }
}

fn is_of_type(value: &Value, name: &str) -> bool {
    match name {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}
