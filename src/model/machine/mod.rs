//! What a control-plane machine's own files say, at one moment.
//!
//! It holds no key and no credential. Paths are the machine's own, and start with `/`.

mod config;
mod destination;
mod program;
mod system;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::{
    config::{
        FileCertificate, HttpProbe, Kubeconfig, Manifest, Mount, Setting, StaticPod, SyntaxError,
    },
    destination::Destination,
    program::{Layout, Program},
    system::{Filesystem, FstabEntry, Listener, Readyz, RuntimeContainer, System, Unit},
};
use super::{Time, log::Digest};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// Its host name.
    pub name: String,
    pub origin: MachineOrigin,
    pub layout: Layout,
    /// When the evidence was taken, on the machine's own clock.
    pub taken: Option<Time>,
    /// The same moment on our clock, unless the evidence is a copy.
    pub received: Option<Time>,
    pub system: System,
    pub manifests: Vec<Manifest>,
    #[serde(deserialize_with = "config::without_secrets")]
    pub settings: Vec<Setting>,
    /// The certificates in each file, the leaf first. A kubeconfig's client certificate is under the kubeconfig's path.
    pub certificates: BTreeMap<String, Vec<FileCertificate>>,
    pub kubeconfigs: Vec<Kubeconfig>,
    pub logs: Vec<Log>,
    /// The files of the configuration, and those that it names.
    pub files: BTreeMap<String, FileInfo>,
    /// Paths that were looked for, and do not exist.
    pub absent: BTreeSet<String>,
    /// What could not be collected, and why.
    pub gaps: Vec<String>,
    /// Whether files are known to be lost, so that nothing follows from what is not there.
    #[serde(default)]
    pub is_partial: bool,
    /// None of Kubernetes' files is at hand, so nothing says what it should run, or how to reach it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_only_logs: bool,
}

/// How the evidence reached us, which decides how a suggested command reaches the machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MachineOrigin {
    /// An sos report, or the script's tar.
    #[default]
    Copy,
    ThisMachine,
    Ssh(Destination),
}

impl MachineOrigin {
    /// Where the script ran.
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Copy => None,
            Self::ThisMachine => Some("localhost"),
            Self::Ssh(destination) => Some(destination.as_str()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    pub modified: Option<Time>,
}

/// One program's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub program: Program,
    pub origin: LogOrigin,
    #[serde(flatten)]
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogOrigin {
    /// The journal of this unit.
    Journal(String),
    Kernel,
    /// The newest file.
    File(String),
}

impl Machine {
    /// The name of one whose log does not give any.
    pub const UNNAMED: &str = "its machine";

    /// `None` if nobody looked: a copy leaves many files out.
    pub fn has_file(&self, path: &str) -> Option<bool> {
        let is_there = self.files.contains_key(path);
        (is_there || self.absent.contains(path)).then_some(is_there)
    }

    pub fn log(&self, program: Program) -> Option<&Log> {
        self.logs.iter().find(|log| log.program == program)
    }

    pub fn settings_of(&self, program: Program) -> impl Iterator<Item = &Setting> {
        let settings = self.settings.iter();
        settings.filter(move |setting| setting.program == program)
    }

    /// The last setting of that name, which is the one that counts.
    pub fn setting(&self, program: Program, name: &str) -> Option<&Setting> {
        let settings = self.settings_of(program);
        settings.filter(|setting| setting.name == name).last()
    }

    /// The manifests that define a program's pod. More than one is a fault.
    pub fn pods_of(&self, program: Program) -> impl Iterator<Item = (&Manifest, &StaticPod)> {
        let manifests = self.manifests.iter();
        let of_program = manifests.filter(move |manifest| manifest.program == Some(program));
        of_program.filter_map(|manifest| Some((manifest, manifest.pod.as_ref().ok()?)))
    }

    pub fn kubeconfig(&self, path: &str) -> Option<&Kubeconfig> {
        self.kubeconfigs.iter().find(|file| file.path == path)
    }
}

/// Whether `path` is `folder`, or lies beneath it.
pub fn is_within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
