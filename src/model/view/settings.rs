//! The objects in which an administrator configures the cluster.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use crate::model::{ClusterState, Json, Kind, Object, Time};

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
        Kind::CONFIGURATION
            .iter()
            .flat_map(|kind| state.all(kind))
            .flat_map(Self::all_in)
            .collect()
    }

    pub fn all_in(object: &'a Object) -> Vec<Self> {
        let mut settings = Vec::new();
        collect(object, "spec".to_owned(), object.at("spec"), &mut settings);
        settings
    }
}

fn collect<'a>(
    object: &'a Object,
    field: String,
    value: &'a Value,
    settings: &mut Vec<ClusterSetting<'a>>,
) {
    match value {
        Value::String(value) => settings.push(ClusterSetting {
            object,
            field,
            value,
        }),
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                collect(object, format!("{field}[{at}]"), item, settings);
            }
        }
        Value::Object(fields) => {
            for (key, item) in fields {
                collect(object, format!("{field}.{key}"), item, settings);
            }
        }
        _ => {}
    }
}

impl std::fmt::Display for ClusterSetting<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} {} \"{}\"",
            self.object.id.kind.name(),
            self.field,
            self.value
        )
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
    let pods = network
        .items("spec.clusterNetwork")
        .iter()
        .map(|range| range.text("cidr"));
    let ranges = network.texts("spec.serviceNetwork").chain(pods);
    ranges
        .filter_map(|range| range.parse::<IpNet>().ok())
        .any(|range| range.contains(&ip))
}

/// The namespaces that a ClusterOperator lists among its `relatedObjects`.
pub fn related_namespaces(operator: &Object) -> impl Iterator<Item = &str> {
    operator
        .items("status.relatedObjects")
        .iter()
        .filter_map(|related| {
            let field = if related.text("resource") == "namespaces" {
                "name"
            } else {
                "namespace"
            };
            related
                .at(field)
                .as_str()
                .filter(|namespace| !namespace.is_empty())
        })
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
        self.object
            .time("status.renewalTime")
            .is_none_or(|renewal| renewal < now)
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
        let account = user
            .strip_prefix("system:serviceaccount:")
            .and_then(|rest| rest.split_once(':'));
        let mut subjects = self
            .0
            .items("spec.rules")
            .iter()
            .flat_map(|rule| rule.items("subjects"));
        subjects.any(|subject| {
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
