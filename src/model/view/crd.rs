use kube::core::{ApiResource, GroupVersionKind};
use serde_json::Value;

use super::{Condition, ServiceRef};
use crate::model::{Json, Kind, Object, Time, body::CrdFacts};

#[derive(Clone, Copy, Debug)]
pub struct Crd<'a>(pub &'a Object);

impl<'a> Crd<'a> {
    fn facts(self) -> &'a CrdFacts {
        self.0.body().crd.get_or_init(|| {
            let (name, group) = (self.0.text("spec.names.kind"), self.0.text("spec.group"));
            let api = self.version_to_read().map(|version| {
                let kind = GroupVersionKind::gvk(group, version.text("name"), name);
                ApiResource::from_gvk_with_plural(&kind, self.plural())
            });
            let is_usual = |condition: Condition<'_>| {
                condition.is_true()
                    == (condition.is_good().is_some() || condition.name().ends_with("Conformant"))
            };
            let olm = olm_labels(self.0).filter_map(|label| Some(label.rsplit_once('.')?.1));
            let helm = self.0.annotation("meta.helm.sh/release-namespace");
            let metadata = |field| self.0.at("metadata").at(field).as_str().map(str::to_owned);
            Box::new(CrdFacts {
                kind: Kind::new(name, group),
                api,
                created: self.0.created(),
                uid_and_version: metadata("uid").zip(metadata("resourceVersion")),
                is_established: self.0.condition_if_true("Established").is_some(),
                has_status: self.version_to_read().is_some_and(has_status),
                is_quiet: self.0.conditions().all(is_usual)
                    && self.0.deleted().is_none()
                    && self.conversion().is_none()
                    && self.unserved_stored_version().is_none(),
                installed_in: olm.chain(helm).map(str::to_owned).collect(),
            })
        })
    }

    /// Of nearly every CRD, no more than its facts is ever read.
    pub(in crate::model) fn pack(object: &mut Object) {
        Crd(object).facts();
        if let Some(body) = &mut object.body {
            body.pack();
        }
    }

    pub fn created(self) -> Option<Time> {
        self.facts().created
    }

    /// Two reads with the same uid and resourceVersion are of the same object, unchanged.
    pub fn uid_and_version(self) -> Option<&'a (String, String)> {
        self.facts().uid_and_version.as_ref()
    }

    /// Whether its conditions are usual, and it neither converts, nor is going, nor stores what it cannot serve.
    pub fn is_quiet(self) -> bool {
        self.facts().is_quiet
    }

    /// The namespaces that OLM or Helm say it was installed from.
    pub fn installed_in(self) -> impl Iterator<Item = &'a str> {
        self.facts().installed_in.iter().map(String::as_str)
    }

    pub fn group(self) -> &'a str {
        self.facts().kind.group()
    }

    pub fn plural(self) -> &'a str {
        self.0.text("spec.names.plural")
    }

    pub fn kind(self) -> Kind {
        self.facts().kind.clone()
    }

    pub fn is_established(self) -> bool {
        self.facts().is_established
    }

    pub fn versions(self) -> &'a [Value] {
        self.0.items("spec.versions")
    }

    pub fn served_versions(self) -> impl Iterator<Item = &'a str> {
        self.served().map(|version| version.text("name"))
    }

    fn served(self) -> impl Iterator<Item = &'a Value> {
        self.versions()
            .iter()
            .filter(|version| version.flag("served"))
    }

    pub fn version(self, name: &str) -> Option<&'a Value> {
        self.0.item_with("spec.versions", "name", name)
    }

    /// The version to read: the stored one if it is served, so that no conversion webhook is called on our account.
    fn version_to_read(self) -> Option<&'a Value> {
        self.served().max_by_key(|version| version.flag("storage"))
    }

    pub fn unserved_stored_version(self) -> Option<&'a str> {
        let is_in_use = |version: &Value| version.flag("served") || version.flag("storage");
        self.stored_versions()
            .find(|name| !self.version(name).is_some_and(is_in_use))
    }

    pub fn stored_versions(self) -> impl Iterator<Item = &'a str> {
        self.0.texts("status.storedVersions")
    }

    /// Every name that the API server has accepted for it.
    pub fn accepted_names(self) -> impl Iterator<Item = &'a str> {
        let names = self.0.entries("status.acceptedNames");
        names.flat_map(|(_, name)| name.texts("").chain(name.as_str()))
    }

    /// Every name that kubectl takes for it.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        let names = ["kind", "plural", "singular"].map(|field| self.0.at("spec.names").text(field));
        names
            .into_iter()
            .chain(self.0.texts("spec.names.shortNames"))
    }

    pub fn api(self) -> Option<&'a ApiResource> {
        self.facts().api.as_ref()
    }

    pub fn has_status(self) -> bool {
        self.facts().has_status
    }

    /// The `clientConfig` of its conversion webhook.
    pub fn conversion(self) -> Option<&'a Value> {
        (self.0.text("spec.conversion.strategy") == "Webhook")
            .then(|| self.0.at("spec.conversion.webhook.clientConfig"))
    }

    pub fn conversion_service(self) -> Option<ServiceRef<'a>> {
        if self.is_quiet() {
            None
        } else {
            ServiceRef::new(self.conversion()?)
        }
    }
}

pub fn has_status(version: &Value) -> bool {
    version.flag("schemaSummary.hasStatus")
        || !version.at("subresources.status").is_null()
        || !version
            .at("schema.openAPIV3Schema.properties.status")
            .is_null()
        || version.flag("schema.openAPIV3Schema.x-kubernetes-preserve-unknown-fields")
}

/// OLM labels what it installs with `operators.coreos.com/PACKAGE.NAMESPACE`.
pub fn olm_labels(object: &Object) -> impl Iterator<Item = &str> {
    let labels = object.keys("metadata.labels");
    labels.filter(|key| key.starts_with("operators.coreos.com/"))
}
