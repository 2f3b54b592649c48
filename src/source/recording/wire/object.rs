//! Objects, and the scopes that they are listed in.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::model::{self, Time, health};

#[derive(Serialize, Deserialize)]
pub struct ObjectId {
    /// `Kind`, or `Kind.group`.
    kind: String,
    /// Empty for a cluster-scoped object.
    namespace: Arc<str>,
    name: Arc<str>,
}

impl From<model::ObjectId> for ObjectId {
    fn from(id: model::ObjectId) -> Self {
        Self {
            kind: id.kind.into(),
            namespace: id.namespace,
            name: id.name,
        }
    }
}

impl From<ObjectId> for model::ObjectId {
    fn from(id: ObjectId) -> Self {
        Self {
            kind: id.kind.into(),
            namespace: id.namespace,
            name: id.name,
        }
    }
}

/// Stored as `ObjectFields`. It shares the model's object, so that writing does not copy the JSON.
#[derive(Deserialize)]
#[serde(from = "ObjectFields<'static>")]
pub struct Object(Arc<model::Object>);

#[derive(Serialize, Deserialize)]
struct ObjectFields<'a> {
    id: ObjectId,
    api_version: Arc<str>,
    /// Left out for a custom resource that needs no attention.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    json: Cow<'a, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    assessment: Option<Assessment>,
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = ObjectFields {
            id: self.0.id.clone().into(),
            api_version: self.0.api_version.clone(),
            json: Cow::Borrowed(&self.0.json),
            assessment: self.0.assessment.clone().map(Into::into),
        };
        fields.serialize(serializer)
    }
}

impl From<ObjectFields<'_>> for Object {
    fn from(fields: ObjectFields<'_>) -> Self {
        Self(Arc::new(model::Object::new(
            fields.id.into(),
            fields.api_version,
            fields.json.into_owned(),
            fields.assessment.map(Into::into),
        )))
    }
}

impl From<Arc<model::Object>> for Object {
    fn from(object: Arc<model::Object>) -> Self {
        Self(object)
    }
}

impl From<Object> for Arc<model::Object> {
    fn from(object: Object) -> Self {
        object.0
    }
}

#[derive(Serialize, Deserialize)]
struct Assessment {
    health: Health,
    reason: Box<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    status_writer: Option<Box<str>>,
}

impl From<health::Assessment> for Assessment {
    fn from(assessment: health::Assessment) -> Self {
        Self {
            health: assessment.health.into(),
            reason: assessment.reason,
            since: assessment.since,
            status_writer: assessment.status_writer,
        }
    }
}

impl From<Assessment> for health::Assessment {
    fn from(stored: Assessment) -> Self {
        Self {
            health: stored.health.into(),
            reason: stored.reason,
            since: stored.since,
            status_writer: stored.status_writer,
        }
    }
}

stored_enum!(Health for health::Health {
    Degraded = "degraded",
    Progressing = "progressing",
    Suspended = "suspended",
    Unknown = "unknown",
    Healthy = "healthy",
});

#[derive(Serialize, Deserialize)]
pub struct Scope {
    kind: String,
    /// Empty for the whole cluster.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    namespace: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    filter: Option<Filter>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Filter {
    Field(String, String),
    Label(String, String),
    WithoutLabel(String),
}

impl From<model::Scope> for Scope {
    fn from(scope: model::Scope) -> Self {
        let filter = scope.filter.map(|filter| match filter {
            model::Filter::Field(path, value) => Filter::Field(path, value),
            model::Filter::Label(key, value) => Filter::Label(key, value),
            model::Filter::WithoutLabel(key) => Filter::WithoutLabel(key),
        });
        Self {
            kind: scope.kind.into(),
            namespace: scope.namespace.unwrap_or_default(),
            filter,
        }
    }
}

impl From<Scope> for model::Scope {
    fn from(stored: Scope) -> Self {
        let filter = stored.filter.map(|filter| match filter {
            Filter::Field(path, value) => model::Filter::Field(path, value),
            Filter::Label(key, value) => model::Filter::Label(key, value),
            Filter::WithoutLabel(key) => model::Filter::WithoutLabel(key),
        });
        Self {
            kind: stored.kind.into(),
            namespace: Some(stored.namespace).filter(|name| !name.is_empty()),
            filter,
        }
    }
}
