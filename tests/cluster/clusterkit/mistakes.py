"""Wrong settings, each of which calls for a repair of its own. The expected answers are model-labelled."""

from .addresses import LAPTOP
from .judge import Expected
from .kubeadm import Shape, serves
from .shell import Json
from .steps import (
    API_IS_DOWN,
    MANIFESTS,
    RESTART_COREDNS,
    Fault,
    Step,
    add_flag,
    change,
    create,
    edit,
    leaderless,
    lists,
)

API_SERVER = f"{MANIFESTS}/kube-apiserver.yaml"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
SYSTEM = "kubectl -n kube-system"
NEW_COREDNS_PODS = Step(LAPTOP, RESTART_COREDNS)


def _policy(kind: str, spec: Json) -> Json:
    metadata = {"name": "pods-need-an-owner"}
    return {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


NEW_PODS = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
DEMAND_AN_OWNER = create(
    _policy(
        "ValidatingAdmissionPolicy",
        {
            "matchConstraints": {"resourceRules": [NEW_PODS]},
            "validations": [{"expression": "has(object.metadata.labels.owner)"}],
        },
    ),
    _policy("ValidatingAdmissionPolicyBinding", {"policyName": "pods-need-an-owner", "validationActions": ["Deny"]}),
)

ON_A_MACHINE = [
    Fault(
        "etcd-port-mistyped",
        "The only API server is told the wrong port for its etcd.",
        [edit("master-0", API_SERVER, "/--etcd-servers/s/2379/2397/")],
        Expected("critical", "config", "2397", says="etcd"),
        shows=API_IS_DOWN,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "static-pod-path-mistyped",
        "The only master's kubelet looks for its manifests in a folder that does not exist.",
        [edit("master-0", KUBELET_CONFIG, "/staticPodPath/s/manifests/manifest/", "systemctl restart kubelet")],
        Expected("critical", "config", "staticPodPath", says="manifest"),
        shows=API_IS_DOWN,
        settle=30,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "apiserver-memory-limited",
        "The only API server was given a memory limit that it cannot start in.",
        [edit("master-0", API_SERVER, r"/^    resources:/a\      limits:\n        memory: 60Mi")],
        Expected("critical", "node apiserver config", "kube-apiserver", says="memory|OOM"),
        shows=API_IS_DOWN,
        settle=60,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "apiserver-manifest-deleted",
        "The manifest of master-1's API server was deleted, and there is no copy.",
        [change("master-1", API_SERVER, f"rm {API_SERVER}")],
        Expected("critical", "config", "master-1", says="manifest", machine="master-1"),
        shows=f"! {serves('master-1')}",
        settle=80,
        read=["master-1"],
    ),
    Fault(
        "scheduler-feature-gate-unknown",
        "The only scheduler was given a feature gate that does not exist.",
        [add_flag("master-0", "kube-scheduler", "--feature-gates=FastLane=true")],
        Expected("critical", "config", "kube-scheduler", says="FastLane"),
        shows=leaderless("kube-scheduler"),
        settle=10,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "containerd-config-broken",
        "A line that is no TOML was pasted into the configuration of the worker's containerd.",
        [edit("worker-0", "/etc/containerd/config.toml", "1a use the mirror", "systemctl restart containerd || :")],
        Expected("warning", "config", "worker-0", says="config.toml", machine="worker-0"),
        shows=lists("nodes", "worker-0 +NotReady"),
        settle=10,
        read=["worker-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "containerd-hung",
        "The worker's containerd runs, but answers no call.",
        [Step("worker-0", "pkill -STOP -x containerd", "pkill -CONT -x containerd")],
        Expected("warning", "node", "worker-0", says="containerd|runtime", machine="worker-0"),
        shows=lists("nodes", "worker-0 +NotReady"),
        settle=20,
        read=["worker-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "hostname-changed",
        "The worker came back with another host name, which its kubelet's certificate does not have.",
        [
            Step(
                "worker-0",
                "hostname ip-192-0-2-21; hostname > /etc/hostname; systemctl restart kubelet",
                "hostname worker-0; hostname > /etc/hostname; systemctl restart kubelet",
            )
        ],
        Expected("warning", "node", "worker-0", says="name"),
        shows=lists("nodes", "worker-0 +NotReady"),
        settle=10,
        read=["192.0.2.21"],
        shape=Shape.SINGLE_MASTER,
    ),
]

THROUGH_THE_API = [
    Fault(
        "every-node-cordoned",
        "Both nodes were left cordoned, so new CoreDNS pods have nowhere to run.",
        [Step(LAPTOP, "kubectl cordon master-0 worker-0", "kubectl uncordon master-0 worker-0"), NEW_COREDNS_PODS],
        Expected("critical warning", "node", says="cordon"),
        shows=lists("pods", "coredns.*Pending"),
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "policy-denies-system-pods",
        "An admission policy for applications spares no namespace, so CoreDNS gets no new pods.",
        [DEMAND_AN_OWNER, Step(LAPTOP, "sleep 5"), NEW_COREDNS_PODS],
        Expected("critical warning", "config", "pods-need-an-owner", says="policy"),
        shows=lists("events", "FailedCreate.*pods-need-an-owner"),
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "pod-security-enforced",
        "kube-system was labelled restricted, so kube-proxy gets no new pods.",
        [
            Step(
                LAPTOP,
                "kubectl label namespace kube-system pod-security.kubernetes.io/enforce=restricted",
                "kubectl label namespace kube-system pod-security.kubernetes.io/enforce-",
            ),
            Step(LAPTOP, f"{SYSTEM} delete pod -l k8s-app=kube-proxy"),
        ],
        Expected("critical warning", "config", "kube-proxy", says="Pod ?Security"),
        shows=lists("events", "FailedCreate.*PodSecurity"),
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "coredns-memory-limited",
        "CoreDNS was given too little memory to start in.",
        [
            Step(
                LAPTOP,
                f"{SYSTEM} set resources deployment/coredns --requests memory=6Mi --limits memory=6Mi",
                f"{SYSTEM} rollout undo deployment/coredns",
            ),
            NEW_COREDNS_PODS,
        ],
        Expected("critical warning", "network", "coredns", says="OOM|memory"),
        shows=lists("pods", "coredns.*(OOMKilled|CrashLoopBackOff)"),
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "serving-request-not-approved",
        "The worker's kubelet asks for a serving certificate, which nothing approves. Its logs cannot be read.",
        [edit("worker-0", KUBELET_CONFIG, "$a serverTLSBootstrap: true", "systemctl restart kubelet")],
        Expected("warning", "certificate", "worker-0", says="approv|pending"),
        shows=lists("csr", "kubelet-serving.*Pending"),
        settle=600,  # Where an approver runs, it is given that long.
        shape=Shape.SINGLE_MASTER,
    ),
]

MISTAKES = [*ON_A_MACHINE, *THROUGH_THE_API]
