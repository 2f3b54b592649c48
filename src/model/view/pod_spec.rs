use std::path::Path;

use serde_json::Value;

use crate::model::{Json, machine::is_within};

/// The spec of a pod, or of a workload's template.
#[derive(Clone, Copy, Debug)]
pub struct PodSpec<'a>(pub(super) &'a Value);

impl<'a> PodSpec<'a> {
    fn container(self, name: &str) -> Option<&'a Value> {
        self.0.item_with("containers", "name", name)
    }

    pub fn uses_host_network(self) -> bool {
        self.0.flag("hostNetwork")
    }

    /// Whether it has `system-node-critical` or `system-cluster-critical`.
    pub fn is_system_critical(self) -> bool {
        self.0.text("priorityClassName").starts_with("system-")
    }

    pub fn tolerates_control_plane(self) -> bool {
        let mut keys = self.0.texts_in("tolerations", "key");
        keys.any(|key| key.is_empty() || key.starts_with("node-role.kubernetes.io/"))
    }

    pub fn service_account(self) -> &'a str {
        let stated = self.0.at("serviceAccountName").as_str();
        stated.unwrap_or("default")
    }

    pub fn images(self) -> impl Iterator<Item = &'a str> {
        self.0.texts_in("containers", "image")
    }

    pub fn image_of(self, container: &str) -> Option<&'a str> {
        self.container(container)?.at("image").as_str()
    }

    pub fn ports(self) -> impl Iterator<Item = i64> + use<'a> {
        let ports = self.0.items_in("containers", "ports");
        ports.filter_map(|port| port.int("containerPort"))
    }

    /// The words of every container's command line.
    pub fn arguments(self) -> impl Iterator<Item = &'a str> {
        let containers = self.0.items("containers").iter();
        containers.flat_map(|container| container.texts("command").chain(container.texts("args")))
    }

    /// Each flag with its dashes, and its value. A bare flag's is `true`.
    pub fn flags(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let flags = self.arguments().filter(|word| word.starts_with("--"));
        flags.map(|flag| flag.split_once('=').unwrap_or((flag, "true")))
    }

    /// The value of `--NAME=VALUE`.
    pub fn flag(self, name: &str) -> Option<&'a str> {
        let mut flags = self.arguments().filter_map(|word| word.strip_prefix("--"));
        flags.find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn memory_limit(self, container: &str) -> Option<&'a str> {
        let container = self.container(container)?;
        container.at("resources.limits.memory").as_str()
    }

    pub fn host_paths(self) -> impl Iterator<Item = &'a str> {
        let paths = self.0.texts_in("volumes", "hostPath.path");
        paths.filter(|path| !path.is_empty())
    }

    /// Where a path of one of its containers is on the node.
    pub fn host_path_of(self, path: &str) -> Option<String> {
        let mounts = self.0.items_in("containers", "volumeMounts");
        let mount = mounts
            .filter(|mount| is_within(path, mount.text("mountPath")))
            .max_by_key(|mount| mount.text("mountPath").len())?;
        let volume = self.0.item_with("volumes", "name", mount.text("name"))?;
        let folder = Path::new(volume.at("hostPath.path").as_str()?).join(mount.text("subPath"));
        let rest = Path::new(path).strip_prefix(mount.text("mountPath")).ok()?;
        Some(folder.join(rest).to_str()?.trim_end_matches('/').to_owned())
    }

    /// Each entry as `key=value`.
    pub fn node_selector(self) -> impl Iterator<Item = String> + use<'a> {
        let entries = self.0.entries("nodeSelector");
        entries.map(|(key, value)| format!("{key}={}", value.text("")))
    }
}
