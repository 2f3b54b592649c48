//! Where each recovery is documented. `conclusions::advise` replaces a page that does not fit the distribution.

pub const ADMISSION: &str =
    "https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/";
pub const AGGREGATION: &str =
    "https://kubernetes.io/docs/tasks/extend-kubernetes/configure-aggregation-layer/";
pub const APISERVICE_RACE: &str = "https://github.com/kubernetes/kubernetes/issues/118103";
pub const CERT_MANAGER: &str = "https://cert-manager.io/docs/troubleshooting/";
pub const CGROUPS: &str = "https://kubernetes.io/docs/concepts/architecture/cgroups/";
pub const CLOCKS: &str = "https://chrony-project.org/faq.html";
pub const CLOUD_CONTROLLER: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/running-cloud-controller/";
pub const CRDS: &str = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/";
pub const CRD_VERSIONS: &str = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definition-versioning/";
pub const CRICTL: &str = "https://kubernetes.io/docs/tasks/debug/debug-cluster/crictl/";
pub const DEBUG_CLUSTER: &str = "https://kubernetes.io/docs/tasks/debug/debug-cluster/";
pub const DEBUG_DNS: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/dns-debugging-resolution/";
pub const DEBUG_PODS: &str = "https://kubernetes.io/docs/tasks/debug/debug-application/debug-pods/";
pub const DEBUG_SERVICES: &str =
    "https://kubernetes.io/docs/tasks/debug/debug-application/debug-service/";
pub const DRAINING: &str = "https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/";
pub const ENCRYPTION: &str = "https://kubernetes.io/docs/tasks/administer-cluster/encrypt-data/";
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
pub const HIGH_AVAILABILITY: &str =
    "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/high-availability/";
pub const IMAGES: &str = "https://kubernetes.io/docs/concepts/containers/images/";
pub const INSTALL_KUBEADM: &str =
    "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/install-kubeadm/";
pub const K3S_AIR_GAP: &str = "https://docs.k3s.io/installation/airgap";
pub const K3S_TOKEN: &str = "https://docs.k3s.io/cli/token";
pub const KMS: &str = "https://kubernetes.io/docs/tasks/administer-cluster/kms-provider/";
pub const KONNECTIVITY: &str =
    "https://kubernetes.io/docs/tasks/extend-kubernetes/setup-konnectivity/";
pub const KUBEADM_CERTIFICATES: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-certs/";
pub const KUBEADM_NAMES: &str = "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-reconfigure/#reflecting-clusterconfiguration-changes-on-control-plane-nodes";
pub const KUBEADM_RECONFIGURE: &str =
    "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-reconfigure/";
pub const KUBEADM_RENEWAL: &str = "https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-certs/#manual-certificate-renewal";
pub const KUBECONFIG: &str =
    "https://kubernetes.io/docs/tasks/debug/debug-cluster/troubleshoot-kubectl/";
pub const KUBELET_BOOTSTRAP: &str =
    "https://kubernetes.io/docs/reference/access-authn-authz/kubelet-tls-bootstrapping/";
pub const KUBELET_CERTIFICATE: &str = "https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/troubleshooting-kubeadm/#kubelet-client-cert";
pub const LEASES: &str = "https://kubernetes.io/docs/concepts/architecture/leases/";
pub const LOAD_BALANCER: &str =
    "https://github.com/kubernetes/kubeadm/blob/main/docs/ha-considerations.md";
pub const MANIFESTS: &str = "https://kubernetes.io/docs/tasks/configure-pod-container/static-pod/";
pub const NETWORK_PLUGINS: &str =
    "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/network-plugins/";
pub const NETWORK_POLICIES: &str =
    "https://kubernetes.io/docs/concepts/services-networking/network-policies/";
pub const NODES: &str = "https://kubernetes.io/docs/reference/node/node-status/";
pub const NODE_PRESSURE: &str =
    "https://kubernetes.io/docs/concepts/scheduling-eviction/node-pressure-eviction/";
pub const OPERATORS: &str = "https://kubernetes.io/docs/concepts/extend-kubernetes/operator/";
pub const PKI: &str = "https://kubernetes.io/docs/setup/best-practices/certificates/";
pub const PORTS: &str = "https://kubernetes.io/docs/reference/networking/ports-and-protocols/";
pub const PROXY: &str = "https://pkg.go.dev/golang.org/x/net/http/httpproxy#Config";
pub const RBAC: &str = "https://kubernetes.io/docs/reference/access-authn-authz/rbac/";
pub const RUNTIMES: &str =
    "https://kubernetes.io/docs/setup/production-environment/container-runtimes/";
pub const SCHEDULING: &str =
    "https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/";
pub const SYNC_WAVES: &str = "https://argo-cd.readthedocs.io/en/stable/user-guide/sync-waves/";
pub const VERSION_SKEW: &str = "https://kubernetes.io/releases/version-skew-policy/";
pub const WEBHOOKS: &str =
    "https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/";

// For what only OpenShift has.
pub const OPENSHIFT_BALANCERS: &str = "https://docs.okd.io/latest/installing/installing_platform_agnostic/installing-platform-agnostic.html";
pub const OPENSHIFT_CERTIFICATES: &str = "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/disaster_recovery/scenario-3-expired-certs.html";
pub const OPENSHIFT_DEGRADED: &str = "https://github.com/openshift/runbooks/blob/master/alerts/cluster-monitoring-operator/ClusterOperatorDegraded.md";
pub const OPENSHIFT_DRAIN: &str = "https://github.com/openshift/runbooks/blob/master/alerts/machine-config-operator/MachineConfigControllerDrainError.md";
pub const OPENSHIFT_MACHINE_CONFIG: &str =
    "https://docs.okd.io/latest/machine_configuration/index.html";
pub const OPENSHIFT_NODES: &str =
    "https://docs.okd.io/latest/support/troubleshooting/verifying-node-health.html";
pub const OPENSHIFT_OPERATORS: &str =
    "https://docs.okd.io/latest/support/troubleshooting/troubleshooting-operator-issues.html";
pub const OPENSHIFT_PAUSING: &str = "https://docs.okd.io/latest/support/troubleshooting/troubleshooting-operator-issues.html#troubleshooting-disabling-autoreboot-mco_troubleshooting-operator-issues";
pub const OPENSHIFT_STATIC_PODS: &str =
    "https://github.com/openshift/cluster-kube-apiserver-operator#debugging";
pub const OPENSHIFT_UNAVAILABLE: &str = "https://github.com/openshift/runbooks/blob/master/alerts/cluster-monitoring-operator/ClusterOperatorDown.md";
pub const OPENSHIFT_UNMANAGED: &str = "https://docs.okd.io/latest/architecture/architecture-installation.html#unmanaged-operators_architecture-installation";
pub const OPENSHIFT_UPDATE: &str =
    "https://docs.okd.io/latest/updating/understanding_updates/how-updates-work.html";
