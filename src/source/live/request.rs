//! Every request that can be made, and the guard that each must pass before it is sent.

use std::sync::LazyLock;

use http::{
    Request,
    header::{ACCEPT, ACCEPT_ENCODING},
};
use kube::core::ApiResource;
use regex::Regex;

use crate::model::{Filter, Scope, log::LogId, text};

/// Without a fallback: with `,application/json` appended, a server that lacks the form would send whole Secrets.
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const METADATA_WATCH: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";

pub const THANOS_ROUTE: &str =
    "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/thanos-querier";
pub const INGRESS_CA: &str =
    "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert";
pub const QUEUE_DUMP: &str = "/debug/api_priority_and_fairness/dump_requests";

/// A read. There is no way to give it a method or a body.
#[derive(Clone, Debug)]
pub struct Read {
    path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
    takes_gzip: bool,
}

/// Where a scope's objects are served.
#[derive(Clone, Debug, PartialEq)]
pub struct Collection {
    pub scope: Scope,
    pub api: ApiResource,
    pub metadata_only: bool,
}

impl Collection {
    /// The resource as RBAC and kubectl name it, such as `leases.coordination.k8s.io`.
    pub fn resource(&self) -> String {
        if self.api.group.is_empty() {
            self.api.plural.clone()
        } else {
            format!("{}.{}", self.api.plural, self.api.group)
        }
    }
}

impl Read {
    pub fn path(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            query: Vec::new(),
            accept: "application/json, */*",
            takes_gzip: false,
        }
    }

    pub fn group(api: &ApiResource) -> Self {
        let root = if api.group.is_empty() { "api" } else { "apis" };
        Self::path(format!("/{root}/{}", api.api_version))
    }

    pub fn list(collection: &Collection) -> Self {
        let Collection { scope, api, .. } = collection;
        let mut read = Self::group(api);
        if let Some(namespace) = &scope.namespace {
            read.path += &format!("/namespaces/{namespace}");
        }
        read.path += &format!("/{}", api.plural);
        read.accept = if collection.metadata_only {
            METADATA_LIST
        } else {
            "application/json"
        };
        match &scope.filter {
            Some(Filter::Field(path, value)) => {
                read.with("fieldSelector", format!("{path}={value}"))
            }
            Some(Filter::Label(key, value)) => read.with("labelSelector", format!("{key}={value}")),
            Some(Filter::WithoutLabel(key)) => read.with("labelSelector", format!("!{key}")),
            None => read,
        }
    }

    pub fn watch(collection: &Collection, version: &str, seconds: u64) -> Self {
        let mut read = Self::list(collection);
        if collection.metadata_only {
            read.accept = METADATA_WATCH;
        }
        read.with("watch", true)
            .with("allowWatchBookmarks", true)
            .with("resourceVersion", version)
            .with("timeoutSeconds", seconds)
    }

    pub fn log(log: &LogId, lines: usize) -> Self {
        let LogId { namespace, pod, .. } = log;
        Self::path(format!("/api/v1/namespaces/{namespace}/pods/{pod}/log"))
            .with("container", &log.container)
            .with("previous", log.previous)
            .with("timestamps", true)
            .with("tailLines", lines)
    }

    pub fn into_text(mut self) -> Self {
        self.accept = "text/plain";
        self
    }

    pub fn into_protobuf(mut self) -> Self {
        self.accept = PROTOBUF_OR_JSON;
        self
    }

    pub fn gzip_if(self, takes_gzip: bool) -> Self {
        Self { takes_gzip, ..self }
    }

    pub fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.query.push((key, value.to_string()));
        self
    }

    /// The request for it, under `base`, if the guard lets it pass.
    pub fn request(&self, base: &str) -> Result<Request<()>, Refused> {
        guard(&self.path, self.accept, &self.query)?;
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(&self.query).finish();
        let separator = if query.is_empty() { "" } else { "?" };
        let uri = format!("{base}{}{separator}{query}", self.path);
        let mut request = Request::get(uri).header(ACCEPT, self.accept);
        if self.takes_gzip {
            request = request.header(ACCEPT_ENCODING, "gzip");
        }
        request.body(()).map_err(|_| Refused(self.path.clone()))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("kubevitals does not read {0}")]
pub struct Refused(String);

/// Names in a path come from the cluster, so the path is judged whole, after it is put together.
fn guard(path: &str, accept: &str, query: &[(&str, String)]) -> Result<(), Refused> {
    static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
        let name = "[a-z0-9][a-z0-9.-]*";
        text::pattern(&format!(
            "^(/(readyz|livez)(/[A-Za-z0-9][A-Za-z0-9._-]*){{0,2}}|/version|/metrics|/api/v1/(alerts|query_range)\
             |(/api/v1|/apis/{name}/{name})((/namespaces/{name})?/{name})?|/api/v1/namespaces/{name}/pods/{name}/log)$"
        ))
    });
    let is_known = KNOWN.is_match(path) || [THANOS_ROUTE, INGRESS_CA, QUEUE_DUMP].contains(&path);
    let holds_secrets = (path.starts_with("/api/v1/") && path.ends_with("/secrets"))
        || path.ends_with("/machineconfigs");
    let is_for_metadata = [METADATA_LIST, METADATA_WATCH].contains(&accept);
    let names_a_node = |(_, value): &(_, String)| value.starts_with("spec.nodeName=");
    let is_every_pod = path == "/api/v1/pods" && !query.iter().any(names_a_node);
    if is_known && (!holds_secrets || is_for_metadata) && !is_every_pod {
        Ok(())
    } else {
        Err(Refused(path.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;
    use crate::model::Kind;

    fn collection(scope: Scope, metadata_only: bool) -> Collection {
        Collection {
            api: scope.kind.api().unwrap().clone(),
            scope,
            metadata_only,
        }
    }

    #[test]
    fn only_known_reads_pass() {
        let refused = [
            "/api/v1/namespaces/a/pods/b/exec",
            "/api/v1/namespaces/a/pods/b/portforward",
            "/api/v1/nodes/a/proxy/logs",
            "/api/v1/namespaces/a/services/b/proxy",
            "/api/v1/namespaces/a/secrets/b",
            "/api/v1/namespaces/a/secrets",
            "/api/v1/secrets",
            "/api/v1/pods",
            "/readyz/../api/v1/secrets",
            "/apis/machineconfiguration.openshift.io/v1/machineconfigs",
        ];
        for path in refused {
            assert!(Read::path(path).request("").is_err(), "{path}");
        }
        assert_eq!(
            Read::path("/readyz/poststarthook/rbac")
                .request("")
                .unwrap()
                .method(),
            Method::GET
        );
    }

    #[test]
    fn secrets_pass_only_as_metadata() {
        let secrets = |metadata_only| collection(Scope::within(Kind::Secret, "a"), metadata_only);
        assert_eq!(
            Read::watch(&secrets(true), "1", 9)
                .request("")
                .unwrap()
                .headers()[ACCEPT],
            METADATA_WATCH
        );
        assert!(Read::list(&secrets(false)).request("").is_err());
    }

    #[test]
    fn a_name_from_the_cluster_cannot_steer_the_path() {
        for namespace in ["a/secrets/b?", "..", "a/pods/b/exec#", "a%2fb"] {
            assert!(
                Read::list(&collection(Scope::within(Kind::Pod, namespace), false))
                    .request("")
                    .is_err(),
                "{namespace}"
            );
        }
    }
}
