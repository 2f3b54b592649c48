//! The objects in which an administrator configures the cluster.

use std::net::IpAddr;

use serde_json::Value;

use crate::model::{ClusterState, Json, Kind, Object, Time, address::is_in_range};

/// One text value in the spec of an object.
#[derive(Clone, Debug)]
pub struct ClusterSetting<'a> {
    pub object: &'a Object,
    /// Such as `spec.identityProviders[0].name`.
    pub field: String,
    pub value: &'a str,
}

impl<'a> ClusterSetting<'a> {
    /// Of OpenShift's cluster-wide configuration.
    pub fn all(state: &'a ClusterState) -> Vec<Self> {
        let objects = Kind::CONFIGURATION.iter().flat_map(|kind| state.all(kind));
        objects.flat_map(Self::all_in).collect()
    }

    pub fn all_in(object: &'a Object) -> Vec<Self> {
        Self::under(object, "spec".to_owned(), object.at("spec"))
    }

    fn under(object: &'a Object, field: String, value: &'a Value) -> Vec<Self> {
        if let Value::String(value) = value {
            return vec![Self {
                object,
                field,
                value,
            }];
        }
        let mut settings = Vec::new();
        for (at, item) in value.items("").iter().enumerate() {
            settings.extend(Self::under(object, format!("{field}[{at}]"), item));
        }
        for (key, item) in value.entries("") {
            settings.extend(Self::under(object, format!("{field}.{key}"), item));
        }
        settings
    }
}

impl std::fmt::Display for ClusterSetting<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = self.object.id.kind.name();
        write!(f, "{kind} {} \"{}\"", self.field, self.value)
    }
}

fn cluster_wide<'a>(state: &'a ClusterState, kind: &Kind, path: &str) -> Option<&'a str> {
    state.find(kind, "", "cluster")?.at(path).as_str()
}

/// The URL by which OpenShift's nodes reach the API.
pub fn internal_api_url(state: &ClusterState) -> Option<&str> {
    cluster_wide(state, &Kind::Infrastructure, "status.apiServerInternalURI")
}

pub fn control_plane_topology(state: &ClusterState) -> Option<&str> {
    cluster_wide(state, &Kind::Infrastructure, "status.controlPlaneTopology")
}

/// The domain under which OpenShift's routes are served.
pub fn ingress_domain(state: &ClusterState) -> Option<&str> {
    cluster_wide(state, &Kind::IngressConfig, "spec.domain")
}

/// Whether OpenShift's configuration gives `ip` to Services or to pods.
pub fn is_cluster_address(state: &ClusterState, ip: IpAddr) -> bool {
    let Some(network) = state.find(&Kind::NetworkConfig, "", "cluster") else {
        return false;
    };
    let pods = network.texts_in("spec.clusterNetwork", "cidr");
    let mut ranges = network.texts("spec.serviceNetwork").chain(pods);
    ranges.any(|range| is_in_range(ip, range))
}

/// The namespaces that a ClusterOperator lists among its `relatedObjects`.
pub fn related_namespaces(operator: &Object) -> impl Iterator<Item = &str> {
    let related = operator.items("status.relatedObjects").iter();
    let namespaces = related.map(|related| match related.text("resource") {
        "namespaces" => related.text("name"),
        _ => related.text("namespace"),
    });
    namespaces.filter(|namespace| !namespace.is_empty())
}

/// A resource that has a certificate issued into a Secret, as cert-manager's Certificate does.
#[derive(Clone, Copy, Debug)]
pub struct ManagedCertificate<'a> {
    pub object: &'a Object,
    pub secret: &'a str,
    pub not_after: Time,
}

impl<'a> ManagedCertificate<'a> {
    pub const KIND: &'static str = "Certificate";

    pub fn new(object: &'a Object) -> Option<Self> {
        Some(Self {
            object,
            secret: object.at("spec.secretName").as_str()?,
            not_after: object.time("status.notAfter")?,
        })
    }

    pub fn is_overdue(self, now: Time) -> bool {
        let renewal = self.object.time("status.renewalTime");
        renewal.is_none_or(|renewal| renewal < now)
    }
}

/// A FlowSchema: which requests go to which priority level.
#[derive(Clone, Copy, Debug)]
pub struct FlowSchema<'a>(pub &'a Object);

impl<'a> FlowSchema<'a> {
    pub fn priority_level(self) -> &'a str {
        self.0.text("spec.priorityLevelConfiguration.name")
    }

    /// Of the schemas that match a request, the one with the lowest number gets it.
    pub fn precedence(self) -> i64 {
        self.0.int("spec.matchingPrecedence").unwrap_or(1000)
    }

    /// Whether the API server or the distribution keeps it as it shipped.
    pub fn is_stock(self) -> bool {
        self.0.annotation("apf.kubernetes.io/autoupdate-spec") == Some("true")
            || self.0.name().starts_with("openshift-")
    }

    /// Whether a rule's subjects cover this user, given as RBAC names it.
    pub fn covers(self, user: &str) -> bool {
        let account = user.strip_prefix("system:serviceaccount:");
        let account = account.and_then(|rest| rest.split_once(':'));
        self.0.items_in("spec.rules", "subjects").any(|subject| {
            let group = subject.text("group.name");
            if ["*", "system:authenticated"].contains(&group)
                || ["*", user].contains(&subject.text("user.name"))
            {
                return true;
            }
            let Some((namespace, name)) = account else {
                return group == "system:nodes" && user.starts_with("system:node:");
            };
            group == "system:serviceaccounts"
                || group.strip_prefix("system:serviceaccounts:") == Some(namespace)
                || (subject.text("serviceAccount.namespace") == namespace
                    && ["*", name].contains(&subject.text("serviceAccount.name")))
        })
    }
}
