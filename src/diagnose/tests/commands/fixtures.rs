//! What every real cluster has, and a fixture leaves out because no rule reads it.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::SecondsFormat;
use serde_json::{Value, json};

use crate::{
    model::{Json, Kind, parse_time},
    testing::{World, manifest, merge},
};

/// The objects, complete enough for the API server to serve and to change them, and those that come with them.
pub fn completed(objects: &[Value]) -> Vec<Value> {
    // Of two objects with one name the later is kept, which is the fixture's own.
    let mut all: Vec<_> = objects.iter().flat_map(companions).collect();
    all.extend_from_slice(objects);
    let namespaces: BTreeSet<_> = all.iter().filter_map(namespace_of).collect();
    let namespaces: Vec<_> = namespaces
        .into_iter()
        .map(|name| manifest(&Kind::Namespace, name, json!({})))
        .collect();
    let mut all = [namespaces, all].concat();
    for (at, object) in all.iter_mut().enumerate() {
        object["metadata"]["uid"] = json!(format!("uid-{at}"));
        complete(object);
    }
    all
}

pub fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"]
        .as_str()
        .filter(|namespace| !namespace.is_empty())
}

fn companions(object: &Value) -> Vec<Value> {
    if object["kind"] == "ClusterVersion" {
        let namespace = "openshift-machine-config-operator";
        let mut objects = World::kubeadm()
            .workload(&format!("{namespace}/machine-config-controller"))
            .manifests();
        objects.retain(|object| namespace_of(object) == Some(namespace));
        return objects;
    }
    let mut conditions = object.items("status.conditions").iter();
    if let Some(failure) = conditions.find(|condition| condition["type"] == "ReplicaFailure") {
        let path = format!("{}/failed-create", namespace_of(object).unwrap());
        let event =
            json!({"type": "Warning", "reason": "FailedCreate", "message": failure["message"]});
        return vec![manifest(&Kind::Event, &path, event)];
    }
    Vec::new()
}

fn complete(object: &mut Value) {
    match object["kind"].as_str().unwrap() {
        // The API server will not proxy to a node on loopback. Only the stand-in for the kubelets sees these.
        "Node" => {
            for address in items(object, "/status/addresses") {
                address["address"] = json!(
                    address["address"]
                        .as_str()
                        .unwrap()
                        .replace("127.0.0.", "192.0.2.")
                );
            }
        }
        "Lease" => {
            for field in ["acquireTime", "renewTime"] {
                if let Some(time) = object["spec"][field].as_str().and_then(parse_time) {
                    object["spec"][field] =
                        json!(time.to_rfc3339_opts(SecondsFormat::Micros, true));
                }
            }
        }
        "Pod" if is_openshifts_etcd(object) => {
            let status = json!({"name": "etcdctl", "state": {"running": {}}});
            object["spec"]["containers"]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": "etcdctl"}));
            object["status"]["containerStatuses"]
                .as_array_mut()
                .unwrap()
                .push(status);
        }
        "CertificateSigningRequest" => {
            let key = rcgen::KeyPair::generate().unwrap();
            let request = rcgen::CertificateParams::default()
                .serialize_request(&key)
                .unwrap();
            let spec = json!({"request": STANDARD.encode(request.pem().unwrap()), "usages": ["client auth"]});
            merge(&mut object["spec"], spec);
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            for webhook in items(object, "/webhooks") {
                merge(
                    webhook,
                    json!({"sideEffects": "None", "admissionReviewVersions": ["v1"]}),
                );
                if webhook["clientConfig"]["service"].is_null() {
                    webhook["clientConfig"]["url"] = json!("https://webhook.test");
                }
                for rule in items(webhook, "/rules") {
                    rule["apiVersions"] = json!(["*"]);
                }
            }
        }
        _ => {}
    }
}

fn is_openshifts_etcd(pod: &Value) -> bool {
    namespace_of(pod) == Some("openshift-etcd") && pod["metadata"]["labels"]["app"] == "etcd"
}

fn items<'a>(object: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    object
        .pointer_mut(pointer)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}
