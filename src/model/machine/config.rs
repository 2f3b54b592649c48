//! A machine's manifests, settings, certificates and kubeconfigs.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use super::{Program, is_within};
use crate::model::{certificate::Certificate, secrets};

/// A file in the kubelet's folder of static pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub path: String,
    /// By its containers, or by its name if it does not parse.
    pub program: Option<Program>,
    pub pod: Result<StaticPod, SyntaxError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyntaxError {
    pub line: Option<u32>,
    pub message: String,
    /// Whether the file is valid once every flag is indented as kubeadm does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_indentation: bool,
}

/// A static pod, and its main container.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StaticPod {
    pub name: String,
    pub namespace: String,
    pub image: String,
    pub mounts: Vec<Mount>,
    pub probes: Vec<HttpProbe>,
    pub memory_limit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    /// Within the container.
    pub path: String,
    pub host_path: Option<String>,
}

/// A liveness or startup probe: one whose failure kills the container.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HttpProbe {
    /// `livenessProbe` or `startupProbe`.
    pub field: String,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub line: Option<u32>,
}

impl StaticPod {
    /// The innermost mount that a path of the container lies in.
    pub fn mount_of(&self, path: &str) -> Option<&Mount> {
        let holding = self
            .mounts
            .iter()
            .filter(|mount| is_within(path, &mount.path));
        holding.max_by_key(|mount| mount.path.len())
    }

    /// Where a path of the container is on the machine.
    pub fn host_path(&self, path: &str) -> Option<String> {
        let mount = self.mount_of(path)?;
        let rest = path.strip_prefix(mount.path.trim_end_matches('/'))?;
        Some(mount.host_path.as_ref()?.trim_end_matches('/').to_owned() + rest)
    }
}

/// A flag, or a key of a configuration file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub program: Program,
    pub file: String,
    /// 0 if it is not known.
    pub line: u32,
    /// A flag's has its dashes.
    pub name: String,
    /// Without its quotes. A bare flag's is `true`.
    pub value: String,
}

impl Setting {
    /// `/etc/kubernetes/manifests/etcd.yaml:23`
    pub fn place(&self) -> String {
        match self.line {
            0 => self.file.clone(),
            line => format!("{}:{line}", self.file),
        }
    }

    pub fn is_flag(&self) -> bool {
        self.name.starts_with('-')
    }
}

/// Reads stored settings. An earlier release kept more of their values.
pub(super) fn without_secrets<'de, D: Deserializer<'de>>(
    stored: D,
) -> Result<Vec<Setting>, D::Error> {
    let mut settings = Vec::<Setting>::deserialize(stored)?;
    for setting in &mut settings {
        setting.value = secrets::setting(&setting.name, &setting.value);
    }
    Ok(settings)
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.is_flag() { "=" } else { ": " };
        write!(f, "{}{separator}{}", self.name, self.value)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileCertificate {
    pub certificate: Certificate,
    /// The subject key identifier, in hexadecimal.
    pub key_id: Option<String>,
    pub authority_key_id: Option<String>,
}

impl FileCertificate {
    /// Whether it names `authority` as its issuer. Every kubeadm CA has the same name, so the key decides.
    pub fn is_issued_by(&self, authority: &Self) -> bool {
        let is_same_key = match (&self.authority_key_id, &authority.key_id) {
            (Some(wanted), Some(key)) => wanted == key,
            _ => true,
        };
        is_same_key && self.certificate.issuer == authority.certificate.subject
    }

    pub fn is_self_signed(&self) -> bool {
        self.is_issued_by(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kubeconfig {
    pub path: String,
    pub server: Option<String>,
    /// The authorities that it trusts, where it embeds them.
    pub authorities: Vec<FileCertificate>,
    /// The client certificate's file, where it is not embedded.
    pub client_file: Option<String>,
}
