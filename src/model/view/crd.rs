use serde_json::Value;

use super::ServiceRef;
use crate::model::{Api, Json, Kind, Object};

#[derive(Clone, Copy, Debug)]
pub struct Crd<'a>(pub &'a Object);

impl<'a> Crd<'a> {
    pub fn group(self) -> &'a str {
        self.0.text("spec.group")
    }

    pub fn plural(self) -> &'a str {
        self.0.text("spec.names.plural")
    }

    pub fn kind(self) -> Kind {
        Kind::new(self.0.text("spec.names.kind"), self.group())
    }

    pub fn is_established(self) -> bool {
        self.0.condition_if_true("Established").is_some()
    }

    pub fn versions(self) -> &'a [Value] {
        self.0.items("spec.versions")
    }

    pub fn version(self, name: &str) -> Option<&'a Value> {
        self.versions().iter().find(|version| version.text("name") == name)
    }

    /// The version to read: the stored one if it is served, so that no conversion webhook is called on our account.
    fn version_to_read(self) -> Option<&'a Value> {
        self.versions().iter().filter(|version| version.flag("served")).max_by_key(|version| version.flag("storage"))
    }

    pub fn api(self) -> Option<Api> {
        let owned = |text: &str| text.to_owned().into();
        let version = owned(self.version_to_read()?.text("name"));
        Some(Api {
            group: owned(self.group()),
            version,
            plural: owned(self.plural()),
            kind: owned(self.0.text("spec.names.kind")),
        })
    }

    pub fn has_status(self) -> bool {
        self.version_to_read().is_some_and(|version| {
            version.flag("schemaSummary.hasStatus")
                || !version.at("subresources.status").is_null()
                || !version.at("schema.openAPIV3Schema.properties.status").is_null()
                || version.flag("schema.openAPIV3Schema.x-kubernetes-preserve-unknown-fields")
        })
    }

    /// The `clientConfig` of its conversion webhook.
    pub fn conversion(self) -> Option<&'a Value> {
        (self.0.text("spec.conversion.strategy") == "Webhook")
            .then(|| self.0.at("spec.conversion.webhook.clientConfig"))
    }

    pub fn conversion_service(self) -> Option<ServiceRef<'a>> {
        ServiceRef::new(self.conversion()?)
    }
}
