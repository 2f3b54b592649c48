//! What is dropped from every object on arrival: credentials, and bulk that no rule reads.

use std::borrow::Cow;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::{
    Json, Kind, Object,
    certificate::{self, Certificate},
    secrets, text,
    view::{crd, secret},
};

/// Longer strings are cut. Condition messages are the usual offenders.
const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_EVENT_BYTES: usize = 2 * 1024;
const MAX_DOCUMENT_BYTES: usize = 256 * 1024;

const UNREAD_NODE_STATUS: [&str; 3] = ["images", "daemonEndpoints", "runtimeHandlers"];

/// Annotations that hold a copy of the whole object, or a token.
const UNSAFE_ANNOTATIONS: &[&str] = &[
    "last-applied",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "token",
];
/// Fields that name things, and hold no free text.
const NAMES: [&str; 3] = ["name", "namespace", "uid"];
/// Fields that hold public PEM, in base64.
const PEM_FIELDS: [&str; 3] = ["caBundle", "certificate", "request"];

/// How much of an object is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// What diagnosis needs.
    #[default]
    Lean,
    /// Also CRD schemas and every custom resource's JSON, for baselines.
    Full,
}

/// Pruning what has been pruned changes nothing, so a recording can be pruned again by today's rules.
pub fn prune(object: &mut Object, detail: Detail) {
    if object.id.kind == Kind::Secret {
        keep_certificate_facts(object);
    }
    let kind = &object.id.kind;
    let Some(json) = object.body.as_mut().and_then(|body| body.json_mut()) else {
        return;
    };
    let Some(root) = json.as_object_mut() else {
        return;
    };
    if kind.is_metadata_only() {
        root.retain(|key, _| key == "metadata");
    }
    root.insert("apiVersion".into(), object.api_version.as_ref().into());
    root.insert("kind".into(), kind.name().into());
    root.remove("binaryData");
    if let Some(Value::Object(metadata)) = root.get_mut("metadata") {
        prune_metadata(metadata);
    }
    if kind.is_custom() {
        // Not every kind has its settings under `spec`.
        for (name, field) in root {
            if !["apiVersion", "kind", "metadata", "status"].contains(&name.as_str()) {
                secrets::hide_strings(name, field);
            }
        }
    }

    match kind {
        Kind::ConfigMap => prune_config_map(json, &object.id.name),
        Kind::Crd => prune_crd(json, detail),
        Kind::Event => scrub(json, MAX_EVENT_BYTES),
        Kind::Node => {
            for field in UNREAD_NODE_STATUS {
                drop_field(json, "/status", field);
            }
            scrub(json, MAX_TEXT_BYTES);
        }
        _ => scrub(json, MAX_TEXT_BYTES),
    }
}

/// Its data is not scrubbed with the rest, because a document may be longer than other text.
fn prune_config_map(json: &mut Value, name: &str) {
    let data = json.get_mut("data").map(Value::take);
    scrub(json, MAX_TEXT_BYTES);
    if let Some(data) = data {
        json["data"] = data
            .entries("")
            .map(|(key, value)| (key, config_value(name, value.text(""))))
            .collect();
    }
}

/// Its schemas are not scrubbed with the rest, because a field that is named `password` is no credential.
fn prune_crd(json: &mut Value, detail: Detail) {
    let versions = json.pointer_mut("/spec/versions").map(Value::take);
    scrub(json, MAX_TEXT_BYTES);
    let Some(mut versions) = versions else {
        return;
    };
    if detail == Detail::Lean
        && let Value::Array(versions) = &mut versions
    {
        for version in versions {
            summarise_version(version);
        }
    }
    json["spec"]["versions"] = versions;
}

fn drop_field(json: &mut Value, parent: &str, key: &str) {
    if let Some(Value::Object(fields)) = json.pointer_mut(parent) {
        fields.remove(key);
    }
}

fn prune_metadata(metadata: &mut Map<String, Value>) {
    if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
        annotations.retain(|key, _| !text::contains_any(key, UNSAFE_ANNOTATIONS));
    }
    let Some(fields) = metadata.remove("managedFields") else {
        return;
    };
    let writes_status = |entry: &Value| {
        let only_status =
            entry.at("fieldsV1.f:status").is_object() && entry.at("fieldsV1.f:spec").is_null();
        entry.text("subresource") == "status" || only_status
    };
    let last = |status: bool| {
        let entries = fields.items("").iter();
        let alike = entries.filter(|entry| writes_status(entry) == status);
        let entry = alike.max_by_key(|entry| entry.time("time"))?;
        let mut kept = json!({"manager": entry["manager"], "time": entry["time"]});
        if status {
            kept["subresource"] = "status".into();
        }
        Some(kept)
    };
    let kept = last(false).into_iter().chain(last(true));
    metadata.insert("managedFields".into(), kept.collect());
}

/// Leaves a Secret only its certificate annotations. An archive may hold the public certificate, which fills them in.
fn keep_certificate_facts(object: &mut Object) {
    let annotations = object.at("metadata.annotations").as_object();
    let mut kept = annotations.cloned().unwrap_or_default();
    kept.retain(|key, _| secret::is_certificate_annotation(key));
    if let Some(leaf) = Certificate::from_bundle(object.json()["data"]["tls.crt"].text("")).first()
    {
        kept.entry(secret::NOT_BEFORE)
            .or_insert(json!(leaf.not_before));
        kept.entry(secret::NOT_AFTER)
            .or_insert(json!(leaf.not_after));
        kept.entry(secret::SUBJECT).or_insert(json!(leaf.subject));
    }
    if let Some(Value::Object(metadata)) =
        object.json_mut().and_then(|json| json.get_mut("metadata"))
    {
        metadata.insert("annotations".into(), kept.into());
    }
}

/// Of a CRD version's schema, keeps only whether it has a status, and that only if no subresource says so.
fn summarise_version(version: &mut Value) {
    let had_status = crd::has_status(version);
    drop_field(version, "", "additionalPrinterColumns");
    drop_field(version, "", "schema");
    if had_status && !crd::has_status(version) {
        version["schemaSummary"] = json!({"hasStatus": true});
    }
}

/// The control plane's own configuration stays readable. Of any other ConfigMap, only a change can be seen.
fn config_value(name: &str, value: &str) -> Value {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let base = unnumbered.trim_end_matches('-');
    let is_plain = [
        "revision-status",
        "admin-gates",
        "admin-acks",
        "microshift-version",
        "etcd-endpoints",
    ]
    .contains(&base);
    let is_document = base.ends_with("-pod")
        || (base != name
            && ["config", "kube-apiserver-audit-policies", "auth-config"].contains(&base));
    if is_fingerprint(value) {
        return value.into();
    }
    if value.len() > MAX_DOCUMENT_BYTES || !(is_plain || is_document) {
        return fingerprint(value).into();
    }
    match serde_saphyr::from_str::<Value>(value) {
        Ok(mut document) if is_document && document.is_object() => {
            tell_arguments_apart(&mut document);
            scrub(&mut document, MAX_TEXT_BYTES);
            document.to_string().into()
        }
        Ok(Value::Array(_)) | Err(_) if is_document => fingerprint(value).into(),
        _ => secrets::redact(value).into(),
    }
}

fn fingerprint(text: &str) -> String {
    format!("sha256:{}", text::short_hash(text))
}

fn is_fingerprint(text: &str) -> bool {
    let digits = text.strip_prefix("sha256:").unwrap_or_default();
    digits.len() == 16 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Revisions of a static pod are compared, so a hidden value leaves 16 bits of its hash, unless it is a credential.
fn tell_arguments_apart(pod: &mut Value) {
    let hide = |flag: &str, value: &str| {
        if secrets::is_credential(flag) {
            return secrets::REDACTED.to_owned();
        }
        let hash = Sha256::digest(value);
        secrets::redacted_with(&format!("{:02x}{:02x}", hash[0], hash[1]))
    };
    let Some(Value::Array(containers)) = pod.pointer_mut("/spec/containers") else {
        return;
    };
    for container in containers {
        for (key, field) in container.as_object_mut().into_iter().flatten() {
            secrets::hide_arguments(arguments(key, field), hide);
        }
    }
}

/// The arguments that a field holds, if it is a command line. The program's name is none.
fn arguments<'f>(key: &str, field: &'f mut Value) -> &'f mut [Value] {
    let is_a_program = |word: &Value| !word.text("").contains([' ', '=']);
    match (key, field) {
        ("command", Value::Array(words)) => {
            let names_a_program = words.first().is_some_and(is_a_program);
            &mut words[usize::from(names_a_program)..]
        }
        ("args", Value::Array(words)) => words,
        _ => &mut [],
    }
}

/// Drops environment values, hides credentials and cuts long text, at any depth.
fn scrub(value: &mut Value, max_bytes: usize) {
    match value {
        Value::String(string) => {
            if let Cow::Owned(redacted) = secrets::redact(string) {
                *string = redacted;
            }
            text::cap(string, max_bytes);
        }
        Value::Array(items) => {
            for item in items {
                scrub(item, max_bytes);
            }
        }
        Value::Object(fields) => {
            let name = fields.get("name").and_then(Value::as_str);
            if name.is_some_and(secrets::is_credential)
                && let Some(value) = fields.get_mut("value")
            {
                secrets::hide_strings("value", value);
            }
            for (key, field) in fields {
                scrub_field(key, field, max_bytes);
            }
        }
        _ => {}
    }
}

fn scrub_field(key: &str, field: &mut Value, max_bytes: usize) {
    if let Value::String(string) = field {
        if NAMES.contains(&key) {
            return text::cap(string, max_bytes);
        }
        if PEM_FIELDS.contains(&key) && certificate::is_public_pem(string) {
            return text::cap(string, MAX_DOCUMENT_BYTES);
        }
    }
    if is_environment(key) {
        drop_values(field);
    } else if (field.is_string() || field[0].is_string()) && secrets::is_credential(key) {
        secrets::hide_strings(key, field);
    }
    secrets::hide_arguments(arguments(key, field), |_, _| secrets::REDACTED.to_owned());
    scrub(field, max_bytes);
}

fn is_environment(key: &str) -> bool {
    matches!(
        key,
        "env" | "envs" | "envVars" | "extraEnv" | "extraEnvs" | "extraEnvVars" | "httpHeaders"
    )
}

fn drop_values(environment: &mut Value) {
    for variable in environment.as_array_mut().into_iter().flatten() {
        match variable {
            Value::String(text) => text.truncate(text.find('=').unwrap_or(text.len())),
            _ => drop_field(variable, "", "value"),
        }
    }
    for (_, value) in environment.as_object_mut().into_iter().flatten() {
        *value = secrets::REDACTED.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::decoder::Decoder;

    #[test]
    fn no_credential_survives_in_any_kind() {
        let pod = json!({"containers": [{"env": [{"name": "A", "value": "hunter2"}],
                                         "args": ["--token=hunter2", "--any", "hunter2"],
                                         "command": ["sh", "-c", "run hunter2"]}]});
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2"});
        let metadata = |name| json!({"name": name, "annotations": annotations});
        let objects = [
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "hunter2"}, "stringData": {"a": "hunter2"},
                   "metadata": {"name": "s", "annotations": {"note": "hunter2"}}}),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata("p"), "spec": pod}),
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": pod}}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata("app"), "data": {"a": "hunter2"}}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata("etcd-pod-3"),
                   "data": {"pod.yaml": json!({"spec": pod}).to_string()}}),
            json!({"apiVersion": "config.openshift.io/v1", "kind": "Proxy",
                   "spec": {"httpProxy": "http://a:hunter2@b"}}),
            json!({"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig", "spec": "hunter2"}),
            json!({"apiVersion": "a.example/v1", "kind": "Db",
                   "spec": {"adminPassword": "hunter2", "env": {"A": "hunter2"}}}),
            json!({"apiVersion": "a.example/v1", "kind": "Chart", "any": "hunter2", "spec": {"values": "a: hunter2"},
                   "status": {"applied": [{"name": "auth.password", "value": "hunter2"}]}}),
        ];
        let decoder = Decoder {
            detail: Detail::Full,
            ..Decoder::default()
        };
        for object in objects {
            let mut object = decoder.admit(object).unwrap();
            let kept = format!("{object:?}");
            assert!(!kept.contains("hunter2"), "{kept}");
            prune(&mut object, Detail::Full);
            assert_eq!(format!("{object:?}"), kept);
        }
    }

    #[test]
    fn a_huge_message_is_cut_and_says_so() {
        let status = json!({"conditions": [{"message": "x".repeat(1 << 20)}]});
        let node = json!({"apiVersion": "v1", "kind": "Node", "status": status});
        let node = Decoder::default().admit(node).unwrap();
        let message = node.conditions().next().unwrap().message();
        assert!(message.len() < MAX_TEXT_BYTES + 40 && message.ends_with("bytes dropped]"));
    }
}
