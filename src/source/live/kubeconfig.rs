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
    #[error("cannot read the kubeconfig {0}: {1}")]
    Unreadable(PathBuf, String),
    #[error("the kubeconfig has no contexts; log in first")]
    Empty,
    #[error("the kubeconfig has no context {wanted:?}; pass --context with one of: {known}")]
    UnknownContext { wanted: String, known: String },
    #[error("the kubeconfig has no current context; pass --context with one of: {known}")]
    NoContext { known: String },
    #[error("the kubeconfig's context {0:?} cannot be used: {1}")]
    Invalid(String, String),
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
        let is_explicit = explicit.is_some();
        let mut paths = Vec::from_iter(explicit);
        if paths.is_empty() {
            let listed = env::var_os("KUBECONFIG").unwrap_or_default();
            paths.extend(env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()));
        }
        if paths.is_empty() {
            paths.extend(env::home_dir().map(|home| home.join(".kube").join("config")));
        }
        Self { paths, is_explicit }
    }

    /// The context named `wanted`, or else the current one, or else the service account of the pod that we run in.
    pub fn context(&self, wanted: Option<&str>) -> Result<KubeContext, AccessError> {
        let kubeconfig = self.merge()?;
        let name = wanted.or_else(|| kubeconfig.as_ref()?.current_context.as_deref());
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
            let unreadable = |cause| AccessError::Unreadable(path.clone(), cause);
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
        let Some(name) = name.map(str::to_owned) else {
            return Err(AccessError::NoContext { known });
        };
        let Some(entry) = kubeconfig.contexts.iter().find(|entry| entry.name == name) else {
            let wanted = name;
            return Err(AccessError::UnknownContext { wanted, known });
        };
        let Some(names) = &entry.context else {
            return Err(AccessError::Invalid(name, "it names no cluster".to_owned()));
        };
        let mut clusters = kubeconfig.clusters.iter();
        let cluster = clusters.find(|entry| entry.name == names.cluster);
        let Some(cluster) = cluster.and_then(|entry| entry.cluster.clone()) else {
            let cause = format!("its cluster {:?} is not defined", names.cluster);
            return Err(AccessError::Invalid(name, cause));
        };
        let mut users = kubeconfig.auth_infos.iter();
        let user = users.find(|entry| Some(&entry.name) == names.user.as_ref());
        // A user that is not defined is anonymous.
        let user = user.and_then(|entry| entry.auth_info.clone());
        Ok(Self {
            name,
            cluster,
            user: user.unwrap_or_default(),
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
