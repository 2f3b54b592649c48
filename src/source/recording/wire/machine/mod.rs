//! What a control-plane machine's own files say.

mod config;
mod log;
mod system;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::{
    config::{FileCertificate, Kubeconfig, Manifest, Setting},
    log::Log,
    system::System,
};
use super::convert;
use crate::model::{
    Time,
    machine::{self, Destination},
};

#[derive(Serialize, Deserialize)]
pub struct Machine {
    name: String,
    origin: Origin,
    layout: Layout,
    taken: Option<Time>,
    received: Option<Time>,
    system: System,
    manifests: Vec<Manifest>,
    settings: Vec<Setting>,
    certificates: BTreeMap<String, Vec<FileCertificate>>,
    kubeconfigs: Vec<Kubeconfig>,
    logs: Vec<Log>,
    files: BTreeMap<String, FileInfo>,
    absent: BTreeSet<String>,
    gaps: Vec<String>,
    #[serde(default)]
    is_partial: bool,
}

impl From<machine::Machine> for Machine {
    fn from(machine: machine::Machine) -> Self {
        Self {
            name: machine.name,
            origin: machine.origin.into(),
            layout: machine.layout.into(),
            taken: machine.taken,
            received: machine.received,
            system: machine.system.into(),
            manifests: convert(machine.manifests),
            settings: convert(machine.settings),
            certificates: machine
                .certificates
                .into_iter()
                .map(|(key, value)| (key, convert(value)))
                .collect(),
            kubeconfigs: convert(machine.kubeconfigs),
            logs: convert(machine.logs),
            files: machine
                .files
                .into_iter()
                .map(|(key, value)| (key, value.into()))
                .collect(),
            absent: machine.absent,
            gaps: machine.gaps,
            is_partial: machine.is_partial,
        }
    }
}

impl From<Machine> for machine::Machine {
    fn from(stored: Machine) -> Self {
        Self {
            name: stored.name,
            origin: stored.origin.into(),
            layout: stored.layout.into(),
            taken: stored.taken,
            received: stored.received,
            system: stored.system.into(),
            manifests: convert(stored.manifests),
            settings: convert(stored.settings),
            certificates: stored
                .certificates
                .into_iter()
                .map(|(key, value)| (key, convert(value)))
                .collect(),
            kubeconfigs: convert(stored.kubeconfigs),
            logs: convert(stored.logs),
            files: stored
                .files
                .into_iter()
                .map(|(key, value)| (key, value.into()))
                .collect(),
            absent: stored.absent,
            gaps: stored.gaps,
            is_partial: stored.is_partial,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FileInfo {
    size: u64,
    modified: Option<Time>,
}

impl From<machine::FileInfo> for FileInfo {
    fn from(info: machine::FileInfo) -> Self {
        Self {
            size: info.size,
            modified: info.modified,
        }
    }
}

impl From<FileInfo> for machine::FileInfo {
    fn from(stored: FileInfo) -> Self {
        Self {
            size: stored.size,
            modified: stored.modified,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Origin {
    Copy,
    ThisMachine,
    Ssh(Destination),
}

impl From<machine::Origin> for Origin {
    fn from(origin: machine::Origin) -> Self {
        match origin {
            machine::Origin::Copy => Self::Copy,
            machine::Origin::ThisMachine => Self::ThisMachine,
            machine::Origin::Ssh(name) => Self::Ssh(name),
        }
    }
}

impl From<Origin> for machine::Origin {
    fn from(stored: Origin) -> Self {
        match stored {
            Origin::Copy => Self::Copy,
            Origin::ThisMachine => Self::ThisMachine,
            Origin::Ssh(name) => Self::Ssh(name),
        }
    }
}

stored_enum!(Program for machine::Program {
    Kernel = "kernel",
    Supervisor = "supervisor",
    Runtime = "runtime",
    Kubelet = "kubelet",
    Etcd = "etcd",
    ApiServer = "api-server",
    ControllerManager = "controller-manager",
    Scheduler = "scheduler",
    Balancer = "balancer",
});

stored_enum!(Layout for machine::Layout {
    Kubeadm = "kubeadm",
    OpenShift = "openshift",
    K3s = "k3s",
    Rke2 = "rke2",
    K0s = "k0s",
});
