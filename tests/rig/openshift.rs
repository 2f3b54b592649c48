//! A stand-in for OpenShift's operators: their kinds and objects, with statuses written by hand.

use serde_json::{Value, json};

use super::{
    Rig,
    common::{ago, condition},
    objects::DAY,
};

pub const CONFIG: &str = "/apis/config.openshift.io/v1";
pub const KUBE_API_SERVER: &str = "/apis/operator.openshift.io/v1/kubeapiservers/cluster";
const VERSION: &str = "/apis/config.openshift.io/v1/clusterversions/version";
/// In the order in which an upgrade takes them.
pub const OPERATORS: [&str; 10] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "openshift-apiserver",
    "authentication",
    "console",
    "network",
    "dns",
    "machine-config",
];

fn installed() -> Value {
    json!({
        "state": "Completed",
        "version": "4.18.1",
        "startedTime": ago(9 * DAY),
        "completionTime": ago(9 * DAY - 3600),
    })
}

fn operator_status(
    version: &str,
    progressing: &Value,
    degraded: Option<&str>,
    seconds_ago: i64,
) -> Value {
    let degraded = degraded.map_or_else(
        || condition("Degraded=False", "AsExpected", "", DAY),
        |why| condition("Degraded=True", "", why, seconds_ago),
    );
    json!({
        "conditions": [condition("Available=True", "AsExpected", "", DAY), progressing, degraded],
        "versions": [{"name": "operator", "version": version}],
    })
}

impl Rig {
    pub fn openshift(&self) {
        self.shipped_roles();
        self.openshift_without_roles();
    }

    pub fn openshift_without_roles(&self) {
        for kind in ["ClusterOperator", "ClusterVersion", "Authentication"] {
            self.define(kind, "config.openshift.io");
        }
        self.define("KubeAPIServer", "operator.openshift.io");
        for name in [
            "openshift-kube-apiserver",
            "openshift-kube-apiserver-operator",
            "openshift-etcd",
        ] {
            self.namespace(name);
        }
        self.deployment(
            "openshift-kube-apiserver-operator",
            "kube-apiserver-operator",
        );
        for at in 0..self.servers.len() {
            self.node(&format!("master-{at}"), "master");
            self.static_pod(
                "openshift-kube-apiserver",
                "kube-apiserver",
                at,
                json!({"app": "openshift-kube-apiserver"}),
            );
            self.static_pod("openshift-etcd", "etcd", at, json!({"app": "etcd"}));
        }
        for name in OPERATORS {
            self.operator(name, "4.18.1", None);
        }
        self.create(
            &format!("{CONFIG}/clusterversions"),
            "ClusterVersion",
            "version",
            json!({"status": {"desired": {"version": "4.18.1"}, "history": [installed()]}}),
        );
        self.create(
            "/apis/operator.openshift.io/v1/kubeapiservers",
            "KubeAPIServer",
            "cluster",
            json!({}),
        );
        self.set_revisions(11, 0, None);
    }

    pub fn operator(&self, name: &str, version: &str, degraded: Option<&str>) {
        let status = operator_status(
            version,
            &condition("Progressing=False", "AsExpected", "", DAY),
            degraded,
            600,
        );
        self.create(
            &format!("{CONFIG}/clusteroperators"),
            "ClusterOperator",
            name,
            json!({"status": status}),
        );
    }

    pub fn set_operator(
        &self,
        name: &str,
        version: &str,
        is_progressing: bool,
        degraded: Option<&str>,
        seconds_ago: i64,
    ) {
        let progressing = condition(
            if is_progressing {
                "Progressing=True"
            } else {
                "Progressing=False"
            },
            "",
            "",
            if degraded.is_some() { DAY } else { seconds_ago },
        );
        self.set_status(
            &format!("{CONFIG}/clusteroperators/{name}"),
            operator_status(version, &progressing, degraded, seconds_ago),
        );
    }

    /// The last `behind` masters are still at the revision before `latest`, and `active` is being installed on.
    pub fn set_revisions(&self, latest: usize, behind: usize, active: Option<usize>) {
        let status = |at| {
            let current = if at + behind < self.servers.len() {
                latest
            } else {
                latest - 1
            };
            json!({
                "nodeName": format!("master-{at}"),
                "currentRevision": current,
                "targetRevision": if active == Some(at) { latest } else { 0 },
            })
        };
        self.set_status(
            KUBE_API_SERVER,
            json!({
                "latestAvailableRevision": latest,
                "nodeStatuses": (0..self.servers.len()).map(status).collect::<Vec<_>>(),
            }),
        );
    }

    pub fn set_update(&self, to: &str, started: i64, is_done: bool) {
        let entry = json!({
            "state": if is_done { "Completed" } else { "Partial" },
            "version": to,
            "startedTime": ago(started),
            "completionTime": is_done.then(|| ago(0)),
        });
        let progressing = condition(
            if is_done {
                "Progressing=False"
            } else {
                "Progressing=True"
            },
            "",
            "",
            started,
        );
        self.set_status(
            VERSION,
            json!({"desired": {"version": to}, "history": [entry, installed()], "conditions": [progressing]}),
        );
    }

    pub fn set_machine_config(
        &self,
        node: &str,
        current: &str,
        desired: &str,
        state: &str,
        reason: &str,
    ) {
        let annotations = [
            ("currentConfig", current),
            ("desiredConfig", desired),
            ("state", state),
            ("reason", reason),
        ];
        let annotations: serde_json::Map<_, _> = annotations
            .into_iter()
            .map(|(key, value)| {
                (
                    format!("machineconfiguration.openshift.io/{key}"),
                    value.into(),
                )
            })
            .collect();
        self.request(
            "PATCH",
            &format!("/api/v1/nodes/{node}"),
            json!({"metadata": {"annotations": annotations}}),
        );
    }
}
