//! Finds the cluster and the user to connect as, where kubectl finds them.

use std::{env, path::PathBuf};

use kube::config::{AuthInfo, Cluster, Kubeconfig};

use super::kubeconfig_file;
use crate::model::text;

/// A context, with the cluster and the user that it names.
pub struct KubeContext {
    pub name: String,
    pub cluster: Cluster,
    pub user: AuthInfo,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("no kubeconfig at {0}; log in, pass --kubeconfig, or try `kubevitals demo`")]
    Missing(String),
    #[error("cannot read the kubeconfig {path}: {cause}")]
    Unreadable { path: String, cause: String },
    #[error("the kubeconfig has no contexts; log in first")]
    Empty,
    #[error("the kubeconfig has no context {wanted:?}; pass --context with one of: {known}")]
    UnknownContext { wanted: String, known: String },
    #[error("the kubeconfig has no current context; pass --context with one of: {known}")]
    NoContext { known: String },
    #[error("the kubeconfig's context {context:?} cannot be used: {cause}")]
    Invalid { context: String, cause: String },
    #[error("cannot get credentials: {0}")]
    Credentials(String),
}

/// The files that make up the kubeconfig.
pub struct ConfigFiles {
    pub paths: Vec<PathBuf>,
    /// Whether `--kubeconfig` named the file, which must then exist.
    is_explicit: bool,
}

impl ConfigFiles {
    pub fn find(explicit: Option<PathBuf>) -> Self {
        if let Some(path) = explicit {
            return Self {
                paths: vec![path],
                is_explicit: true,
            };
        }
        let listed = env::var_os("KUBECONFIG").unwrap_or_default();
        let mut paths: Vec<PathBuf> = env::split_paths(&listed)
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        if paths.is_empty()
            && let Some(home) = env::home_dir()
        {
            paths.push(home.join(".kube").join("config"));
        }
        Self {
            paths,
            is_explicit: false,
        }
    }

    /// The context named `wanted`, or else the current one, or else the service account of the pod that we run in.
    pub fn context(&self, wanted: Option<&str>) -> Result<KubeContext, AccessError> {
        let kubeconfig = self.merge()?;
        let current = kubeconfig
            .as_ref()
            .and_then(|kubeconfig| kubeconfig.current_context.as_deref());
        let name = wanted.or(current);
        let is_misnamed = self.is_explicit && kubeconfig.is_none();
        if name.is_none()
            && !is_misnamed
            && let Some(context) = KubeContext::in_cluster()
        {
            return Ok(context);
        }
        match &kubeconfig {
            Some(kubeconfig) => KubeContext::named(kubeconfig, name),
            None => {
                let paths = self.paths.iter().map(|path| path.display().to_string());
                Err(AccessError::Missing(text::some_of(paths, 4)))
            }
        }
    }

    /// The first file to set a thing wins, and a missing file is passed over. `None` if all are missing.
    fn merge(&self) -> Result<Option<Kubeconfig>, AccessError> {
        let mut merged: Option<Kubeconfig> = None;
        for path in self.paths.iter().filter(|path| path.exists()) {
            let unreadable = |cause| AccessError::Unreadable {
                path: path.display().to_string(),
                cause,
            };
            for next in kubeconfig_file::read(path).map_err(unreadable)? {
                let both = merged.unwrap_or_default().merge(next);
                merged = Some(both.map_err(|error| unreadable(error.to_string()))?);
            }
            merged.get_or_insert_default();
        }
        Ok(merged)
    }
}

impl KubeContext {
    fn named(kubeconfig: &Kubeconfig, name: Option<&str>) -> Result<Self, AccessError> {
        if kubeconfig.contexts.is_empty() {
            return Err(AccessError::Empty);
        }
        let known = text::some_of(kubeconfig.contexts.iter().map(|entry| &entry.name), 12);
        let Some(name) = name else {
            return Err(AccessError::NoContext { known });
        };
        let Some(entry) = kubeconfig.contexts.iter().find(|entry| entry.name == name) else {
            return Err(AccessError::UnknownContext {
                wanted: name.to_owned(),
                known,
            });
        };
        let Some(names) = &entry.context else {
            return Err(AccessError::Invalid {
                context: name.to_owned(),
                cause: "it names no cluster".to_owned(),
            });
        };
        let cluster = kubeconfig
            .clusters
            .iter()
            .find(|entry| entry.name == names.cluster);
        let Some(cluster) = cluster.and_then(|entry| entry.cluster.clone()) else {
            let cause = format!("its cluster {:?} is not defined", names.cluster);
            return Err(AccessError::Invalid {
                context: name.to_owned(),
                cause,
            });
        };
        // A user that is not defined is anonymous.
        let user = kubeconfig
            .auth_infos
            .iter()
            .find(|entry| Some(&entry.name) == names.user.as_ref());
        let user = user
            .and_then(|entry| entry.auth_info.clone())
            .unwrap_or_default();
        Ok(Self {
            name: name.to_owned(),
            cluster,
            user,
        })
    }

    fn in_cluster() -> Option<Self> {
        let config = kube::Config::incluster().ok()?;
        let cluster = Cluster {
            server: Some(config.cluster_url.to_string()),
            certificate_authority: config.root_cert_file.map(|path| path.display().to_string()),
            ..Cluster::default()
        };
        Some(Self {
            name: "in-cluster".to_owned(),
            cluster,
            user: config.auth_info,
        })
    }

    /// The files that it names, which may be rotated while we run.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = [
            &self.cluster.certificate_authority,
            &self.user.client_certificate,
            &self.user.client_key,
            &self.user.token_file,
        ];
        paths.into_iter().flatten().map(PathBuf::from)
    }
}
