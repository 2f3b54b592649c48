//! What a file is, from its path alone, in the layout of each tool that collects captures.

use super::deferred::holds_cluster_configuration;
use crate::{
    model::{Kind, log::LogId},
    source::node::{self, Portion},
};

/// Folders of must-gather that are large, and hold no objects.
const BULK_FOLDERS: &[&str] = &[
    "audit_logs",
    "host_service_logs",
    "network_logs",
    "insights-data",
    "static-pods",
];
/// OpenShift's own aggregated APIs. They are not extensions, and are among the largest files.
const AGGREGATED_GROUPS: &[&str] = &[
    "image",
    "build",
    "template",
    "oauth",
    "user",
    "authorization",
];
/// The folders with which the layout of a collecting tool starts.
const LAYOUT_FOLDERS: &[&str] = &[
    "namespaces",
    "cluster-scoped-resources",
    "cluster-resources",
    "yamls",
    "config",
    "conditional",
    "aggregated",
    "machinesets",
    "customresources",
];

#[derive(Clone, Debug, PartialEq)]
pub enum FileType {
    /// YAML or JSON. Objects that do not name their kind are of this one.
    Objects(Option<Kind>),
    Log(LogId),
    /// One of a control-plane machine's own files.
    Machine(Portion),
    Timestamp,
    Alerts,
    EtcdInfo(String),
    /// Shows that the archive is from Insights, which holds only some pods.
    InsightsMarker,
    /// Its name says nothing, so its first bytes decide.
    Unknown,
    Irrelevant,
}

pub fn role(path: &str) -> FileType {
    if let Some(portion) = node::portion(path) {
        // sos names each file after its command, such as `kubectl_get_-o_json_pods`.
        let is_of_objects = path.contains("-o_json") || path.contains("-o_yaml");
        return if is_of_objects && path.contains("_get_") {
            FileType::Unknown
        } else {
            FileType::Machine(portion)
        };
    }
    let parts = node::parts(match path.rsplit_once('.') {
        Some((name, "gz" | "xz" | "zst" | "bz2")) => name,
        _ => path,
    });
    let Some((file, folders)) = parts.split_last() else {
        return FileType::Unknown;
    };
    // macOS adds a `._` twin of each file to a tar.
    let is_noise =
        |folder: &&str| matches!(*folder, "__MACOSX" | ".git") || BULK_FOLDERS.contains(folder);
    if file.starts_with("._") || folders.iter().any(is_noise) {
        return FileType::Irrelevant;
    }
    if let Some(log) = log(folders, file) {
        return FileType::Log(log);
    }
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    match (folders, *file) {
        (_, "timestamp") => FileType::Timestamp,
        ([.., "monitoring" | "config"], "alerts.json")
        | ([.., "monitoring", "prometheus"], "rules.json") => FileType::Alerts,
        ([.., "insights-operator"], "gathers.json") => FileType::InsightsMarker,
        // Insights saves each value of a ConfigMap as a file, which need not be what its name says.
        ([.., "config", "configmaps", _, _], _) => FileType::Unknown,
        ([.., "monitoring", "prometheus" | "alertmanager"], _)
        | ([.., "monitoring", "prometheus" | "alertmanager", _], _) => FileType::Irrelevant,
        ([.., "etcd_info"], _) if extension == "json" => FileType::EtcdInfo(stem.to_owned()),
        _ if matches!(&*extension.to_ascii_lowercase(), "yaml" | "yml" | "json") => {
            objects(folders, stem)
        }
        _ => FileType::Unknown,
    }
}

/// The folder that a collecting tool wrote `path` into, or `None` for a file that someone saved by hand.
pub fn capture_root(path: &str) -> Option<&str> {
    let mut start = 0;
    for part in path.split('/') {
        if LAYOUT_FOLDERS.contains(&part) {
            return Some(path[..start].trim_end_matches('/'));
        }
        start += part.len() + 1;
    }
    None
}

fn log(folders: &[&str], file: &str) -> Option<LogId> {
    let is_rotated = file.ends_with(".log.1");
    let name = file.strip_suffix(if is_rotated { ".log.1" } else { ".log" })?;
    let (namespace, pod, container, previous) = match *folders {
        // Insights, when an alert makes it gather a log.
        [
            ..,
            "namespaces",
            namespace,
            "pods",
            pod,
            "containers",
            container,
            run,
        ] => (namespace, pod, container, run == "logs-previous"),
        // must-gather, `oc adm inspect`, and Insights' filtered logs.
        [
            ..,
            "namespaces",
            namespace,
            "pods",
            pod,
            container,
            _,
            "logs",
        ]
        | [.., "namespaces", namespace, "pods", pod, container] => {
            match name.trim_end_matches(".insecure") {
                "current" => (namespace, pod, container, false),
                "previous" => (namespace, pod, container, true),
                _ => return None,
            }
        }
        // Insights, for the pods of a failing operator.
        [.., "config", "pod", namespace, "logs", pod] => {
            let (container, run) = name.rsplit_once('_')?;
            (namespace, pod, container, run == "previous")
        }
        // troubleshoot.sh.
        [.., "cluster-resources", "pods", "logs", namespace, pod] => {
            if name.ends_with("-logs-errors") {
                return None;
            }
            let container = name.trim_end_matches("-previous");
            (namespace, pod, container, container != name)
        }
        // Rancher's support-bundle-kit.
        [.., "logs", namespace, pod] => (namespace, pod, name, is_rotated),
        _ => return None,
    };
    Some(LogId {
        namespace: namespace.into(),
        pod: pod.into(),
        container: container.into(),
        previous,
    })
}

fn objects(folders: &[&str], stem: &str) -> FileType {
    FileType::Objects(match *folders {
        // troubleshoot.sh lists what it failed to collect in these.
        [.., "cluster-resources"] if stem.ends_with("-errors") => return FileType::Irrelevant,
        [.., "cluster-resources"] => bundle_kind(stem),
        [.., "cluster-resources", plural] => bundle_kind(plural),
        [.., "yamls", "cluster", _] | [.., "yamls", "namespaced", _, _] => bundle_kind(stem),
        // talosctl support.
        [.., "kubernetesResources" | "cluster"] if stem == "nodes" => Some(Kind::Node),
        [.., "kubernetesResources" | "cluster"] if stem == "systemPods" => Some(Kind::Pod),
        [.., "namespaces", _, "pods", _] => Some(Kind::Pod),
        [.., "cluster-scoped-resources", group] => return must_gather("", group, stem),
        [.., "cluster-scoped-resources", group, plural] => return must_gather("", group, plural),
        [.., "namespaces", namespace, group] => return must_gather(namespace, group, stem),
        [.., "namespaces", namespace, group, plural] => {
            return must_gather(namespace, group, plural);
        }
        _ => insights_kind(folders, stem),
    })
}

fn must_gather(namespace: &str, group: &str, plural: &str) -> FileType {
    let api_group = if group == "core" { "" } else { group };
    let of_openshift = group.strip_suffix(".openshift.io");
    let is_aggregated = of_openshift.is_some_and(|name| AGGREGATED_GROUPS.contains(&name));
    match kinds_called(plural).find(|kind| kind.group() == api_group) {
        Some(Kind::Secret) if !holds_cluster_configuration(namespace) => FileType::Irrelevant,
        None if is_aggregated || matches!(group, "core" | "apps" | "batch" | "autoscaling") => {
            FileType::Irrelevant
        }
        known => FileType::Objects(known),
    }
}

fn kinds_called(plural: &str) -> impl Iterator<Item = Kind> {
    let is_it = move |kind: &&Kind| kind.api().is_some_and(|api| api.plural == plural);
    Kind::KNOWN.iter().filter(is_it).cloned()
}

/// The older support bundles of troubleshoot.sh and Rancher name the kind only in the path.
fn bundle_kind(name: &str) -> Option<Kind> {
    kinds_called(&name.replace('-', "")).find(|kind| Kind::is_built_in_group(kind.group()))
}

fn insights_kind(folders: &[&str], stem: &str) -> Option<Kind> {
    Some(match (folders, stem) {
        ([.., "config"], "version") => Kind::ClusterVersion,
        ([.., "config"], "infrastructure") => Kind::Infrastructure,
        ([.., "config"], "apiserver") => Kind::ApiServerConfig,
        ([.., "config"], "authentication") => Kind::AuthenticationConfig,
        ([.., "config"], "network") => Kind::NetworkConfig,
        ([.., "config"], "proxy") => Kind::ProxyConfig,
        ([.., "config"], "ingress") => Kind::IngressConfig,
        ([.., "config", "clusteroperator"], _) => Kind::ClusterOperator,
        ([.., "config", "node"], _) => Kind::Node,
        ([.., "config", "machineconfigpools"], _) => Kind::MachineConfigPool,
        ([.., "config", "certificatesigningrequests"], _) => Kind::Csr,
        ([.., "config", "mutatingwebhookconfigurations"], _) => Kind::MutatingWebhooks,
        ([.., "config", "validatingwebhookconfigurations"], _) => Kind::ValidatingWebhooks,
        ([.., "config", "pod", _], _) => Kind::Pod,
        ([.., "config", "pdbs", _], _) => Kind::DisruptionBudget,
        ([.., "events"], _) => Kind::Event,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_log_paths_name_the_container_and_its_run() {
        let paths = [
            ("x/namespaces/n/pods/p/c/c/logs/current.log", false),
            ("x/namespaces/n/pods/p/c/c/logs/previous.insecure.log", true),
            ("x/namespaces/n/pods/p/c/c/logs/current.log.gz", false),
            ("namespaces/n/pods/p/c/current.log", false),
            (
                "conditional/namespaces/n/pods/p/containers/c/logs/last-50-lines.log",
                false,
            ),
            (
                "conditional/namespaces/n/pods/p/containers/c/logs-previous/last-50-lines.log",
                true,
            ),
            ("config/pod/n/logs/p/c_previous.log", true),
            ("bundle/cluster-resources/pods/logs/n/p/c.log", false),
            (
                "bundle/cluster-resources/pods/logs/n/p/c-previous.log",
                true,
            ),
            ("supportbundle_1/logs/n/p/c.log", false),
            ("supportbundle_1/logs/n/p/c.log.1", true),
        ];
        for (path, previous) in paths {
            let expected = LogId {
                namespace: "n".into(),
                pod: "p".into(),
                container: "c".into(),
                previous,
            };
            assert_eq!(role(path), FileType::Log(expected), "{path}");
        }
    }

    #[test]
    fn a_collectors_own_errors_and_rotated_logs_are_not_a_containers_log() {
        for path in [
            "cluster-resources/pods/logs/n/p/c-logs-errors.log",
            "namespaces/n/pods/p/c/c/logs/rotated/0.log",
        ] {
            assert_eq!(role(path), FileType::Unknown, "{path}");
        }
    }
}
