//! The objects of the demo's cluster at each second of its incident.

use serde_json::Value;

use super::{API_FAILS, DISK_SLOWS, OPERATORS_COMPLAIN, OPERATORS_RECOVER, RECOVERY, at};
use crate::testing::{world::MASTERS, *};

const OTHER_OPERATORS: [&str; 28] = [
    "authentication",
    "baremetal",
    "cloud-controller-manager",
    "cloud-credential",
    "cluster-autoscaler",
    "config-operator",
    "control-plane-machine-set",
    "csi-snapshot-controller",
    "dns",
    "image-registry",
    "ingress",
    "insights",
    "kube-storage-version-migrator",
    "machine-api",
    "machine-approver",
    "marketplace",
    "monitoring",
    "network",
    "node-tuning",
    "olm",
    "openshift-apiserver",
    "openshift-controller-manager",
    "openshift-samples",
    "operator-lifecycle-manager",
    "operator-lifecycle-manager-catalog",
    "operator-lifecycle-manager-packageserver",
    "service-ca",
    "storage",
];

/// Each with the seconds after `OPERATORS_COMPLAIN` at which it does.
const COMPLAINTS: [(&str, i64, &str); 4] = [
    (
        "authentication",
        0,
        "OAuthClientsControllerDegraded: failed to update oauthclients: etcdserver: request timed out",
    ),
    (
        "console",
        4,
        "OAuthClientSyncDegraded: the server was unable to return a response in the time allotted, \
         but may still be processing the request",
    ),
    (
        "monitoring",
        6,
        "UpdatingPrometheus: reconciling Prometheus object failed: etcdserver: leader changed",
    ),
    (
        "image-registry",
        10,
        "ImagePrunerDegraded: unable to apply objects: etcdserver: request timed out",
    ),
];

/// The tests' names, and what a real cluster would have in their place.
const RENAMED: [(&str, &str); 7] = [
    ("127.0.0.1", "10.0.1.1"),
    ("registry.test", "registry.example.com"),
    ("api-int.test", "api-int.prod-eu.example.com"),
    ("shop.test", "db.example.com"),
    ("shop", "databases"),
    ("Widget", "Database"),
    ("widget", "database"),
];

pub fn manifests(second: i64) -> Vec<Value> {
    let mut world = healthy(second);
    if second >= API_FAILS {
        let (status, since) = if second < RECOVERY {
            ("False", API_FAILS)
        } else {
            ("True", RECOVERY)
        };
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": at(since)});
        world = world.patch(
            Kind::Pod,
            "openshift-kube-apiserver/kube-apiserver-master-1",
            json!({"status": {"conditions": [ready]}}),
        );
    }
    for (name, delay, message) in COMPLAINTS {
        if second >= OPERATORS_RECOVER {
            world = degraded(world, name, None, OPERATORS_RECOVER);
        } else if second >= OPERATORS_COMPLAIN + delay {
            world = degraded(world, name, Some(message), OPERATORS_COMPLAIN + delay);
        }
    }
    let text = serde_json::to_string(&world.manifests()).unwrap();
    serde_json::from_str(
        &RENAMED
            .iter()
            .fold(text, |text, (from, to)| text.replace(from, to)),
    )
    .unwrap()
}

fn degraded(world: World, name: &str, message: Option<&str>, since: i64) -> World {
    let condition = json!({
        "type": "Degraded",
        "status": if message.is_some() { "True" } else { "False" },
        "reason": if message.is_some() { "SyncError" } else { "AsExpected" },
        "message": message.unwrap_or("All is well"),
        "lastTransitionTime": at(since),
    });
    world.set_condition(Kind::ClusterOperator, name, condition)
}

fn healthy(second: i64) -> World {
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let mut world = World::openshift()
        .extension()
        .widget("orders", ready.clone())
        .widget("payments", ready)
        .certificate("kubelet-client", 11, 30)
        .revision(7, 9000, json!({"auditProfile": "Default"}));
    let operator = world.objects[&(Kind::ClusterOperator, "console".to_owned())]["status"].clone();
    for name in OTHER_OPERATORS {
        world = world.add(Kind::ClusterOperator, name, json!({"status": operator}));
    }
    let mut worker = world.objects[&(Kind::Node, "worker-0".to_owned())].clone();
    for number in 1..6 {
        let name = format!("worker-{number}");
        worker["metadata"]["name"] = name.as_str().into();
        worker["status"]["addresses"][0]["address"] = format!("10.0.2.1{number}").into();
        world = world.add(Kind::Node, &name, worker.clone());
    }
    for node in MASTERS {
        world = world.patch(
            Kind::Node,
            node,
            json!({"status": {"allocatable": {"cpu": "8", "memory": "32Gi"}}}),
        );
        let is_busy = node == "master-1" && (DISK_SLOWS..RECOVERY).contains(&second);
        let usage = json!({"cpu": if is_busy { "5100m" } else { "2300m" }, "memory": "17Gi"});
        world = world.add(Kind::NodeMetrics, node, json!({"usage": usage}));
    }
    let leases: Vec<_> = world
        .objects
        .keys()
        .filter(|(kind, _)| *kind == Kind::Lease)
        .map(|(_, path)| path.clone())
        .collect();
    for path in leases {
        world = world.patch(
            Kind::Lease,
            &path,
            json!({"spec": {"renewTime": at(second - second.rem_euclid(10))}}),
        );
    }
    world
}
