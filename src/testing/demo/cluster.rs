//! The objects of the demo's cluster at each second of its incident.

use serde_json::Value;

use super::{
    CRASHES, NEW_REVISION, OPERATOR_COMPLAINS, OVERRIDDEN, OVERRIDE_IS_REMOVED, REPAIRED, TURN, at,
};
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

const SICK_POD: &str = "openshift-kube-apiserver/kube-apiserver-master-0";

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
    let mut world = revisions(healthy(second), second);
    if (OVERRIDDEN..OVERRIDE_IS_REMOVED).contains(&second) {
        let edit = json!({"managedFields": [{"manager": "kubectl-edit", "time": at(OVERRIDDEN)}]});
        let spec = json!({"unsupportedConfigOverrides": overrides()});
        world = world.patch(
            Kind::KubeApiServer,
            "cluster",
            json!({"metadata": edit, "spec": spec}),
        );
    }
    if second >= CRASHES {
        world = sick_pod(world, second);
    }
    if second >= REPAIRED {
        world = degraded(world, "kube-apiserver", None, REPAIRED);
    } else if second >= OPERATOR_COMPLAINS {
        let message = "StaticPodsDegraded: pod/kube-apiserver-master-0 container \"kube-apiserver\" is waiting: \
                       CrashLoopBackOff";
        world = degraded(world, "kube-apiserver", Some(message), OPERATOR_COMPLAINS);
    }
    let text = serde_json::to_string(&world.manifests()).unwrap();
    serde_json::from_str(
        &RENAMED
            .iter()
            .fold(text, |text, (from, to)| text.replace(from, to)),
    )
    .unwrap()
}

fn overrides() -> Value {
    json!({"apiServerArguments": {"max-request-inflight": ["4000"]}})
}

fn revisions(mut world: World, second: i64) -> World {
    let mut latest = 7;
    for (number, made, config) in [(8, OVERRIDDEN, overrides()), (9, NEW_REVISION, json!({}))] {
        if second >= made {
            latest = number;
            let status = format!("openshift-kube-apiserver/revision-status-{number}");
            let dated = json!({"metadata": {"creationTimestamp": at(made)}});
            world = world
                .revision(number, 0, config)
                .patch(Kind::ConfigMap, &status, dated);
        }
    }
    let status = |(turn, node): (i64, &str)| {
        let (current, target) = match second - NEW_REVISION - turn * TURN {
            TURN.. => (9, 0),
            0.. => (7, 9),
            _ if turn == 0 && latest == 8 => (7, 8),
            _ => (7, 0),
        };
        json!({"nodeName": node, "currentRevision": current, "targetRevision": target})
    };
    let statuses: Vec<_> = (0..).zip(MASTERS).map(status).collect();
    let status = json!({"latestAvailableRevision": latest, "nodeStatuses": statuses});
    world.patch(Kind::KubeApiServer, "cluster", json!({"status": status}))
}

fn sick_pod(mut world: World, second: i64) -> World {
    let (is_ready, since, revision) = if second < REPAIRED {
        ("False", CRASHES, "8")
    } else {
        ("True", REPAIRED, "9")
    };
    if second < REPAIRED {
        let exit =
            json!({"terminated": {"reason": "Error", "exitCode": 1, "finishedAt": at(CRASHES)}});
        let waiting = json!({"waiting": {"reason": "CrashLoopBackOff"}});
        let container = json!({"name": "kube-apiserver", "restartCount": 3, "state": waiting, "lastState": exit});
        world = world.patch(
            Kind::Pod,
            SICK_POD,
            json!({"status": {"containerStatuses": [container]}}),
        );
    }
    let ready = json!({"type": "Ready", "status": is_ready, "lastTransitionTime": at(since)});
    let pod =
        json!({"metadata": {"labels": {"revision": revision}}, "status": {"conditions": [ready]}});
    world.patch(Kind::Pod, SICK_POD, pod)
}

fn degraded(world: World, name: &str, message: Option<&str>, since: i64) -> World {
    let condition = json!({
        "type": "Degraded",
        "status": if message.is_some() { "True" } else { "False" },
        "reason": if message.is_some() { "StaticPods_Error" } else { "AsExpected" },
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
        .revision(7, 9000, json!({}));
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
        let is_busy = node != "master-0" && (CRASHES..REPAIRED).contains(&second);
        let usage = json!({"cpu": if is_busy { "3400m" } else { "2300m" }, "memory": "17Gi"});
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
