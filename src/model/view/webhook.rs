use serde_json::Value;

use super::ServiceRef;
use crate::model::{ClusterState, Json, Kind, Object, Time, certificate::Certificate};

/// One admission webhook of a configuration.
#[derive(Clone, Copy, Debug)]
pub struct Webhook<'a> {
    pub configuration: &'a Object,
    pub spec: &'a Value,
}

impl<'a> Webhook<'a> {
    pub fn all(state: &'a ClusterState) -> impl Iterator<Item = Self> {
        let kinds = [Kind::MutatingWebhooks, Kind::ValidatingWebhooks].into_iter();
        kinds.flat_map(|kind| state.all(&kind)).flat_map(Self::of)
    }

    pub fn of(configuration: &'a Object) -> impl Iterator<Item = Self> {
        let specs = configuration.items("webhooks").iter();
        specs.map(move |spec| Self {
            configuration,
            spec,
        })
    }

    pub fn name(self) -> &'a str {
        self.spec.text("name")
    }

    pub fn fails_closed(self) -> bool {
        self.spec.text("failurePolicy") != "Ignore"
    }

    pub fn timeout_seconds(self) -> i64 {
        self.spec.int("timeoutSeconds").unwrap_or(10)
    }

    pub fn service(self) -> Option<ServiceRef<'a>> {
        ServiceRef::new(self.spec.at("clientConfig"))
    }

    pub fn rules(self) -> &'a [Value] {
        self.spec.items("rules")
    }

    pub fn resources(self) -> impl Iterator<Item = &'a str> {
        self.rules().iter().flat_map(|rule| rule.texts("resources"))
    }

    pub fn ca_bundle(self) -> Vec<Certificate> {
        Certificate::from_bundle(self.spec.text("clientConfig.caBundle"))
    }

    /// Whether it applies only to objects that ask for it, or that pass its conditions.
    pub fn is_opt_in(self) -> bool {
        let mut labels = self.spec.keys("objectSelector.matchLabels");
        labels.next().is_some() || !self.spec.items("matchConditions").is_empty()
    }

    /// Whether it is asked about Kubernetes' own kinds, and not only about its product's.
    pub fn covers_built_in_kinds(self) -> bool {
        self.groups().any(Kind::is_built_in_group)
    }

    /// When the last certificate of its `caBundle` ends.
    pub fn ca_valid_until(self) -> Option<Time> {
        self.ca_bundle().iter().map(|ca| ca.not_after).max()
    }

    pub fn names_group(self, group: &str) -> bool {
        self.groups().any(|named| named == group)
    }

    fn groups(self) -> impl Iterator<Item = &'a str> {
        self.rules().iter().flat_map(|rule| rule.texts("apiGroups"))
    }

    pub fn intercepts(self, operation: &str, group: &str, resource: &str) -> bool {
        let allows = |rule: &Value, list, wanted| {
            rule.texts(list)
                .any(|entry| entry == wanted || matches!(entry, "*" | "*/*"))
        };
        self.rules().iter().any(|rule| {
            allows(rule, "operations", operation)
                && allows(rule, "apiGroups", group)
                && allows(rule, "resources", resource)
        })
    }

    pub fn applies_in(self, namespace: &Object) -> bool {
        namespace.matches(self.spec.at("namespaceSelector"))
    }
}
