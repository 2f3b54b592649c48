//! One real API server, which holds the objects of one incident after another.
//!
//! They are written straight into etcd, since the API would refuse a fixture that has only the fields that matter.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::core::{ApiResource, GroupVersionKind, TypeMeta};
use serde_json::{Value, json};

use super::{
    common::{User, outcome, tools, wait_until},
    fixtures::{self, namespace_of},
    kubelets::Kubelets,
    rig::{API_NAME, Authority, Rig, objects::CRDS},
};
use crate::{model::Kind, testing::incident::Incident};

/// Caches and these plugins learn of a change a moment late, and would answer from the incident before.
const WITHOUT_CACHES: &str = "--watch-cache=false \
    --disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ValidatingAdmissionPolicy,\
    NamespaceLifecycle,ResourceQuota";

pub struct Stage {
    rig: Rig,
    engineer: User,
    kubelets: Kubelets,
    loaded_keys: BTreeSet<String>,
}

impl Stage {
    /// It serves every kind of these incidents.
    pub fn start(incidents: &[Incident]) -> Self {
        let kubelets = Kubelets::start();
        let flags = format!("{WITHOUT_CACHES} {}", kubelets.flag());
        let rig = Rig::start_with(1, Authority::new("demo-ca"), &flags);
        let engineer = rig.user("admin");
        // One incident's commands impersonate this user.
        rig.grant(
            "on-call",
            json!({"kind": "User", "name": "on call"}),
            json!([
                {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]},
                {"nonResourceURLs": ["*"], "verbs": ["get"]},
            ]),
        );
        let definitions = definitions(incidents);
        for (name, definition) in &definitions {
            rig.create(CRDS, "CustomResourceDefinition", name, definition.clone());
        }
        wait_until("every kind in discovery", || {
            let served = engineer.run_tool("kubectl", "api-resources -o name");
            definitions
                .keys()
                .all(|name| served.lines().any(|line| line == name))
        });
        Self {
            rig,
            engineer,
            kubelets,
            loaded_keys: BTreeSet::new(),
        }
    }

    pub fn load(&mut self, incident: &Incident) {
        let objects = fixtures::completed(&incident.objects);
        let mut stored = BTreeMap::new();
        for object in objects.iter().filter(|object| !is_definition(object)) {
            stored.insert(etcd_key(object), object.to_string());
        }
        let mut operations = Vec::new();
        for key in self
            .loaded_keys
            .iter()
            .filter(|key| !stored.contains_key(*key))
        {
            operations.push(json!({"requestDeleteRange": {"key": STANDARD.encode(key)}}));
        }
        for (key, value) in &stored {
            operations.push(json!({"requestPut": {"key": STANDARD.encode(key), "value": STANDARD.encode(value)}}));
        }
        self.rig.etcd_transaction(&operations);
        self.loaded_keys = stored.into_keys().collect();
        self.kubelets.load(&objects, incident.is_tunnel_down());
    }

    /// The exit code and the output. A command that names one API server is sent to the only one here.
    pub fn run(&self, command: &str) -> (i32, String) {
        let named_server = regex::Regex::new(r"--server \S+ --tls-server-name \S+").unwrap();
        let own_server = format!(
            "--server https://127.0.0.1:{} --tls-server-name {API_NAME}",
            self.rig.servers[0].port
        );
        let command = named_server.replace(command, own_server);
        // No kubelet is there to confirm that a pod has stopped.
        let command = command.replace(" delete pod ", " delete pod --wait=false ");
        let path = format!(
            "{}:{}",
            tools::bin().display(),
            std::env::var("PATH").unwrap()
        );
        // Without Go's garbage collector, the programs start sooner.
        let mut shell = self.engineer.program("sh");
        outcome(
            shell
                .env("PATH", path)
                .env("GOGC", "off")
                .args(["-c", &command])
                .output()
                .unwrap(),
        )
    }
}

fn is_definition(object: &Value) -> bool {
    object["kind"] == "CustomResourceDefinition"
}

fn api_of(object: &Value) -> ApiResource {
    let types: TypeMeta = serde_json::from_value(object.clone()).unwrap();
    ApiResource::from_gvk(&GroupVersionKind::try_from(types).unwrap())
}

fn etcd_key(object: &Value) -> String {
    let api = api_of(object);
    let folder = match api.kind.as_str() {
        _ if !Kind::is_built_in_group(&api.group) => format!("{}/{}", api.group, api.plural),
        "APIService" => format!("{}/{}", api.group, api.plural),
        "Node" => "minions".to_owned(),
        "Service" => "services/specs".to_owned(),
        "Endpoints" => "services/endpoints".to_owned(),
        _ => api.plural,
    };
    let name = object["metadata"]["name"].as_str().unwrap();
    match namespace_of(object) {
        Some(namespace) => format!("/registry/{folder}/{namespace}/{name}"),
        None => format!("/registry/{folder}/{name}"),
    }
}

/// A working CRD, by its name, for each kind that an incident defines or has an object of.
fn definitions(incidents: &[Incident]) -> BTreeMap<String, Value> {
    let objects = || incidents.iter().flat_map(|incident| &incident.objects);
    let mut definitions = BTreeMap::new();
    for crd in objects().filter(|object| is_definition(object)) {
        let name = crd["metadata"]["name"].as_str().unwrap();
        let (plural, group) = name.split_once('.').unwrap();
        let kind = crd["spec"]["names"]["kind"].as_str().unwrap_or(plural);
        let api =
            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, "v1", kind), plural);
        definitions.insert(name.to_owned(), definition(&api, "Namespaced"));
    }
    for object in objects() {
        let api = api_of(object);
        if !Kind::is_built_in_group(&api.group) {
            let scope = if namespace_of(object).is_some() {
                "Namespaced"
            } else {
                "Cluster"
            };
            definitions.insert(
                format!("{}.{}", api.plural, api.group),
                definition(&api, scope),
            );
        }
    }
    definitions
}

fn definition(api: &ApiResource, scope: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "metadata": {"annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": api.group, "scope": scope, "names": {"kind": api.kind, "plural": api.plural},
            "versions": [{"name": api.version, "served": true, "storage": true, "schema": schema}],
        },
    })
}
