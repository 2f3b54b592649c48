//! The files of an archive that are not Kubernetes objects.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use itertools::Itertools;
use serde_json::{Value, json};

use super::piece::ObjectType;
use crate::model::{
    Json, Time,
    metrics::EtcdMember,
    parse_time,
    vitals::{self, Reading},
};

/// A line of a `timestamp` file: RFC 3339, or as Go prints them (`2026-01-02 03:04:05.678 +0000 UTC m=+0.1`).
pub fn timestamp(line: &str) -> Option<Time> {
    let go = line.split_whitespace().take(3).join(" ");
    let go = chrono::DateTime::parse_from_str(&go, "%Y-%m-%d %H:%M:%S%.f %z");
    parse_time(line.trim()).or(go.ok().map(|time| time.to_utc()))
}

/// Puts an object from Insights into its usual shape, and gives an object the type that its list or path implies.
pub fn complete(mut json: Value, implied: Option<&ObjectType>) -> Value {
    if json.get("metadata").is_none() && json.get("lastTimestamp").is_some() {
        return insights_event(&json);
    }
    let is_typed = !json.text("kind").is_empty() && !json.text("apiVersion").is_empty();
    let Some(fields) = json.as_object_mut() else {
        return json;
    };
    for (go_name, name) in [
        ("ObjectMeta", "metadata"),
        ("Spec", "spec"),
        ("Status", "status"),
    ] {
        if let Some(value) = fields.remove(go_name) {
            fields.insert(name.to_owned(), value);
        }
    }
    let Some(implied) = implied else { return json };
    if let Some(name) = fields.remove("name") {
        fields.entry("metadata").or_insert(json!({"name": name}));
    }
    if !is_typed && fields.contains_key("metadata") {
        fields.insert("apiVersion".to_owned(), implied.api_version.as_str().into());
        fields.insert("kind".to_owned(), implied.kind.as_str().into());
    }
    json
}

/// Insights keeps only an event's namespace, time, type, reason and message.
fn insights_event(event: &Value) -> Value {
    let mut hasher = DefaultHasher::new();
    event.hash(&mut hasher);
    let name = format!("insights.{:x}", hasher.finish());
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": event["namespace"], "name": name},
        "lastTimestamp": event["lastTimestamp"],
        "type": event["type"],
        "reason": event["reason"],
        "message": event["message"],
    })
}

/// Joins etcdctl's outputs, which are keyed by file name.
pub fn etcd_members(files: &BTreeMap<String, Value>) -> (Vec<EtcdMember>, Vec<Reading>) {
    let list = |file: &str, path| files.get(file).map_or(&[][..], |json| json.items(path));
    let mut members = Vec::new();
    let mut readings = Vec::new();
    for member in list("member_list", "members") {
        let name = member.text("name");
        // A member has no name until it has started.
        if name.is_empty() {
            continue;
        }
        let entry_in = |file, key| {
            let is_its_own = |entry: &&Value| member.texts("clientURLs").contains(&entry.text(key));
            list(file, "").iter().find(is_its_own)
        };
        let status = entry_in("endpoint_status", "Endpoint");
        let failure = entry_in("endpoint_health", "endpoint").filter(|entry| !entry.flag("health"));
        let alarms = list("alarm_list", "alarms").iter();
        let alarms = alarms.filter(|alarm| alarm["memberID"] == member["ID"]);
        members.push(EtcdMember {
            name: name.to_owned(),
            error: failure.map(|entry| format!("unhealthy: {}", entry.text("error"))),
            db_bytes: status.and_then(|status| status.at("Status.dbSize").as_u64()),
            alarms: alarms.map(|alarm| alarm_name(alarm).to_owned()).collect(),
        });
        if let Some(status) = status {
            readings.extend(vitals::of_etcd_member(name, status));
        }
    }
    (members, readings)
}

/// etcdctl prints an alarm's number or its name, by version.
fn alarm_name(alarm: &Value) -> &str {
    match &alarm["alarm"] {
        Value::String(name) => name,
        number if *number == 1 => "NOSPACE",
        _ => "CORRUPT",
    }
}
