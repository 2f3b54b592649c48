//! Compares two versions of a CRD's schema, and tries each tightened constraint on the resources that exist.

use serde_json::Value;

use crate::model::{Json, Object, secrets, text};

/// The constraints that turn on the text of a string.
pub(super) const ON_TEXT: [&str; 4] = ["enum", "pattern", "minLength", "maxLength"];

/// Why a change is risky, if it is.
pub type Risk = Option<&'static str>;

/// One difference within an object: what it is, and why it is risky.
pub(super) struct ChangeDetail {
    pub text: String,
    pub risk: Risk,
    pub rejects: Vec<String>,
}

pub(super) fn detail(text: String, risk: Risk) -> ChangeDetail {
    ChangeDetail {
        text,
        risk,
        rejects: Vec::new(),
    }
}

/// The values that a place in the schema describes, each with the resource that holds it.
type Values<'a> = Vec<(&'a Object, &'a Value)>;

/// `are_stored_with_new` is set if the resources come from the same side as the new schema.
pub fn compare(
    version: &str,
    old: &Value,
    new: &Value,
    resources: &[&Object],
    are_stored_with_new: bool,
) -> Vec<ChangeDetail> {
    let mut comparison = Comparison {
        are_stored_with_new,
        found: Vec::new(),
    };
    let values = resources
        .iter()
        .map(|resource| (*resource, resource.json_to_validate()));
    walk(
        &format!("{version}: "),
        old,
        new,
        &values.collect(),
        &mut comparison,
    );
    comparison.found
}

struct Comparison {
    are_stored_with_new: bool,
    found: Vec<ChangeDetail>,
}

fn walk(path: &str, old: &Value, new: &Value, values: &Values<'_>, comparison: &mut Comparison) {
    if old == new {
        return;
    }
    constraints(path, old, new, values, comparison);
    for (name, was) in old.entries("properties") {
        let inner: Values<'_> = values
            .iter()
            .filter_map(|(resource, value)| Some((*resource, value.get(name)?)))
            .collect();
        match new["properties"].get(name) {
            Some(is) => walk(&format!("{path}.{name}"), was, is, &inner, comparison),
            None => {
                let users = text::some_of(inner.iter().map(|(resource, _)| resource.id.path()), 10);
                let loss = if users.is_empty() {
                    users
                } else {
                    format!("; it would be pruned from {users}")
                };
                comparison.found.push(detail(
                    format!("{path}.{name} is gone{loss}"),
                    Some("a field removed"),
                ));
            }
        }
    }
    let added = new
        .entries("properties")
        .filter(|(name, _)| old["properties"].get(name).is_none());
    comparison
        .found
        .extend(added.map(|(name, _)| detail(format!("{path}.{name} is new"), None)));
    for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
        let inner = values
            .iter()
            .flat_map(|(resource, value)| members(value).map(move |member| (*resource, member)))
            .collect();
        if old[key].is_object() && new[key].is_object() {
            walk(
                &format!("{path}{suffix}"),
                &old[key],
                &new[key],
                &inner,
                comparison,
            );
        }
    }
}

fn members(collection: &Value) -> impl Iterator<Item = &Value> {
    collection
        .items("")
        .iter()
        .chain(collection.entries("").map(|(_, member)| member))
}

fn constraints(
    path: &str,
    old: &Value,
    new: &Value,
    values: &Values<'_>,
    comparison: &mut Comparison,
) {
    let holders = |is_it: &dyn Fn(&Value) -> bool| {
        let held = values
            .iter()
            .filter(|(_, value)| !value.is_null() && is_it(value));
        let mut names: Vec<_> = held.map(|(resource, _)| resource.id.path()).collect();
        names.dedup();
        names
    };
    for name in new
        .texts("required")
        .filter(|name| !old.texts("required").any(|was| was == *name))
    {
        let has_default = !new["properties"][name]["default"].is_null();
        comparison.found.push(ChangeDetail {
            text: format!("{path}.{name} is required"),
            risk: Some("a field newly required"),
            rejects: holders(&|value| !has_default && value.get(name).is_none()),
        });
    }
    let keys = [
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
    for key in keys.into_iter().filter(|key| old[key] != new[key]) {
        let (was, is) = (&old[key], &new[key]);
        let mut text = text::brief(&format!("{path} {key}: {was} → {is}"), 300);
        let risk = risk_of(key, was, is);
        let is_hidden =
            |value: &Value| ON_TEXT.contains(&key) && secrets::is_redacted(value.text(""));
        let untried = holders(&is_hidden);
        if risk.is_some() && !comparison.are_stored_with_new && !untried.is_empty() {
            let names = text::some_of(untried, 10);
            text += &format!("; not tried on {names}, since a snapshot does not keep that text");
        }
        let refuses = refusal(key, is);
        let rejects = holders(&|value| {
            if is_hidden(value) {
                // `baseline` has noted what the value breaks in the schema that was stored with it.
                comparison.are_stored_with_new && value.text("").contains(key)
            } else {
                refuses(value)
            }
        });
        comparison.found.push(ChangeDetail {
            text,
            risk,
            rejects,
        });
    }
}

fn risk_of(key: &str, was: &Value, is: &Value) -> Risk {
    let is_narrower = match key {
        "type" => return Some("a type changed"),
        "default" => return None,
        "enum" => was
            .items("")
            .iter()
            .any(|value| !is.items("").contains(value)),
        "pattern" => true,
        _ if key.starts_with("min") => is.as_f64() > was.as_f64(),
        _ if key.starts_with("max") => is.as_f64() < was.as_f64(),
        _ => {
            return (!is.is_null())
                .then_some("a new rule, which was not tried on existing resources");
        }
    };
    (!is.is_null() && (was.is_null() || is_narrower)).then_some("values narrowed")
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
