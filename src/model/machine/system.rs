//! The state of a machine's operating system. `None` and empty lists mean that it was not collected.

use std::{collections::BTreeMap, net::IpAddr};

use serde::{Deserialize, Serialize};

use super::{Program, is_within};
use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct System {
    pub booted: Option<Time>,
    pub addresses: Vec<IpAddr>,
    /// The names in /etc/hosts.
    pub hosts: BTreeMap<String, IpAddr>,
    pub listeners: Option<Vec<Listener>>,
    /// The control plane's units, and any that failed or has not finished starting. Services are without `.service`.
    pub units: BTreeMap<String, Unit>,
    /// The control plane's containers, newest first.
    pub containers: Option<Vec<RuntimeContainer>>,
    pub filesystems: Vec<Filesystem>,
    pub fstab: Vec<FstabEntry>,
    /// The swap devices and files in use.
    pub swaps: Vec<String>,
    pub kernel_arguments: Vec<String>,
    pub disabled_cgroups: Vec<String>,
    /// What the machine's own API server answered.
    pub readyz: Option<Readyz>,
}

/// A TCP port that is listened on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    /// `None` for every address.
    pub address: Option<IpAddr>,
    pub port: u16,
    pub process: Option<String>,
}

/// In systemd's own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unit {
    /// `active`, `activating`, `inactive`, `failed`
    pub active: Option<String>,
    /// `running`, `auto-restart`, `start`, `dead`
    pub sub: Option<String>,
    /// `enabled`, `disabled`, `masked`
    pub file_state: Option<String>,
}

impl Unit {
    pub fn is_active(&self) -> bool {
        self.active.as_deref() == Some("active")
    }

    /// It has been started, and has not yet said that it is ready.
    pub fn is_starting(&self) -> bool {
        self.active.as_deref() == Some("activating") && !self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        let sub = self.sub.as_deref().unwrap_or_default();
        self.active.as_deref() == Some("failed") || sub.starts_with("auto-restart")
    }

    /// `disabled` or `masked`, if it does not start at boot.
    pub fn why_not_started(&self) -> Option<&str> {
        self.file_state
            .as_deref()
            .filter(|state| matches!(*state, "disabled" | "masked"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuntimeContainer {
    pub program: Program,
    pub is_running: bool,
    pub attempt: u32,
    /// As roughly as `crictl ps` gives it.
    pub created: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filesystem {
    pub mount: String,
    pub device: String,
    pub used_percent: Option<u8>,
    pub free_bytes: Option<u64>,
    pub inodes_used_percent: Option<u8>,
    pub free_inodes: Option<u64>,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FstabEntry {
    pub line: u32,
    pub device: String,
    pub mount: String,
    pub is_swap: bool,
    /// Whether it is mounted at boot.
    pub is_automatic: bool,
    /// `None` if no list of mounts would show it.
    pub is_mounted: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Readyz {
    /// `None` if no answer came.
    pub status: Option<u16>,
    pub failed_checks: Vec<String>,
}

impl System {
    /// The filesystem that a path lies on.
    pub fn filesystem_of(&self, path: &str) -> Option<&Filesystem> {
        let filesystems = self.filesystems.iter();
        let holding = filesystems.filter(|filesystem| is_within(path, &filesystem.mount));
        holding.max_by_key(|filesystem| filesystem.mount.len())
    }

    pub fn listeners_on(&self, port: u16) -> impl Iterator<Item = &Listener> {
        let listeners = self.listeners.iter().flatten();
        listeners.filter(move |listener| listener.port == port)
    }

    /// `None` if the addresses are unknown.
    pub fn has_address(&self, address: IpAddr) -> Option<bool> {
        if address.is_loopback() || address.is_unspecified() {
            return Some(true);
        }
        (!self.addresses.is_empty()).then(|| self.addresses.contains(&address))
    }
}
