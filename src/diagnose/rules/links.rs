//! Where each recovery is documented.

pub const AGGREGATION: &str =
    "https://kubernetes.io/docs/concepts/extend-kubernetes/api-extension/apiserver-aggregation/";
pub const CERT_MANAGER: &str = "https://cert-manager.io/docs/troubleshooting/";
pub const CRDS: &str = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/";
pub const CRD_VERSIONS: &str = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definition-versioning/";
pub const DEBUG_CLUSTER: &str = "https://kubernetes.io/docs/tasks/debug/debug-cluster/";
pub const ETCD_MAINTENANCE: &str = "https://etcd.io/docs/v3.5/op-guide/maintenance/";
pub const ETCD_MEMBERS: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/configure-upgrade-etcd/";
pub const ETCD_RECOVERY: &str = "https://etcd.io/docs/v3.5/op-guide/recovery/";
pub const ETCD_TUNING: &str = "https://etcd.io/docs/v3.5/tuning/";
pub const FINALIZERS: &str =
    "https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/";
pub const FLOW_CONTROL: &str =
    "https://kubernetes.io/docs/concepts/cluster-administration/flow-control/";
pub const HEALTH_CHECKS: &str = "https://kubernetes.io/docs/reference/using-api/health-checks/";
pub const IMAGES: &str = "https://kubernetes.io/docs/concepts/containers/images/";
pub const KUBEADM_CERTIFICATES: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-certs/";
pub const KUBEADM_RECONFIGURE: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-reconfigure/";
pub const KUBECONFIG: &str =
    "https://kubernetes.io/docs/tasks/debug/debug-cluster/troubleshoot-kubectl/";
pub const KUBELET_BOOTSTRAP: &str =
    "https://kubernetes.io/docs/reference/access-authn-authz/kubelet-tls-bootstrapping/";
pub const KUBELET_CERTIFICATE: &str = "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/troubleshooting-kubeadm/#kubelet-client-cert";
pub const LEASES: &str = "https://kubernetes.io/docs/concepts/architecture/leases/";
pub const LOAD_BALANCER: &str =
    "https://github.com/openshift/installer/blob/main/docs/dev/kube-apiserver-health-check.md";
pub const NETWORK_PLUGINS: &str =
    "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/network-plugins/";
pub const NODES: &str = "https://kubernetes.io/docs/reference/node/node-status/";
pub const NODE_PRESSURE: &str =
    "https://kubernetes.io/docs/concepts/scheduling-eviction/node-pressure-eviction/";
pub const OPENSHIFT_CERTIFICATES: &str = "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/scenario-3-expired-certs.html";
pub const OPENSHIFT_OPERATORS: &str =
    "https://docs.okd.io/latest/support/troubleshooting/troubleshooting-operator-issues.html";
pub const OPENSHIFT_UPDATE: &str =
    "https://docs.okd.io/latest/updating/understanding_updates/how-updates-work.html";
pub const OPERATORS: &str = "https://kubernetes.io/docs/concepts/extend-kubernetes/operator/";
pub const RBAC: &str = "https://kubernetes.io/docs/reference/access-authn-authz/rbac/";
pub const STATIC_PODS: &str =
    "https://github.com/openshift/cluster-kube-apiserver-operator#debugging";
pub const SYNC_WAVES: &str = "https://argo-cd.readthedocs.io/en/stable/user-guide/sync-waves/";
pub const VERSION_SKEW: &str = "https://kubernetes.io/releases/version-skew-policy/";
pub const WEBHOOKS: &str =
    "https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/";
pub const ADMISSION: &str =
    "https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/";
pub const CLOUD_CONTROLLER: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/running-cloud-controller/";
pub const DEBUG_DNS: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/dns-debugging-resolution/";
pub const DEBUG_PODS: &str = "https://kubernetes.io/docs/tasks/debug/debug-application/debug-pods/";
pub const DEBUG_SERVICES: &str =
    "https://kubernetes.io/docs/tasks/debug/debug-application/debug-service/";
pub const HIGH_AVAILABILITY: &str =
    "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/high-availability/";
pub const KMS: &str = "https://kubernetes.io/docs/tasks/administer-cluster/kms-provider/";
pub const NETWORK_POLICIES: &str =
    "https://kubernetes.io/docs/concepts/services-networking/network-policies/";
pub const PKI: &str = "https://kubernetes.io/docs/setup/best-practices/certificates/";
pub const PORTS: &str = "https://kubernetes.io/docs/reference/networking/ports-and-protocols/";
pub const SCHEDULING: &str =
    "https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/";
pub const TO_NODES: &str =
    "https://kubernetes.io/docs/concepts/architecture/control-plane-node-communication/";
pub const OPENSHIFT_PROXY: &str = "https://docs.okd.io/latest/networking/configuring_network_settings/enable-cluster-wide-proxy.html";
pub const KUBEADM_TROUBLE: &str = "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/troubleshooting-kubeadm/";
pub const MANIFESTS: &str = "https://kubernetes.io/docs/tasks/configure-pod-container/static-pod/";
pub const RUNTIMES: &str =
    "https://kubernetes.io/docs/setup/production-environment/container-runtimes/";
pub const CGROUPS: &str = "https://kubernetes.io/docs/concepts/architecture/cgroups/";
pub const INSTALL_KUBEADM: &str =
    "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/install-kubeadm/";
pub const ENCRYPTION: &str = "https://kubernetes.io/docs/tasks/administer-cluster/encrypt-data/";
pub const K3S_TOKEN: &str = "https://docs.k3s.io/cli/token";
pub const CLOCKS: &str = "https://chrony-project.org/faq.html";
pub const OPENSHIFT_BALANCERS: &str = "https://docs.okd.io/latest/installing/installing_platform_agnostic/installing-platform-agnostic.html";
pub const OPENSHIFT_DEGRADED: &str = "https://github.com/openshift/runbooks/blob/master/alerts/cluster-monitoring-operator/ClusterOperatorDegraded.md";
pub const OPENSHIFT_UNAVAILABLE: &str = "https://github.com/openshift/runbooks/blob/master/alerts/cluster-monitoring-operator/ClusterOperatorDown.md";
pub const OPENSHIFT_DRAIN: &str = "https://github.com/openshift/runbooks/blob/master/alerts/machine-config-operator/MachineConfigControllerDrainError.md";
pub const OPENSHIFT_MACHINE_CONFIG: &str =
    "https://docs.okd.io/latest/machine_configuration/index.html";
pub const OPENSHIFT_UNMANAGED: &str = "https://docs.okd.io/latest/architecture/architecture-installation.html#unmanaged-operators_architecture-installation";
pub const DRAINING: &str = "https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/";
pub const K3S_AIR_GAP: &str = "https://docs.k3s.io/installation/airgap";
pub const APISERVICE_RACE: &str = "https://github.com/kubernetes/kubernetes/issues/118103";
