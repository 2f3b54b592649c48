//! What a snapshot keeps of the strings that are hidden in custom resources, so that `diff` can still judge them.

use std::sync::Arc;

use serde_json::Value;

use super::schema::{ON_TEXT, refusal};
use crate::model::{ClusterState, Json, Kind, Time, secrets, view::Crd};

/// A string that its schema lists in an `enum` is public, and is kept. Of any other, only which constraints it breaks.
pub fn for_storing(state: &ClusterState, at: Time) -> ClusterState {
    let crds = Vec::from_iter(state.all(&Kind::Crd).map(Crd));
    let mut keyframe = state.keyframe(at);
    for object in &mut keyframe.objects {
        let version = object.api_version.rsplit('/').next().unwrap_or_default();
        if object.id.kind.is_custom()
            && let Some(crd) = crds.iter().find(|crd| crd.kind() == object.id.kind)
            && let Some(version) = crd.version(version)
        {
            let schema = version.at("schema.openAPIV3Schema");
            let whole = object.clone();
            if let Some(kept) = Arc::make_mut(object).json_mut() {
                judge(schema, whole.json_to_validate(), kept);
            }
        }
    }
    keyframe.into()
}

fn judge(schema: &Value, whole: &Value, kept: &mut Value) {
    match kept {
        Value::String(text)
            if secrets::is_redacted(text) && !secrets::is_redacted(whole.text("")) =>
        {
            if schema.items("enum").contains(whole) {
                whole.text("").clone_into(text);
                return;
            }
            let is_broken = |key: &&str| refusal(key, &schema[*key])(whole);
            let broken: Vec<_> = ON_TEXT.into_iter().filter(is_broken).collect();
            if !broken.is_empty() {
                *text = secrets::redacted_with(&format!("breaks-{}", broken.join("-")));
            }
        }
        Value::Array(items) => {
            for (item, whole) in items.iter_mut().zip(whole.items("")) {
                judge(&schema["items"], whole, item);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let declared = schema["properties"].get(name);
                let inner = declared.unwrap_or(&schema["additionalProperties"]);
                judge(inner, &whole[name], field);
            }
        }
        _ => {}
    }
}
