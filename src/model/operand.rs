//! The static pods of a control plane, and the namespaces of the system.

use super::{Kind, Object, Scope};

/// One of the four static pods of a control plane, and where OpenShift and kubeadm keep it.
#[derive(Debug, PartialEq)]
pub struct Operand {
    /// Also the name of its main container and its ClusterOperator, and kubeadm's `component` label.
    pub name: &'static str,
    /// The kind of its operator's resource.
    pub kind: Kind,
    pub namespace: &'static str,
    pub operator_namespace: &'static str,
    pub operator_deployment: &'static str,
    app_label: &'static str,
}

impl Operand {
    pub const API_SERVER: &Operand = &Operand {
        name: "kube-apiserver",
        kind: Kind::KubeApiServer,
        namespace: "openshift-kube-apiserver",
        operator_namespace: "openshift-kube-apiserver-operator",
        operator_deployment: "kube-apiserver-operator",
        app_label: "openshift-kube-apiserver",
    };
    pub const ETCD: &Operand = &Operand {
        name: "etcd",
        kind: Kind::Etcd,
        namespace: "openshift-etcd",
        operator_namespace: "openshift-etcd-operator",
        operator_deployment: "etcd-operator",
        app_label: "etcd",
    };
    pub const CONTROLLER_MANAGER: &Operand = &Operand {
        name: "kube-controller-manager",
        kind: Kind::KubeControllerManager,
        namespace: "openshift-kube-controller-manager",
        operator_namespace: "openshift-kube-controller-manager-operator",
        operator_deployment: "kube-controller-manager-operator",
        app_label: "kube-controller-manager",
    };
    pub const SCHEDULER: &Operand = &Operand {
        name: "kube-scheduler",
        kind: Kind::KubeScheduler,
        namespace: "openshift-kube-scheduler",
        operator_namespace: "openshift-kube-scheduler-operator",
        operator_deployment: "openshift-kube-scheduler-operator",
        app_label: "openshift-kube-scheduler",
    };
    pub const ALL: [&Operand; 4] = [
        Self::API_SERVER,
        Self::ETCD,
        Self::CONTROLLER_MANAGER,
        Self::SCHEDULER,
    ];
    /// Those of which only the leader works.
    pub const ELECTED: [&Operand; 2] = [Self::CONTROLLER_MANAGER, Self::SCHEDULER];

    /// The static pods and their operators live in these, on OpenShift.
    pub fn namespaces() -> impl Iterator<Item = &'static str> {
        Self::ALL
            .into_iter()
            .flat_map(|operand| [operand.namespace, operand.operator_namespace])
    }

    pub fn is_control_plane_namespace(namespace: &str) -> bool {
        namespace == "kube-system" || Self::namespaces().any(|own| own == namespace)
    }

    pub fn is_system_namespace(namespace: &str) -> bool {
        namespace.starts_with("kube-") || namespace.starts_with("openshift-")
    }

    pub fn kubeadm_pods() -> Scope {
        Scope::within(Kind::Pod, "kube-system").with_label("tier", "control-plane")
    }

    /// Goes by label, since a name's prefix would match the guard pods too.
    pub fn runs_in(&self, pod: &Object) -> bool {
        match pod.namespace() {
            // Talos and kOps label theirs with `k8s-app`.
            "kube-system" => ["component", "k8s-app"]
                .iter()
                .any(|key| pod.label(key) == Some(self.name)),
            namespace => namespace == self.namespace && pod.label("app") == Some(self.app_label),
        }
    }
}
