//! A set of objects that one list request covers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Json, Kind, Object, stored};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub kind: Kind,
    /// `None` for the whole cluster.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        with = "stored::empty_if_none"
    )]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    Field(String, String),
    Label(String, String),
    WithoutLabel(String),
}

const NAME_FIELD: &str = "metadata.name";

impl Scope {
    pub fn all(kind: Kind) -> Self {
        Self {
            kind,
            namespace: None,
            filter: None,
        }
    }

    /// A cluster-scoped object's namespace is empty, and gives the whole cluster.
    pub fn within(kind: Kind, namespace: &str) -> Self {
        let mut scope = Self::all(kind);
        scope.namespace = (!namespace.is_empty()).then(|| namespace.to_owned());
        scope
    }

    pub fn pods_on(node: &str) -> Self {
        Self::all(Kind::Pod).with_field("spec.nodeName", node)
    }

    pub fn named(self, name: &str) -> Self {
        self.with_field(NAME_FIELD, name)
    }

    pub fn with_field(self, path: &str, value: &str) -> Self {
        let filter = Some(Filter::Field(path.to_owned(), value.to_owned()));
        Self { filter, ..self }
    }

    pub fn with_label(self, key: &str, value: &str) -> Self {
        let filter = Some(Filter::Label(key.to_owned(), value.to_owned()));
        Self { filter, ..self }
    }

    /// Whether it is a list of the masters, which is read only until every Node has come.
    pub fn is_of_masters(&self) -> bool {
        self.kind == Kind::Node && self.filter.is_some()
    }

    pub fn contains(&self, object: &Object) -> bool {
        let namespace = self.namespace.as_deref();
        if self.kind != object.id.kind || namespace.is_some_and(|own| own != object.namespace()) {
            return false;
        }
        match &self.filter {
            None => true,
            Some(Filter::Field(path, value)) => object.text(path) == value,
            Some(Filter::Label(key, value)) => object.label(key) == Some(value),
            Some(Filter::WithoutLabel(key)) => object.label(key).is_none(),
        }
    }

    /// Every scope whose list would hold all of this one's objects, narrowest first.
    pub fn enclosing(&self) -> impl Iterator<Item = Scope> {
        let mut scopes = [Some(self.clone()), None, None];
        if self.filter.is_some() {
            scopes[1] = Some(Self {
                kind: self.kind.clone(),
                namespace: self.namespace.clone(),
                filter: None,
            });
        }
        if self.namespace.is_some() {
            scopes[2] = Some(Self::all(self.kind.clone()));
        }
        scopes.into_iter().flatten()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind.api() {
            Some(_) if self.kind == Kind::NodeMetrics => write!(f, "node metrics")?,
            Some(api) if self.kind.is_metadata_only() => write!(f, "{} (metadata)", api.plural)?,
            Some(api) => write!(f, "{}", api.plural)?,
            None => write!(f, "{}", self.kind.for_kubectl())?,
        }
        if let Some(namespace) = &self.namespace {
            write!(f, " in {namespace}")?;
        }
        match &self.filter {
            Some(Filter::Field(path, name)) if path == NAME_FIELD => write!(f, " named {name}"),
            Some(Filter::Field(key, value) | Filter::Label(key, value)) => {
                write!(f, " with {key}={value}")
            }
            Some(Filter::WithoutLabel(key)) => write!(f, " without {key}"),
            None => Ok(()),
        }
    }
}
