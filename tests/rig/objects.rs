//! Objects for the rig. No controller runs there, so statuses are written too. No fixture holds an address but
//! loopback.

use serde_json::{Value, json};

use super::{Rig, common::condition};

pub const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const DAY: i64 = 86_400;

impl Rig {
    /// Creates an object in the collection at this path, and then gives it its status.
    pub fn create(&self, collection: &str, kind: &str, name: &str, mut object: Value) {
        let parts: Vec<&str> = collection.split('/').collect();
        object["apiVersion"] = match parts[..] {
            ["", "apis", group, version, ..] => json!(format!("{group}/{version}")),
            _ => json!("v1"),
        };
        object["kind"] = json!(kind);
        object["metadata"]["name"] = json!(name);
        let status = object.as_object_mut().unwrap().remove("status");
        self.request("POST", collection, object);
        if let Some(status) = status {
            self.set_status(&format!("{collection}/{name}"), status);
        }
    }

    pub fn set_status(&self, path: &str, status: Value) {
        self.request(
            "PATCH",
            &format!("{path}/status"),
            json!({"status": status}),
        );
    }

    pub fn namespace(&self, name: &str) {
        self.create("/api/v1/namespaces", "Namespace", name, json!({}));
    }

    pub fn bind(&self, role: &str, subject: Value) {
        let role_ref =
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
        self.create(
            &format!("{RBAC}/clusterrolebindings"),
            "ClusterRoleBinding",
            role,
            json!({"roleRef": role_ref, "subjects": [subject]}),
        );
    }

    pub fn grant(&self, role: &str, subject: Value, rules: Value) {
        self.create(
            &format!("{RBAC}/clusterroles"),
            "ClusterRole",
            role,
            json!({"rules": rules}),
        );
        self.bind(role, subject);
    }

    /// Gives `oncall` the shipped roles, and no more.
    pub fn shipped_roles(&self) {
        for role in
            serde_saphyr::from_multiple::<Value>(include_str!("../../assets/rbac.yaml")).unwrap()
        {
            self.request("POST", &format!("{RBAC}/clusterroles"), role.clone());
            self.bind(
                role["metadata"]["name"].as_str().unwrap(),
                json!({"kind": "User", "name": "oncall"}),
            );
        }
    }

    /// A master for each API server, with its static pods, as kubeadm makes them.
    pub fn masters(&self) {
        self.shipped_roles();
        for at in 0..self.servers.len() {
            self.node(&format!("master-{at}"), "master");
            for name in [
                "etcd",
                "kube-apiserver",
                "kube-controller-manager",
                "kube-scheduler",
            ] {
                let labels = json!({"component": name, "tier": "control-plane"});
                self.static_pod("kube-system", name, at, labels);
            }
        }
    }

    pub fn node(&self, name: &str, role: &str) {
        let labels = json!({format!("node-role.kubernetes.io/{role}"): ""});
        let status = json!({"conditions": [condition("Ready=True", "KubeletReady", "", DAY)]});
        self.create(
            "/api/v1/nodes",
            "Node",
            name,
            json!({"metadata": {"labels": labels}, "status": status}),
        );
    }

    pub fn set_node_ready(&self, name: &str, is_ready: bool, seconds_ago: i64) {
        let silent = condition(
            "Ready=Unknown",
            "NodeStatusUnknown",
            "Kubelet stopped posting node status.",
            seconds_ago,
        );
        let ready = if is_ready {
            condition("Ready=True", "KubeletReady", "", seconds_ago)
        } else {
            silent
        };
        self.set_status(
            &format!("/api/v1/nodes/{name}"),
            json!({"conditions": [ready]}),
        );
    }

    /// Its container has no status, so its log is never asked for: no kubelet runs.
    pub fn static_pod(&self, namespace: &str, name: &str, at: usize, labels: Value) {
        let endpoint = format!("127.0.0.1:{}", self.servers[at].port);
        let annotations =
            json!({"kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": endpoint});
        let container = json!({"name": name, "image": name, "env": [{"name": "SETTING", "value": "canary-value"}]});
        let pod = json!({
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": {"nodeName": format!("master-{at}"), "containers": [container]},
            "status": {"phase": "Running", "conditions": [condition("Ready=True", "", "", DAY)]},
        });
        self.create(
            &format!("/api/v1/namespaces/{namespace}/pods"),
            "Pod",
            &format!("{name}-master-{at}"),
            pod,
        );
    }

    pub fn deployment(&self, namespace: &str, name: &str) {
        let template = json!({
            "metadata": {"labels": {"app": name}},
            "spec": {"serviceAccountName": name, "containers": [{"name": "main", "image": "app@sha256:00"}]},
        });
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
        self.create(
            &format!("/apis/apps/v1/namespaces/{namespace}/deployments"),
            "Deployment",
            name,
            json!({"spec": spec}),
        );
        self.set_available(namespace, name, 1);
    }

    pub fn set_available(&self, namespace: &str, name: &str, replicas: u8) {
        let available = condition(
            if replicas > 0 {
                "Available=True"
            } else {
                "Available=False"
            },
            "",
            "",
            600,
        );
        let status = json!({
            "observedGeneration": 1,
            "replicas": 1,
            "readyReplicas": replicas,
            "availableReplicas": replicas,
            "conditions": [available],
        });
        self.set_status(
            &format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}"),
            status,
        );
    }

    /// A cluster-scoped kind that takes any fields.
    pub fn define(&self, kind: &str, group: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        self.create(CRDS, "CustomResourceDefinition", &format!("{plural}.{group}"), json!({"spec": {
            "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": versions(json!({
            })),
        }}));
    }
}

/// A CRD's `versions`, with this schema for the objects' `spec`.
pub fn versions(mut spec: Value) -> Value {
    spec["type"] = json!("object");
    spec["x-kubernetes-preserve-unknown-fields"] = json!(true);
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"spec": spec}});
    json!([{
        "name": "v1",
        "served": true,
        "storage": true,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema},
    }])
}
