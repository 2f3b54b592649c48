"""Ordinary work on a healthy cluster, done as Kubernetes' guides say. None of it is a fault."""

import time

from .addresses import LAPTOP, MASTERS
from .images import KUBERNETES
from .kubeadm import FIRST_MASTER, PREFLIGHT, Cluster, install
from .objects import deployment, namespace
from .shell import wait
from .steps import CONTROL_PLANE, ETCDCTL, MANIFESTS, UNTIL_WHOLE, Step, create, retry

FIRMWARE_SECONDS = 20

BROKEN_APPLICATIONS = create(
    namespace("shop"),
    deployment("shop", "cart", "echo 'dial tcp 10.96.4.4:5432: connection refused'; exit 1"),
    deployment("shop", "search", image="search:2"),
    deployment("shop", "reports", resources={"requests": {"cpu": "64"}}),
)


def drain(node: str) -> Step:
    script = retry(f"kubectl drain {node} --ignore-daemonsets --delete-emptydir-data")
    return Step(LAPTOP, script, f"kubectl uncordon {node}")


def while_drained(node: str, *steps: Step) -> list[Step]:
    return [drain(node), *steps, UNTIL_WHOLE, Step(LAPTOP, drain(node).undo)]


def reboot(node: str) -> list[Step]:
    return while_drained(node, Step(node, _reboot))


def renew_certificates(master: str) -> list[Step]:
    """Each static pod is then restarted by moving its manifest away and back."""
    restarts = [
        Step(
            master,
            f"""
            mv {MANIFESTS}/{program}.yaml /root
            {retry(f'[ -z "$(crictl ps -q --name ^{program})" ]')}
            mv /root/{program}.yaml {MANIFESTS}
            {_until_it_runs(program)}""",
        )
        for program in CONTROL_PLANE
    ]
    return [Step(master, "kubeadm certs renew all"), *restarts, UNTIL_WHOLE]


def set_flag(master: str, program: str, flag: str, value: str) -> list[Step]:
    """Saves the manifest in place. `value` is expanded by the shell."""
    script = f"""
        old=$(crictl ps -q --name ^{program})
        sed -e '/- --{flag}=/d' -e "/- {program}$/a\\    - --{flag}={value}" {MANIFESTS}/{program}.yaml > /root/edited
        cat /root/edited > {MANIFESTS}/{program}.yaml
        {retry(f'[ "$(crictl ps -q --name ^{program})" != "$old" ]')}
        {_until_it_runs(program)}"""
    return [Step(master, script), UNTIL_WHOLE]


def join_and_leave(worker: str) -> list[Step]:
    return [
        Step(worker, Cluster.join),
        Step(LAPTOP, retry(f"kubectl wait --for=condition=Ready node/{worker}") + "; sleep 30"),
        drain(worker),
        Step(worker, "kubeadm reset --force"),
        Step(LAPTOP, f"kubectl delete node {worker}"),
        Step(worker, Cluster.power_off),
    ]


def upgrade() -> list[Step]:
    steps = []
    for node in (*MASTERS, "worker-0"):
        steps += [Step(node, kubeadm_upgrade(node)), *while_drained(node, upgrade_kubelet(node))]
    return steps


def kubeadm_upgrade(node: str) -> str:
    # kubeadm knows no way from our CoreDNS to its own.
    options = f"{PREFLIGHT},CoreDNSUnsupportedPlugins,CoreDNSMigration --skip-phases addon/coredns"
    verb = f"apply v{KUBERNETES} --yes" if node == FIRST_MASTER else "node"
    return f"{install(KUBERNETES, 'kubeadm')}; kubeadm upgrade {verb} {options}"


def upgrade_kubelet(node: str) -> Step:
    return Step(node, f"{install(KUBERNETES, 'kubelet', 'kubectl')}; systemctl restart kubelet; sleep 10")


def _until_it_runs(program: str) -> str:
    if program == "etcd":
        return retry(f"{ETCDCTL} endpoint health")
    return retry(f'[ -n "$(crictl ps -q --name ^{program})" ]')


def _reboot(cluster: Cluster, machine: str) -> None:
    # In a pid namespace, a reboot only ends the first process.
    cluster.sh(machine, "systemctl reboot", check=False)
    wait(f"{machine} to shut down", lambda: not cluster.pid(machine))
    cluster.power_off(machine)
    time.sleep(FIRMWARE_SECONDS)
    cluster.power_on(machine)
