//! The kinds of object that rules know by name, and where the API serves them.

use std::sync::{Arc, LazyLock};

use k8s_openapi::{
    Resource,
    api::{
        admissionregistration::v1 as admission, apps::v1 as apps, certificates::v1 as certificates,
        coordination::v1 as coordination, core::v1 as core, discovery::v1 as discovery,
        flowcontrol::v1 as flowcontrol, networking::v1 as networking, policy::v1 as policy,
        rbac::v1 as rbac,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1 as apiextensions,
    kube_aggregator::pkg::apis::apiregistration::v1 as apiregistration,
};
use kube::core::{ApiResource, GroupVersionKind};
use serde::{Deserialize, Serialize};

/// One row of the table of kinds: a name, a group, a version and a plural.
struct Row(&'static str, &'static str, &'static str, &'static str);

const fn built_in<R: Resource>() -> Row {
    Row(R::KIND, R::GROUP, R::VERSION, R::URL_PATH_SEGMENT)
}

fn api(Row(kind, group, version, plural): Row) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

macro_rules! kinds {
    ($($variant:ident = $row:expr,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum Kind {
            $($variant,)*
            /// Any other kind outside Kubernetes' own groups, as `Kind.group`.
            Custom(Arc<str>),
        }

        impl Kind {
            pub const KNOWN: &[Kind] = &[$(Kind::$variant,)*];

            /// `None` for a custom kind, whose CRD says where it is served.
            pub fn api(&self) -> Option<&'static ApiResource> {
                match self {
                    $(Kind::$variant => {
                        static API: LazyLock<ApiResource> = LazyLock::new(|| api($row));
                        Some(&*API)
                    })*
                    Kind::Custom(_) => None,
                }
            }

            pub fn name_and_group(&self) -> (&str, &str) {
                match self {
                    $(Kind::$variant => const { ($row.0, $row.1) },)*
                    Kind::Custom(full) => full.split_once('.').unwrap_or((full, "")),
                }
            }
        }
    };
}

kinds! {
    Node = built_in::<core::Node>(),
    Namespace = built_in::<core::Namespace>(),
    Pod = built_in::<core::Pod>(),
    Event = built_in::<core::Event>(),
    Service = built_in::<core::Service>(),
    Endpoints = built_in::<core::Endpoints>(),
    ConfigMap = built_in::<core::ConfigMap>(),
    Secret = built_in::<core::Secret>(),
    EndpointSlice = built_in::<discovery::EndpointSlice>(),
    Lease = built_in::<coordination::Lease>(),
    Deployment = built_in::<apps::Deployment>(),
    DaemonSet = built_in::<apps::DaemonSet>(),
    StatefulSet = built_in::<apps::StatefulSet>(),
    ReplicaSet = built_in::<apps::ReplicaSet>(),
    ResourceQuota = built_in::<core::ResourceQuota>(),
    VolumeClaim = built_in::<core::PersistentVolumeClaim>(),
    NetworkPolicy = built_in::<networking::NetworkPolicy>(),
    FlowSchema = built_in::<flowcontrol::FlowSchema>(),
    AdmissionPolicy = built_in::<admission::ValidatingAdmissionPolicy>(),
    DeploymentMetadata = Row("DeploymentMetadata", "apps", "v1", "deployments"),
    DaemonSetMetadata = Row("DaemonSetMetadata", "apps", "v1", "daemonsets"),
    Csr = built_in::<certificates::CertificateSigningRequest>(),
    DisruptionBudget = built_in::<policy::PodDisruptionBudget>(),
    ValidatingWebhooks = built_in::<admission::ValidatingWebhookConfiguration>(),
    MutatingWebhooks = built_in::<admission::MutatingWebhookConfiguration>(),
    ApiService = built_in::<apiregistration::APIService>(),
    Crd = built_in::<apiextensions::CustomResourceDefinition>(),
    ClusterRole = built_in::<rbac::ClusterRole>(),
    ClusterRoleBinding = built_in::<rbac::ClusterRoleBinding>(),
    Role = built_in::<rbac::Role>(),
    RoleBinding = built_in::<rbac::RoleBinding>(),
    NodeMetrics = Row("NodeMetrics", "metrics.k8s.io", "v1beta1", "nodes"),
    ClusterOperator = Row("ClusterOperator", "config.openshift.io", "v1", "clusteroperators"),
    ClusterVersion = Row("ClusterVersion", "config.openshift.io", "v1", "clusterversions"),
    Infrastructure = Row("Infrastructure", "config.openshift.io", "v1", "infrastructures"),
    ApiServerConfig = Row("APIServer", "config.openshift.io", "v1", "apiservers"),
    AuthenticationConfig = Row("Authentication", "config.openshift.io", "v1", "authentications"),
    ProxyConfig = Row("Proxy", "config.openshift.io", "v1", "proxies"),
    NetworkConfig = Row("Network", "config.openshift.io", "v1", "networks"),
    IngressConfig = Row("Ingress", "config.openshift.io", "v1", "ingresses"),
    OAuthConfig = Row("OAuth", "config.openshift.io", "v1", "oauths"),
    SchedulerConfig = Row("Scheduler", "config.openshift.io", "v1", "schedulers"),
    ImageConfig = Row("Image", "config.openshift.io", "v1", "images"),
    DigestMirrors = Row("ImageDigestMirrorSet", "config.openshift.io", "v1", "imagedigestmirrorsets"),
    SourceMirrors = Row("ImageContentSourcePolicy", "operator.openshift.io", "v1alpha1", "imagecontentsourcepolicies"),
    KubeApiServer = Row("KubeAPIServer", "operator.openshift.io", "v1", "kubeapiservers"),
    Etcd = Row("Etcd", "operator.openshift.io", "v1", "etcds"),
    KubeControllerManager = Row("KubeControllerManager", "operator.openshift.io", "v1", "kubecontrollermanagers"),
    KubeScheduler = Row("KubeScheduler", "operator.openshift.io", "v1", "kubeschedulers"),
    MachineConfigPool = Row("MachineConfigPool", "machineconfiguration.openshift.io", "v1", "machineconfigpools"),
    MachineConfig = Row("MachineConfig", "machineconfiguration.openshift.io", "v1", "machineconfigs"),
    ConnectivityCheck = Row(
        "PodNetworkConnectivityCheck", "controlplane.operator.openshift.io", "v1alpha1", "podnetworkconnectivitychecks"
    ),
    ApiRequestCount = Row("APIRequestCount", "apiserver.openshift.io", "v1", "apirequestcounts"),
}

/// Kubernetes' own groups that have a dot. Others under `k8s.io`, such as the Gateway API's, are CRDs.
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "meta.k8s.io",
    "metrics.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "storagemigration.k8s.io",
];

impl Kind {
    /// Cluster-wide settings that an administrator edits.
    pub const CONFIGURATION: &[Kind] = &[
        Kind::ApiServerConfig,
        Kind::AuthenticationConfig,
        Kind::ProxyConfig,
        Kind::NetworkConfig,
        Kind::IngressConfig,
        Kind::OAuthConfig,
        Kind::SchedulerConfig,
        Kind::ImageConfig,
        Kind::DigestMirrors,
        Kind::SourceMirrors,
    ];

    pub fn new(name: &str, group: &str) -> Kind {
        let is_it = |kind: &&Kind| kind.name_and_group() == (name, group);
        let known = Kind::KNOWN.iter().find(is_it).cloned();
        known.unwrap_or_else(|| Kind::Custom(format!("{name}.{group}").into()))
    }

    /// From an object's `apiVersion` and `kind`. The events of both APIs are one kind.
    pub fn of(api_version: &str, name: &str) -> Kind {
        match api_version.split_once('/') {
            None | Some(("events.k8s.io", _)) => Kind::new(name, ""),
            Some((group, _)) => Kind::new(name, group),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Kind::DeploymentMetadata => "Deployment",
            Kind::DaemonSetMetadata => "DaemonSet",
            _ => self.name_and_group().0,
        }
    }

    pub fn group(&self) -> &str {
        self.name_and_group().1
    }

    pub fn is_custom(&self) -> bool {
        matches!(self, Kind::Custom(_))
    }

    /// Whether it is one of Kubernetes' own kinds that no rule reads.
    pub fn is_unread(&self) -> bool {
        self.is_custom() && Kind::is_built_in_group(self.group())
    }

    pub fn is_built_in_group(group: &str) -> bool {
        !group.contains('.') || BUILT_IN_GROUPS.contains(&group)
    }

    /// Kinds of which only the metadata is ever asked for or kept.
    pub fn is_metadata_only(&self) -> bool {
        matches!(
            self,
            Kind::Secret | Kind::MachineConfig | Kind::DeploymentMetadata | Kind::DaemonSetMetadata
        )
    }

    /// Whether every supported release of Kubernetes serves it.
    pub fn is_on_every_cluster(&self) -> bool {
        let optional = [Kind::FlowSchema, Kind::AdmissionPolicy, Kind::NodeMetrics];
        Kind::is_built_in_group(self.group()) && !optional.contains(self)
    }

    /// Whether API servers keep it in their watch cache. If not, every list is a read of etcd.
    pub fn is_cached(&self) -> bool {
        *self != Kind::Event
    }

    /// The kind as `kubectl get` takes it, with the group wherever the bare name could mean something else.
    pub fn for_kubectl(&self) -> String {
        let name = self.name().to_lowercase();
        if self.is_custom() || Kind::CONFIGURATION.contains(self) {
            format!("{name}.{}", self.group())
        } else {
            name
        }
    }
}

impl From<String> for Kind {
    fn from(full: String) -> Kind {
        let (name, group) = full.split_once('.').unwrap_or((&full, ""));
        Kind::new(name, group)
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> String {
        match kind.name_and_group() {
            (name, "") => name.to_owned(),
            (name, group) => format!("{name}.{group}"),
        }
    }
}
