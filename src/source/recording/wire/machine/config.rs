//! A machine's manifests, settings, certificates and kubeconfigs.

use serde::{Deserialize, Serialize};

use super::{super::probe::Certificate, Program, convert};
use crate::model::machine;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    path: String,
    program: Option<Program>,
    pod: Result<StaticPod, SyntaxError>,
}

impl From<machine::Manifest> for Manifest {
    fn from(manifest: machine::Manifest) -> Self {
        Self {
            path: manifest.path,
            program: manifest.program.map(Into::into),
            pod: manifest.pod.map(Into::into).map_err(Into::into),
        }
    }
}

impl From<Manifest> for machine::Manifest {
    fn from(stored: Manifest) -> Self {
        Self {
            path: stored.path,
            program: stored.program.map(Into::into),
            pod: stored.pod.map(Into::into).map_err(Into::into),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct SyntaxError {
    line: Option<u32>,
    message: String,
}

impl From<machine::SyntaxError> for SyntaxError {
    fn from(error: machine::SyntaxError) -> Self {
        Self {
            line: error.line,
            message: error.message,
        }
    }
}

impl From<SyntaxError> for machine::SyntaxError {
    fn from(stored: SyntaxError) -> Self {
        Self {
            line: stored.line,
            message: stored.message,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StaticPod {
    name: String,
    namespace: String,
    image: String,
    mounts: Vec<Mount>,
    probes: Vec<HttpProbe>,
    memory_limit: Option<String>,
}

impl From<machine::StaticPod> for StaticPod {
    fn from(pod: machine::StaticPod) -> Self {
        Self {
            name: pod.name,
            namespace: pod.namespace,
            image: pod.image,
            mounts: convert(pod.mounts),
            probes: convert(pod.probes),
            memory_limit: pod.memory_limit,
        }
    }
}

impl From<StaticPod> for machine::StaticPod {
    fn from(stored: StaticPod) -> Self {
        Self {
            name: stored.name,
            namespace: stored.namespace,
            image: stored.image,
            mounts: convert(stored.mounts),
            probes: convert(stored.probes),
            memory_limit: stored.memory_limit,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mount {
    path: String,
    host_path: Option<String>,
}

impl From<machine::Mount> for Mount {
    fn from(mount: machine::Mount) -> Self {
        Self {
            path: mount.path,
            host_path: mount.host_path,
        }
    }
}

impl From<Mount> for machine::Mount {
    fn from(stored: Mount) -> Self {
        Self {
            path: stored.path,
            host_path: stored.host_path,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct HttpProbe {
    field: String,
    host: Option<String>,
    port: Option<u16>,
    line: Option<u32>,
}

impl From<machine::HttpProbe> for HttpProbe {
    fn from(probe: machine::HttpProbe) -> Self {
        Self {
            field: probe.field,
            host: probe.host,
            port: probe.port,
            line: probe.line,
        }
    }
}

impl From<HttpProbe> for machine::HttpProbe {
    fn from(stored: HttpProbe) -> Self {
        Self {
            field: stored.field,
            host: stored.host,
            port: stored.port,
            line: stored.line,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Setting {
    program: Program,
    file: String,
    line: u32,
    name: String,
    value: String,
}

impl From<machine::Setting> for Setting {
    fn from(setting: machine::Setting) -> Self {
        Self {
            program: setting.program.into(),
            file: setting.file,
            line: setting.line,
            name: setting.name,
            value: setting.value,
        }
    }
}

impl From<Setting> for machine::Setting {
    fn from(stored: Setting) -> Self {
        Self {
            program: stored.program.into(),
            file: stored.file,
            line: stored.line,
            // An earlier release kept more.
            value: crate::model::secrets::setting(&stored.name, &stored.value),
            name: stored.name,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FileCertificate {
    certificate: Certificate,
    key_id: Option<String>,
    authority_key_id: Option<String>,
}

impl From<machine::FileCertificate> for FileCertificate {
    fn from(certificate: machine::FileCertificate) -> Self {
        Self {
            certificate: certificate.certificate.into(),
            key_id: certificate.key_id,
            authority_key_id: certificate.authority_key_id,
        }
    }
}

impl From<FileCertificate> for machine::FileCertificate {
    fn from(stored: FileCertificate) -> Self {
        Self {
            certificate: stored.certificate.into(),
            key_id: stored.key_id,
            authority_key_id: stored.authority_key_id,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Kubeconfig {
    path: String,
    server: Option<String>,
    authorities: Vec<FileCertificate>,
    client_file: Option<String>,
}

impl From<machine::Kubeconfig> for Kubeconfig {
    fn from(kubeconfig: machine::Kubeconfig) -> Self {
        Self {
            path: kubeconfig.path,
            server: kubeconfig.server,
            authorities: convert(kubeconfig.authorities),
            client_file: kubeconfig.client_file,
        }
    }
}

impl From<Kubeconfig> for machine::Kubeconfig {
    fn from(stored: Kubeconfig) -> Self {
        Self {
            path: stored.path,
            server: stored.server,
            authorities: convert(stored.authorities),
            client_file: stored.client_file,
        }
    }
}
