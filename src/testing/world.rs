//! Three masters and a worker, as kubeadm or OpenShift would have them. Times are given in minutes ago.

use std::{collections::BTreeMap, sync::Arc};

use base64::Engine;
use serde_json::{Value, json};

use super::{
    Kind, Observation, Scope, SourceId, SyncState, ago, incident, manifest, merge, object,
    typed::assert_well_typed,
};
use crate::model::wants::Wants;
use crate::{
    diagnose::{Settings, Snapshot},
    model::{
        ClusterIdentity, ClusterState, Json, Observed, Span, Time,
        log::{LogId, PodLogReader},
        view::Operand,
    },
};

pub(super) const MASTERS: [&str; 3] = ["master-0", "master-1", "master-2"];
const LONG_AGO: i64 = 100_000;

pub struct World {
    pub(super) objects: BTreeMap<(Kind, String), Value>,
    logs: BTreeMap<LogId, Vec<String>>,
    later: Vec<Observed>,
    is_openshift: bool,
    pub settings: Settings,
    pub(super) is_live: bool,
    pub(super) served_days: (i64, i64),
    pub(super) skew_seconds: i64,
}

fn condition(stated: &str, reason: &str, message: &str, minutes: i64) -> Value {
    let (name, status) = stated.split_once('=').unwrap();
    json!({"type": name, "status": status, "reason": reason, "message": message, "lastTransitionTime": ago(minutes)})
}

pub(super) fn running_pod(node: &str, container: &str, labels: Value) -> Value {
    let status = json!({
        "name": container,
        "ready": true,
        "image": "registry.test/app:1",
        "state": {"running": {"startedAt": ago(LONG_AGO)}},
    });
    json!({
        "metadata": {"labels": labels},
        "spec": {
            "nodeName": node,
            "containers": [{"name": container, "image": format!("registry.test/{container}:v1.31.4")}],
        },
        "status": {
            "phase": "Running",
            "conditions": [condition("Ready=True", "", "", LONG_AGO)],
            "containerStatuses": [status],
        },
    })
}

/// A `caBundle` whose one certificate has expired.
pub fn expired_bundle() -> String {
    let mut params = rcgen::CertificateParams::default();
    params.not_after = rcgen::date_time_ymd(2026, 5, 1);
    base64::engine::general_purpose::STANDARD.encode(
        params
            .self_signed(&rcgen::KeyPair::generate().unwrap())
            .unwrap()
            .pem(),
    )
}

/// The healthy clusters.
impl World {
    pub fn kubeadm() -> Self {
        Self::new(false)
    }

    pub fn openshift() -> Self {
        let history = json!([{
            "state": "Completed",
            "version": "4.18.1",
            "startedTime": ago(LONG_AGO + 60),
            "completionTime": ago(LONG_AGO),
        }]);
        let mut world = Self::new(true)
            .add(
                Kind::ClusterVersion,
                "version",
                json!({"status": {"desired": {"version": "4.18.1"}, "history": history}}),
            )
            .add(
                Kind::Infrastructure,
                "cluster",
                json!({"status": {"apiServerInternalURI": "https://api-int.test:6443"}}),
            );
        for name in Operand::ALL
            .map(|operand| operand.name)
            .into_iter()
            .chain(["console", "machine-config"])
        {
            let conditions = ["Available=True", "Progressing=False", "Degraded=False"]
                .map(|stated| condition(stated, "AsExpected", "", LONG_AGO));
            world = world.add(
                Kind::ClusterOperator,
                name,
                json!({"status": {"conditions": conditions, "versions": [{"name": "operator", "version": "4.18.1"}]}}),
            );
        }
        for operand in Operand::ALL {
            let statuses = MASTERS.map(|node| json!({"nodeName": node, "currentRevision": 7}));
            world = world.add(
                operand.kind.clone(),
                "cluster",
                json!({"status": {"latestAvailableRevision": 7, "nodeStatuses": statuses}}),
            );
            world = world.workload(&format!(
                "{}/{}",
                operand.operator_namespace, operand.operator_deployment
            ));
        }
        ["master", "worker"].into_iter().fold(world, |world, pool| {
            let selector = json!({"matchLabels": {format!("node-role.kubernetes.io/{pool}"): ""}});
            world.add(
                Kind::MachineConfigPool,
                pool,
                json!({"spec": {"nodeSelector": selector, "configuration": {"name": "old"}}}),
            )
        })
    }

    fn new(is_openshift: bool) -> Self {
        let (objects, logs, later, settings) = Default::default();
        let mut world = Self {
            objects,
            logs,
            later,
            is_openshift,
            settings,
            is_live: false,
            served_days: (10, 365),
            skew_seconds: 0,
        };
        for (at, name) in MASTERS.into_iter().chain(["worker-0"]).enumerate() {
            let configs = json!({
                "machineconfiguration.openshift.io/currentConfig": "old",
                "machineconfiguration.openshift.io/desiredConfig": "old",
            });
            let status = json!({
                "conditions": [condition("Ready=True", "KubeletReady", "", LONG_AGO)],
                "addresses": [{"type": "InternalIP", "address": format!("127.0.0.1{at}")}],
                "nodeInfo": {"kubeletVersion": "v1.31.4"},
            });
            let labels = json!({format!("node-role.kubernetes.io/{}", &name[..6]): ""});
            world = world.add(
                Kind::Node,
                name,
                json!({"metadata": {"labels": labels, "annotations": configs}, "status": status}),
            );
        }
        for (operand, node) in Operand::ALL
            .into_iter()
            .flat_map(|operand| MASTERS.map(|node| (operand, node)))
        {
            let app = if matches!(operand.name, "kube-apiserver" | "kube-scheduler") {
                operand.namespace
            } else {
                operand.name
            };
            let mut labels =
                json!({"component": operand.name, "tier": "control-plane", "app": app});
            if is_openshift {
                labels["revision"] = "7".into();
            }
            let path = world.static_pod(operand, node);
            let mut pod = running_pod(node, operand.name, labels);
            pod["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "1"});
            world = world.add(Kind::Pod, &path, pod);
        }
        let named = |world: Self, name| {
            world.add(
                Kind::Namespace,
                name,
                json!({"metadata": {"labels": {"kubernetes.io/metadata.name": name}}}),
            )
        };
        ["default", "kube-system", "shop"]
            .into_iter()
            .fold(world, named)
            .leases_renewed(0)
    }

    pub fn state(self) -> ClusterState {
        let identity = ClusterIdentity {
            name: "test".into(),
            server: "https://api.test:6443".into(),
            live: self.is_live,
            ..ClusterIdentity::default()
        };
        let mut scopes: BTreeMap<_, Vec<_>> = Kind::KNOWN
            .iter()
            .map(|kind| (kind.clone(), Vec::new()))
            .collect();
        for ((kind, _), json) in self.objects {
            assert_well_typed(&kind, &json);
            scopes.entry(kind).or_default().push(Arc::new(object(json)));
        }
        let lists = scopes
            .into_iter()
            .map(|(kind, objects)| Observation::Listed {
                scope: Scope::all(kind),
                objects,
                as_of: None,
                problem: None,
            });
        let logs = self.logs.into_iter().map(|(id, lines)| {
            let mut reader = PodLogReader::new(id, 100);
            lines.iter().for_each(|line| reader.read_line(line));
            Observation::Log(Arc::new(reader.finish()))
        });
        let first = [Observation::Identity(identity)]
            .into_iter()
            .chain(lists)
            .chain(logs)
            .map(|what| Observed { at: ago(1), what });
        let mut state = ClusterState::default();
        first
            .chain(self.later)
            .for_each(|observed| state.apply(observed));
        state
    }

    pub fn snapshot(mut self) -> Snapshot {
        let settings = Arc::new(std::mem::take(&mut self.settings));
        let objects = self.manifests();
        let mut snapshot = Snapshot::new(self.state(), ago(0), settings.clone());
        if snapshot.state.identity().live
            && answer_logs(&mut snapshot.state, &snapshot.diagnosis.wants)
        {
            snapshot = Snapshot::new(snapshot.state, ago(0), settings);
        }
        incident::hand_over(&snapshot, objects);
        snapshot
    }

    pub fn manifests(&self) -> Vec<Value> {
        self.objects.values().cloned().collect()
    }
}

/// Gives each log that is wanted and unread an empty answer. Returns whether there was one.
pub fn answer_logs(state: &mut ClusterState, wants: &Wants) -> bool {
    let mut unread: Vec<_> = wants.logs.keys().cloned().collect();
    unread.retain(|log| !state.sources().contains_key(&SourceId::Log(log.clone())));
    for log in &unread {
        let what = Observation::Log(Arc::new(PodLogReader::new(log.clone(), 1).finish()));
        state.apply(Observed { at: ago(0), what });
    }
    !unread.is_empty()
}

/// Objects in general.
impl World {
    pub fn add(mut self, kind: Kind, path: &str, fields: Value) -> Self {
        self.objects.insert(
            (kind.clone(), path.to_owned()),
            manifest(&kind, path, fields),
        );
        self
    }

    pub fn without_any(mut self, kind: Kind) -> Self {
        self.objects.retain(|(own, _), _| *own != kind);
        self
    }

    pub fn patch(mut self, kind: Kind, path: &str, fields: Value) -> Self {
        merge(
            self.objects.get_mut(&(kind, path.to_owned())).unwrap(),
            fields,
        );
        self
    }

    /// Sets a condition that is given as `Type=Status`.
    pub fn condition(
        self,
        kind: Kind,
        path: &str,
        stated: &str,
        message: &str,
        minutes: i64,
    ) -> Self {
        self.set_condition(kind, path, condition(stated, "Test", message, minutes))
    }

    pub(super) fn set_condition(self, kind: Kind, path: &str, new: Value) -> Self {
        let old = self.objects[&(kind.clone(), path.to_owned())].items("status.conditions");
        let conditions: Vec<_> = old
            .iter()
            .filter(|old| old["type"] != new["type"])
            .chain([&new])
            .cloned()
            .collect();
        self.patch(kind, path, json!({"status": {"conditions": conditions}}))
    }

    pub fn observe(self, what: Observation) -> Self {
        self.observe_at(ago(0), what)
    }

    pub fn observe_at(mut self, at: Time, what: Observation) -> Self {
        self.later.push(Observed { at, what });
        self
    }

    pub fn stale_since(self, scope: Scope, minutes: i64) -> Self {
        self.observe_at(
            ago(minutes),
            Observation::source(
                SourceId::Objects(Scope::all(scope.kind)),
                SyncState::Stale,
                None,
            ),
        )
    }

    pub fn event(self, kind: Kind, path: &str, reason: &str, message: &str, minutes: i64) -> Self {
        let (namespace, name) = path.split_once('/').unwrap_or(("default", path));
        let about = json!({"kind": kind.name(), "namespace": namespace, "name": name});
        let event = json!({"involvedObject": about, "type": "Warning", "reason": reason, "message": message, "count": 5,
                           "firstTimestamp": ago(minutes + 5), "lastTimestamp": ago(minutes)});
        self.add(Kind::Event, &format!("{namespace}/{name}.{reason}"), event)
    }

    pub fn lease(self, namespace: &str, name: &str, holder: &str, minutes: i64) -> Self {
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": ago(minutes)});
        self.add(
            Kind::Lease,
            &format!("{namespace}/{name}"),
            json!({"spec": spec}),
        )
    }

    pub fn leases_renewed(self, minutes: i64) -> Self {
        let scheduler = if self.is_openshift {
            Operand::SCHEDULER.namespace
        } else {
            "kube-system"
        };
        let leases = MASTERS
            .map(|node| ("kube-node-lease", node))
            .into_iter()
            .chain([
                ("kube-system", "kube-controller-manager"),
                (scheduler, "kube-scheduler"),
            ]);
        leases.fold(self, |world, (namespace, name)| {
            world.lease(namespace, name, "master-0", minutes)
        })
    }
}

/// Nodes and static pods.
impl World {
    fn static_pod(&self, operand: &Operand, node: &str) -> String {
        format!(
            "{}/{}-{node}",
            if self.is_openshift {
                operand.namespace
            } else {
                "kube-system"
            },
            operand.name
        )
    }

    /// Every kubelet and image.
    pub fn at_version(mut self, version: &str) -> Self {
        for object in self.objects.values_mut() {
            *object =
                serde_json::from_str(&object.to_string().replace("v1.31.4", version)).unwrap();
        }
        self
    }

    pub fn second_worker(self) -> Self {
        let status = json!({"conditions": [condition("Ready=True", "KubeletReady", "", LONG_AGO)]});
        self.add(Kind::Node, "worker-1", json!({"status": status}))
    }

    pub fn node_down(self, name: &str, minutes: i64) -> Self {
        let world = self.set_condition(
            Kind::Node,
            name,
            condition(
                "Ready=Unknown",
                "NodeStatusUnknown",
                "Kubelet stopped posting node status.",
                minutes,
            ),
        );
        Operand::ALL
            .into_iter()
            .filter(|_| MASTERS.contains(&name))
            .fold(world, |world, operand| {
                let path = world.static_pod(operand, name);
                world.set_condition(Kind::Pod, &path, condition("Ready=False", "", "", minutes))
            })
    }

    pub fn cordoned(self, name: &str, minutes: i64) -> Self {
        let taint = json!({
            "key": "node.kubernetes.io/unschedulable",
            "effect": "NoSchedule",
            "timeAdded": ago(minutes),
        });
        self.patch(
            Kind::Node,
            name,
            json!({"spec": {"unschedulable": true, "taints": [taint]}}),
        )
    }

    pub fn updating(self, name: &str, state: &str) -> Self {
        let annotations = json!({
            "machineconfiguration.openshift.io/desiredConfig": "new",
            "machineconfiguration.openshift.io/state": state,
        });
        self.patch(
            Kind::Node,
            name,
            json!({"metadata": {"annotations": annotations}, "spec": {"unschedulable": true}}),
        )
    }

    pub fn crash(self, operand: &Operand, node: &str, last_line: &str) -> Self {
        let path = self.static_pod(operand, node);
        self.stop(&path, operand.name, "CrashLoopBackOff", "Error")
            .write_log(&path, operand.name, true, last_line, 1, 1)
    }

    pub fn oom_killed(self, node: &str) -> Self {
        let path = self.static_pod(Operand::API_SERVER, node);
        self.stop(&path, "kube-apiserver", "CrashLoopBackOff", "OOMKilled")
    }

    pub(super) fn stop(self, pod: &str, container: &str, waiting: &str, exit: &str) -> Self {
        let last = json!({"terminated": {"reason": exit, "exitCode": 1, "finishedAt": ago(1)}});
        let has_run = waiting == "CrashLoopBackOff";
        let status = json!({"name": container, "image": "registry.test/app:1",
            "restartCount": if has_run { 9 } else { 0 },
                            "state": {"waiting": {"reason": waiting}}, "lastState": has_run.then_some(last)});
        self.patch(
            Kind::Pod,
            pod,
            json!({"status": {"containerStatuses": [status]}}),
        )
        .condition(Kind::Pod, pod, "Ready=False", "", 20)
    }

    pub fn log(self, operand: &Operand, node: &str, line: &str, times: i64) -> Self {
        let path = self.static_pod(operand, node);
        self.pod_log(&path, operand.name, line, times)
    }

    pub fn log_at(self, operand: &Operand, node: &str, line: &str, minutes: i64) -> Self {
        let path = self.static_pod(operand, node);
        self.write_log(&path, operand.name, false, line, 1, minutes)
    }

    pub fn pod_log(self, pod: &str, container: &str, line: &str, times: i64) -> Self {
        self.write_log(pod, container, false, line, times, 1)
    }

    pub fn write_log(
        mut self,
        path: &str,
        container: &str,
        previous: bool,
        line: &str,
        times: i64,
        minutes: i64,
    ) -> Self {
        let (namespace, pod) = path.split_once('/').unwrap();
        let lines = (0..times).rev().map(|nth| {
            format!(
                "{} {line}",
                (ago(minutes) - Span::seconds(nth * 10)).to_rfc3339()
            )
        });
        self.logs
            .entry(LogId {
                namespace: namespace.into(),
                pod: pod.into(),
                container: container.into(),
                previous,
            })
            .or_default()
            .extend(lines);
        self
    }
}

/// OpenShift's operators.
impl World {
    pub fn degraded(self, operand: &Operand, controller: &str, message: &str) -> Self {
        let union = format!("{controller}Degraded: {message}");
        let world = self.condition(
            operand.kind.clone(),
            "cluster",
            &format!("{controller}Degraded=True"),
            message,
            3,
        );
        world.condition(
            Kind::ClusterOperator,
            operand.name,
            "Degraded=True",
            &union,
            1,
        )
    }

    pub fn revision(self, number: i64, minutes: i64, config: Value) -> Self {
        let status = json!({
            "metadata": {"creationTimestamp": ago(minutes)},
            "data": {"reason": "required configmap/config has changed"},
        });
        let world = self.add(
            Kind::ConfigMap,
            &format!("openshift-kube-apiserver/revision-status-{number}"),
            status,
        );
        world.add(
            Kind::ConfigMap,
            &format!("openshift-kube-apiserver/config-{number}"),
            json!({"data": {"config.yaml": config.to_string()}}),
        )
    }

    /// kube-apiserver's revision 8 has been on its way to `node` for `minutes`.
    pub fn rolling_out(self, node: &str, minutes: i64) -> Self {
        let statuses = MASTERS.map(
            |own| json!({"nodeName": own, "currentRevision": 7, "targetRevision": if own == node { 8 } else { 0 }}),
        );
        let installer = json!({
            "metadata": {"creationTimestamp": ago(minutes)},
            "spec": {"nodeName": node},
            "status": {"phase": "Succeeded"},
        });
        let world = self.patch(
            Kind::KubeApiServer,
            "cluster",
            json!({"status": {"latestAvailableRevision": 8, "nodeStatuses": statuses}}),
        );
        world.add(
            Kind::Pod,
            &format!("openshift-kube-apiserver/installer-8-{node}"),
            installer,
        )
    }

    /// An update that began `minutes` ago, and got as far as etcd ten minutes later.
    pub fn upgrading(self, minutes: i64) -> Self {
        let before = self.objects[&(Kind::ClusterVersion, "version".to_owned())]
            .items("status.history")[0]
            .clone();
        let history =
            json!([{"state": "Partial", "version": "4.18.2", "startedTime": ago(minutes)}, before]);
        self.patch(
            Kind::ClusterVersion,
            "version",
            json!({"status": {"desired": {"version": "4.18.2"}, "history": history}}),
        )
        .condition(
            Kind::ClusterVersion,
            "version",
            "Progressing=True",
            "Working towards 4.18.2",
            minutes,
        )
        .patch(
            Kind::ClusterOperator,
            "etcd",
            json!({"status": {"versions": [{"name": "operator", "version": "4.18.2"}]}}),
        )
        .condition(
            Kind::ClusterOperator,
            "etcd",
            "Progressing=False",
            "",
            minutes - 10,
        )
        .condition(
            Kind::ClusterOperator,
            "kube-apiserver",
            "Progressing=True",
            "",
            minutes - 1,
        )
    }

    pub fn certificate(self, name: &str, age_days: i64, life_days: i64) -> Self {
        let issued = ago(0) - Span::days(age_days);
        let annotations = json!({
            "auth.openshift.io/certificate-not-before": issued,
            "auth.openshift.io/certificate-not-after": issued + Span::days(life_days),
        });
        self.add(
            Kind::Secret,
            &format!("openshift-kube-apiserver/{name}"),
            json!({"metadata": {"annotations": annotations}}),
        )
    }

    pub fn connectivity(self, target: &str, endpoint: &str, reason: &str, minutes: i64) -> Self {
        let check = json!({
            "spec": {"targetEndpoint": endpoint},
            "status": {"conditions": [condition("Reachable=False", reason, "it failed", minutes)]},
        });
        self.add(
            Kind::ConnectivityCheck,
            &format!("openshift-network-diagnostics/source-to-{target}"),
            check,
        )
    }
}

/// Workloads and extensions.
impl World {
    /// A Deployment with one pod, `NAME-1`.
    pub fn workload(self, path: &str) -> Self {
        let name = path.split_once('/').unwrap().1;
        let template = json!({
            "metadata": {"labels": {"app": name}},
            "spec": {"serviceAccountName": name, "containers": [{"name": "main", "image": "registry.test/app:1"}]},
        });
        let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template});
        let mut pod = running_pod("worker-0", "main", json!({"app": name}));
        pod["metadata"]["ownerReferences"] = json!([{"kind": "ReplicaSet"}]);
        self.add(
            Kind::Deployment,
            path,
            json!({"spec": spec, "status": {"availableReplicas": 1}}),
        )
        .add(Kind::Pod, &format!("{path}-1"), pod)
    }

    pub fn workload_down(self, path: &str, waiting: &str, event: &str) -> Self {
        let pod = format!("{path}-1");
        let world = self
            .patch(
                Kind::Deployment,
                path,
                json!({"status": {"availableReplicas": 0}}),
            )
            .stop(&pod, "main", waiting, "Error");
        world
            .condition(Kind::Deployment, path, "Available=False", "", 20)
            .event(Kind::Pod, &pod, "Failed", event, 1)
    }

    /// The CRD of `Widget`, with its controller in the namespace `shop`.
    pub fn extension(self) -> Self {
        let names = json!({"kind": "Widget", "plural": "widgets"});
        let spec = json!({
            "group": "shop.test",
            "names": names,
            "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}}],
        });
        let rules = json!([{"apiGroups": ["shop.test"], "resources": ["widgets/status"], "verbs": ["update"]}]);
        let subjects =
            json!([{"kind": "ServiceAccount", "namespace": "shop", "name": "widget-operator"}]);
        self.add(
            Kind::Crd,
            "widgets.shop.test",
            json!({"spec": spec, "status": {"conditions": [condition("Established=True", "", "", LONG_AGO)]}}),
        )
        .add(Kind::ClusterRole, "widgets", json!({"rules": rules}))
        .add(
            Kind::ClusterRoleBinding,
            "widgets",
            json!({"roleRef": {"kind": "ClusterRole", "name": "widgets"}, "subjects": subjects}),
        )
        .workload("shop/widget-operator")
    }

    pub fn widget(self, name: &str, fields: Value) -> Self {
        self.add(
            Kind::new("Widget", "shop.test"),
            &format!("shop/{name}"),
            fields,
        )
    }

    pub fn lagging_widget(self, minutes: i64) -> Self {
        let metadata = json!({"generation": 2, "managedFields": [{"manager": "kubectl", "time": ago(minutes)}]});
        self.widget(
            "late",
            json!({"metadata": metadata, "status": {"observedGeneration": 1}}),
        )
    }

    /// A webhook on pods outside kube-system, whose Service does not exist.
    pub fn pod_webhook(self, policy: &str) -> Self {
        let exempt = json!({
            "matchExpressions": [{
                "key": "kubernetes.io/metadata.name",
                "operator": "NotIn",
                "values": ["kube-system"],
            }],
        });
        let rules = json!([{"operations": ["CREATE"], "apiGroups": [""], "resources": ["pods"]}]);
        let client = json!({"service": {"namespace": "mesh", "name": "hook"}});
        let webhook = json!({
            "name": "inject.mesh.test",
            "failurePolicy": policy,
            "namespaceSelector": exempt,
            "rules": rules,
            "clientConfig": client,
        });
        self.add(
            Kind::MutatingWebhooks,
            "injector",
            json!({"webhooks": [webhook]}),
        )
    }

    pub fn api_service(self, name: &str, reason: &str, message: &str) -> Self {
        let spec = json!({"group": name.split_once('.').unwrap().1, "service": {"namespace": "apps", "name": "api"}});
        self.add(
            Kind::ApiService,
            name,
            json!({"spec": spec, "status": {"conditions": [condition("Available=False", reason, message, 25)]}}),
        )
    }

    pub fn terminating(self, name: &str, obstacle: &str, message: &str) -> Self {
        let world = self.add(
            Kind::Namespace,
            name,
            json!({"metadata": {"deletionTimestamp": ago(20)}}),
        );
        world.condition(
            Kind::Namespace,
            name,
            &format!("{obstacle}=True"),
            message,
            20,
        )
    }
}
