//! What each release of Kubernetes removes or requires: `assets/catalogue/releases.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

/// Only what changes in one minor release. Each list is of words with spaces between them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    /// As `group/version/resource`.
    pub apis: String,
    pub gates: String,
    pub locked_on: String,
    pub locked_off: String,
    /// By program, without their dashes.
    pub flags: BTreeMap<String, String>,
    pub admission_plugins: String,
    /// The minor version that its kubeadm installs.
    pub etcd: String,

    pub least_containerd: Option<String>,
    pub refuses_cgroup_v1: bool,
}

#[derive(Deserialize)]
struct File {
    openshift: BTreeMap<String, String>,
    #[serde(flatten)]
    kubernetes: BTreeMap<String, Changes>,
}

static FILE: LazyLock<File> =
    LazyLock::new(|| super::built_in(include_str!("../../../assets/catalogue/releases.toml")));

pub fn of(minor: u32) -> Option<&'static Changes> {
    FILE.kubernetes.get(&format!("1.{minor}"))
}

/// `1.25 to 1.37`
pub fn reach() -> String {
    let mut known = FILE.kubernetes.keys().map(String::as_str);
    format!(
        "{} to {}",
        known.next().unwrap_or_default(),
        known.next_back().unwrap_or_default()
    )
}

/// The minor version of Kubernetes in a release of OpenShift.
pub fn in_openshift(major: u32, minor: u32) -> Option<u32> {
    FILE.openshift
        .get(&format!("{major}.{minor}"))?
        .strip_prefix("1.")?
        .parse()
        .ok()
}
