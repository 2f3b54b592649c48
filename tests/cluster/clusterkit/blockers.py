"""What stops an upgrade. Each is planted, `preflight` must name it, and then the upgrade runs into it."""

import shlex

from . import widgets, work
from .addresses import LAPTOP, REGISTRY
from .judge import Expected
from .kubeadm import FIRST_MASTER, Shape
from .objects import deployment
from .steps import MANIFESTS, UNTIL_WHOLE, Fault, Step, create, edit, edit_object, lists

SHAPE = Shape.PREVIOUS_SINGLE_MASTER
GATE = "ElasticIndexedJob"
FLAG = "--register-schedulable=true"
KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
UPGRADE_THE_MASTER = [
    Step(FIRST_MASTER, work.kubeadm_upgrade(FIRST_MASTER)),
    work.upgrade_kubelet(FIRST_MASTER),
    UNTIL_WHOLE,
    Step("worker-0", work.kubeadm_upgrade("worker-0")),
]


def _in_the_background(script: str) -> Step:
    """As a script that upgrades the cluster, which waits or tries again for as long as it takes."""
    return Step(FIRST_MASTER, f"systemd-run --unit upgrade --setenv HOME=/root bash -c {shlex.quote(script)}")


def _upgrade_says(words: str) -> str:
    return f"ssh {FIRST_MASTER} journalctl -u upgrade | grep {shlex.quote(words)}"


DRAIN_THE_WORKER = _in_the_background(
    "until kubectl drain worker-0 --ignore-daemonsets; do sleep 5; done; kubectl uncordon worker-0"
)

BLOCKERS = [
    Fault(
        "upgrade-held-by-a-budget",
        "An application's only pod has a budget that allows no eviction, so its node is never drained.",
        [Step(LAPTOP, undo="kubectl delete pdb checkout"), *UPGRADE_THE_MASTER, DRAIN_THE_WORKER],
        Expected("warning", "upgrade", "checkout", says="budget"),
        shows=_upgrade_says("violate the pod's disruption budget"),
        settle=70,
        shape=SHAPE,
        given=[
            create(deployment("default", "checkout")),
            Step(LAPTOP, "kubectl create pdb checkout --selector app=checkout --min-available 1"),
            Step(LAPTOP, "kubectl rollout status deployment/checkout"),
        ],
        blocker="budget default/checkout",
    ),
    Fault(
        "upgrade-held-by-a-bare-pod",
        "Someone left a pod without a controller on the worker, so kubectl will not drain that.",
        [Step(LAPTOP, undo="kubectl delete pod debug --now"), *UPGRADE_THE_MASTER, DRAIN_THE_WORKER],
        Expected("warning", "upgrade", "debug", says="no controller"),
        shows=_upgrade_says("declare no controller"),
        settle=70,
        shape=SHAPE,
        given=[
            Step(LAPTOP, f"kubectl run debug --image {REGISTRY}/busybox:1 -- sleep 1000000"),
            Step(LAPTOP, "kubectl wait --for=condition=Ready --timeout=60s pod/debug"),
        ],
        blocker="pod default/debug",
    ),
    Fault(
        "upgrade-evicts-a-webhook",
        "The drain evicts the only pod of a fail-closed webhook, so no pod can be created while that node is away.",
        [
            *UPGRADE_THE_MASTER,
            Step(LAPTOP, "kubectl drain worker-0 --ignore-daemonsets", "kubectl uncordon worker-0"),
        ],
        Expected("critical", "webhook node", "widgets", says="endpoint|no working pod|cordoned"),
        shows="kubectl run new --image none --dry-run=server 2>&1 | grep 'failed calling webhook'",
        settle=20,
        shape=SHAPE,
        given=[
            *widgets.INSTALL,
            Step(
                LAPTOP,
                f"""
                {widgets.KUBECTL} delete pdb widgets-webhook
                {widgets.KUBECTL} patch deployment widgets-webhook --type merge \
                    -p '{{"spec": {{"replicas": 1, "template": {{"spec": {{"tolerations": null}}}}}}}}'
                {widgets.KUBECTL} rollout status deployment/widgets-webhook
                kubectl patch validatingwebhookconfiguration widgets --type json \
                    -p '[{{"op": "remove", "path": "/webhooks/0/namespaceSelector/matchExpressions/0/values/1"}}]'""",
            ),
        ],
        blocker="webhook widgets",
    ),
    Fault(
        "upgrade-drops-a-feature-gate",
        "The API server is given a feature gate that the new release no longer has, so the new one exits.",
        [
            Step(FIRST_MASTER, undo=f"systemctl stop upgrade; sed -i /{GATE}/d {MANIFESTS}/kube-apiserver.yaml"),
            _in_the_background(work.kubeadm_upgrade(FIRST_MASTER)),
        ],
        Expected("critical", "config", GATE, says="gate"),
        shows=f"ssh {FIRST_MASTER} grep -rq unrecognized.feature.gate /var/log/pods",
        settle=30,
        read=[FIRST_MASTER],
        shape=SHAPE,
        given=[
            edit_object(
                "configmap/kubeadm-config",
                f"s/apiServer: {{}}/apiServer: {{extraArgs: [{{name: feature-gates, value: {GATE}=true}}]}}/",
            ),
            *work.set_flag(FIRST_MASTER, "kube-apiserver", "feature-gates", f"{GATE}=true"),
        ],
        blocker=GATE,
    ),
    Fault(
        "upgrade-drops-a-kubelet-flag",
        "The worker's kubelet is given a flag that the new release no longer has, so the new one exits.",
        [
            Step("worker-0", undo=f"sed -i 's/{FLAG}//' {KUBELET_FLAGS}; systemctl restart kubelet"),
            *UPGRADE_THE_MASTER,
            work.upgrade_kubelet("worker-0"),
        ],
        Expected("warning", "config", "worker-0", says="register-schedulable", machine="worker-0"),
        shows=lists("nodes", "worker-0 +NotReady"),
        settle=10,
        read=["worker-0"],
        shape=SHAPE,
        given=[edit("worker-0", KUBELET_FLAGS, f's/="/="{FLAG} /', "systemctl restart kubelet")],
        blocker="register-schedulable",
    ),
]
