//! One Kubernetes object, as pruned JSON.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, LazyLock},
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelectorRequirement;
use kube::core::{Expression, SelectorExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Json, Kind, Time,
    body::Body,
    condition::Condition,
    health::{Assessment, Health},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    pub kind: Kind,
    /// Empty for a cluster-scoped object.
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl ObjectId {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self {
            kind,
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn node(name: &str) -> Self {
        Self::new(Kind::Node, "", name)
    }

    /// `namespace/name`, or the bare name.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() {
            self.name.to_string()
        } else {
            format!("{}/{}", self.namespace, self.name)
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.name().to_lowercase(), self.path())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub id: ObjectId,
    pub api_version: Arc<str>,
    /// `None` for a custom resource that needs no attention: there can be hundreds of thousands of those.
    #[serde(rename = "json", skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<Box<Body>>,
    /// Set for every object outside Kubernetes' built-in groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Arc<Assessment>>,
}

/// Who last wrote a part of an object, and when.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    pub manager: &'a str,
    pub at: Time,
}

impl Json for Object {
    fn json(&self) -> &Value {
        self.body().json()
    }
}

impl Object {
    /// It is the `Decoder` that prunes `json`.
    pub fn new(id: ObjectId, api_version: Arc<str>, json: Value) -> Self {
        Self {
            id,
            api_version,
            body: (!json.is_null()).then(|| Box::new(json.into())),
            assessment: None,
        }
    }

    pub(super) fn body(&self) -> &Body {
        static EMPTY: LazyLock<Body> = LazyLock::new(Body::default);
        self.body.as_deref().unwrap_or_else(|| &EMPTY)
    }

    pub fn json_mut(&mut self) -> Option<&mut Value> {
        self.body.as_mut()?.json_mut()
    }

    /// With the strings that pruning hides, where a baseline has them at hand. Only a schema may be tried on it.
    pub fn json_to_validate(&self) -> &Value {
        self.body().withheld.as_deref().unwrap_or(self.json())
    }

    /// False for a custom resource of which only the name and the health are kept.
    pub fn has_json(&self) -> bool {
        self.body.is_some()
    }

    /// Roughly the bytes of memory that it takes.
    pub fn size(&self) -> usize {
        let body = self.body.as_deref().map_or(0, Body::size);
        size_of::<Self>() + self.id.name.len() + self.id.namespace.len() + body
    }

    pub fn name(&self) -> &str {
        &self.id.name
    }

    pub fn namespace(&self) -> &str {
        &self.id.namespace
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.at("metadata.labels")[key].as_str()
    }

    fn labels(&self) -> BTreeMap<String, String> {
        self.entries("metadata.labels")
            .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
            .collect()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.at("metadata.annotations")[key].as_str()
    }

    pub fn created(&self) -> Option<Time> {
        self.time("metadata.creationTimestamp")
    }

    pub fn deleted(&self) -> Option<Time> {
        self.time("metadata.deletionTimestamp")
    }

    pub fn conditions(&self) -> impl Iterator<Item = Condition<'_>> {
        self.items("status.conditions").iter().map(Condition)
    }

    pub fn condition(&self, name: &str) -> Option<Condition<'_>> {
        self.conditions().find(|condition| condition.name() == name)
    }

    pub fn condition_if_true(&self, name: &str) -> Option<Condition<'_>> {
        self.condition(name).filter(|condition| condition.is_true())
    }

    pub fn condition_if_false(&self, name: &str) -> Option<Condition<'_>> {
        self.condition(name).filter(|found| found.is_false())
    }

    pub fn condition_unless_true(&self, name: &str) -> Option<Condition<'_>> {
        self.condition(name).filter(|found| !found.is_true())
    }

    pub fn health(&self) -> Option<Health> {
        Some(self.assessment.as_ref()?.health)
    }

    /// The last write to anything but the status.
    pub fn last_edit(&self) -> Option<Write<'_>> {
        let entry = self.item_with("metadata.managedFields", "subresource", "")?;
        let (manager, at) = (entry.text("manager"), entry.time("time")?);
        Some(Write { manager, at })
    }

    /// Whether a `LabelSelector` selects this object. An empty selector selects everything.
    pub fn matches(&self, selector: &Value) -> bool {
        let holds = |json: &Value| {
            let requirement = LabelSelectorRequirement::deserialize(json).ok();
            let expression = requirement.and_then(|stated| Expression::try_from(stated).ok());
            expression.is_some_and(|expression| expression.matches(&self.labels()))
        };
        self.has_labels(selector.at("matchLabels"))
            && selector.items("matchExpressions").iter().all(holds)
    }

    pub fn has_labels(&self, labels: &Value) -> bool {
        labels
            .entries("")
            .all(|(key, value)| self.label(key) == value.as_str())
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_selector_needs_all_of_its_labels_and_expressions() {
        let labels = json!({"metadata": {"labels": {"tier": "web"}}});
        let pod = object(manifest(&Kind::Pod, "shop/a", labels));
        let expression = |key, operator, values: &[&str]| {
            let expression = json!({"key": key, "operator": operator, "values": values});
            json!({"matchExpressions": [expression]})
        };
        for (selector, selects) in [
            (json!({}), true),
            (json!({"matchLabels": {"tier": "web"}}), true),
            (json!({"matchLabels": {"tier": "db"}}), false),
            (expression("tier", "In", &["db", "web"]), true),
            (expression("tier", "NotIn", &["web"]), false),
            (expression("zone", "NotIn", &["a"]), true),
            (expression("tier", "Exists", &[]), true),
            (expression("tier", "DoesNotExist", &[]), false),
            (expression("tier", "Misspelt", &["web"]), false),
        ] {
            assert_eq!(pod.matches(&selector), selects, "{selector}");
        }
    }
}
