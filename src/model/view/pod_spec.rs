use std::path::Path;

use serde_json::Value;

use crate::model::{Json, machine::is_within};

/// The spec of a pod, or of a workload's template.
#[derive(Clone, Copy, Debug)]
pub struct PodSpec<'a>(&'a Value);

impl<'a> PodSpec<'a> {
    pub(super) fn new(spec: &'a Value) -> Self {
        Self(spec)
    }

    fn containers(self) -> &'a [Value] {
        self.0.items("containers")
    }

    /// Null if it has none of that name.
    pub(super) fn container(self, name: &str) -> &'a Value {
        let mut containers = self.containers().iter();
        containers
            .find(|spec| spec.text("name") == name)
            .unwrap_or(&Value::Null)
    }

    pub fn uses_host_network(self) -> bool {
        self.0.flag("hostNetwork")
    }

    /// Whether it has `system-node-critical` or `system-cluster-critical`.
    pub fn is_system_critical(self) -> bool {
        self.0.text("priorityClassName").starts_with("system-")
    }

    pub fn tolerates_control_plane(self) -> bool {
        let mut keys = self
            .0
            .items("tolerations")
            .iter()
            .map(|toleration| toleration.text("key"));
        keys.any(|key| key.is_empty() || key.starts_with("node-role.kubernetes.io/"))
    }

    pub fn service_account(self) -> &'a str {
        self.0
            .at("serviceAccountName")
            .as_str()
            .unwrap_or("default")
    }

    pub fn images(self) -> impl Iterator<Item = &'a str> {
        self.containers()
            .iter()
            .map(|container| container.text("image"))
    }

    pub fn image_of(self, container: &str) -> Option<&'a str> {
        self.container(container).at("image").as_str()
    }

    pub fn ports(self) -> impl Iterator<Item = i64> + use<'a> {
        let ports = self
            .containers()
            .iter()
            .flat_map(|container| container.items("ports"));
        ports.filter_map(|port| port.int("containerPort"))
    }

    /// The words of every container's command line.
    pub fn arguments(self) -> impl Iterator<Item = &'a str> {
        self.containers()
            .iter()
            .flat_map(|container| container.texts("command").chain(container.texts("args")))
    }

    /// Each flag with its dashes, and its value. A bare flag's is `true`.
    pub fn flags(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let flags = self
            .arguments()
            .filter(|argument| argument.starts_with("--"));
        flags.map(|flag| flag.split_once('=').unwrap_or((flag, "true")))
    }

    /// The value of `--NAME=VALUE`.
    pub fn flag(self, name: &str) -> Option<&'a str> {
        self.arguments().find_map(|argument| {
            argument
                .strip_prefix("--")?
                .strip_prefix(name)?
                .strip_prefix('=')
        })
    }

    pub fn memory_limit(self, container: &str) -> Option<&'a str> {
        self.container(container)
            .at("resources.limits.memory")
            .as_str()
    }

    pub fn host_paths(self) -> impl Iterator<Item = &'a str> {
        self.0
            .items("volumes")
            .iter()
            .filter_map(|volume| volume.at("hostPath.path").as_str())
    }

    /// Where a path of one of its containers is on the node.
    pub fn host_path_of(self, path: &str) -> Option<String> {
        let mounts = self
            .containers()
            .iter()
            .flat_map(|container| container.items("volumeMounts"));
        let mount = mounts
            .filter(|mount| is_within(path, mount.text("mountPath")))
            .max_by_key(|mount| mount.text("mountPath").len())?;
        let volume = self
            .0
            .items("volumes")
            .iter()
            .find(|volume| volume.at("name") == mount.at("name"))?;
        let folder = Path::new(volume.at("hostPath.path").as_str()?).join(mount.text("subPath"));
        let rest = Path::new(path).strip_prefix(mount.text("mountPath")).ok()?;
        Some(folder.join(rest).to_str()?.trim_end_matches('/').to_owned())
    }

    /// Each entry as `key=value`.
    pub fn node_selector(self) -> impl Iterator<Item = String> + use<'a> {
        self.0
            .entries("nodeSelector")
            .map(|(key, value)| format!("{key}={}", value.text("")))
    }
}
