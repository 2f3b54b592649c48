"""What a fault is made of, and how it is injected and undone."""

import json
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .addresses import LAPTOP, MASTERS
from .judge import Expected
from .kubeadm import Cluster, Shape
from .shell import Failure, Json, wait

MANIFESTS, PKI = "/etc/kubernetes/manifests", "/etc/kubernetes/pki"
CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
ETCDCTL = (
    f"etcdctl --cacert {PKI}/etcd/ca.crt --cert {PKI}/etcd/peer.crt --key {PKI}/etcd/peer.key --command-timeout 30s"
)
API_IS_DOWN = "! kubectl --request-timeout=5s get nodes"
RESTART_COREDNS = "kubectl -n kube-system delete pod -l k8s-app=kube-dns --wait=false"
# For `openssl x509`: as if issued a year ago.
LAST_YEAR = "-not_before $(date -ud '-365 days -1 hour' +%y%m%d%H%M%SZ) -not_after $(date -ud '-1 hour' +%y%m%d%H%M%SZ)"

# A shell script to run on a machine, or something to do to that machine from outside.
Action = str | Callable[[Cluster, str], None]


@dataclass(frozen=True)
class Step:
    machine: str
    do: Action = ""
    undo: Action = ""


@dataclass(frozen=True)
class Fault:
    name: str
    why: str
    steps: Sequence[Step]
    expected: Expected
    shows: str = "true"  # A script for the laptop that succeeds once the fault has bitten.
    settle: int = 45  # Seconds from then until the knock-on symptoms are there.
    read: Sequence[str] = ()  # The machines that an engineer would pass to --node, by name or address.
    shape: Shape = Shape.THREE_MASTERS
    given: Sequence[Step] = ()  # Done before the clock starts, and never undone. It leaves the cluster healthy.
    by_hand: Sequence[Step] = ()  # What a person does at the step of its fix that has no command.
    blocker: str = ""  # A pattern for the stop that `preflight` must give beforehand.
    upgrades: Sequence[str] = ()  # The nodes that `watch` must show under way, in this order.


def prepare(cluster: Cluster, fault: Fault) -> None:
    if cluster.shape is not fault.shape:
        raise Failure(f"{fault.name} needs `cluster up {fault.shape}`")
    perform(cluster, fault.given)
    cluster.wait_until_whole()


def inject(cluster: Cluster, fault: Fault) -> None:
    """Returns when the fault has bitten and its symptoms have settled."""
    _note_injected(cluster, [*injected(cluster), fault.name])
    perform(cluster, fault.steps)
    script = f"({fault.shows}) >&2 && echo yes"
    wait(f"{fault.name} to show", lambda: cluster.sh(LAPTOP, script, check=False), pause=4)
    time.sleep(fault.settle)


def undo(cluster: Cluster, fault: Fault) -> None:
    _note_injected(cluster, [name for name in injected(cluster) if name != fault.name])
    for step in reversed(fault.steps):
        _act(cluster, step.machine, step.undo)


def injected(cluster: Cluster) -> list[str]:
    """The names of the faults that stand."""
    journal = cluster.dir / "faults"
    return journal.read_text().split() if journal.exists() else []


def perform(cluster: Cluster, steps: Sequence[Step]) -> None:
    for step in steps:
        _act(cluster, step.machine, step.do)


def _note_injected(cluster: Cluster, names: list[str]) -> None:
    (cluster.dir / "faults").write_text("\n".join(names))


def _act(cluster: Cluster, machine: str, action: Action) -> None:
    try:
        if callable(action):
            action(cluster, machine)
        elif action:
            cluster.sh(machine, action)
    except Failure as failure:
        raise Failure(f"on {machine}: {failure}") from None


# ---- Steps ----

UNTIL_WHOLE = Step(LAPTOP, lambda cluster, _: cluster.wait_until_whole())


def stop(machine: str, unit: str) -> Step:
    return Step(machine, f"systemctl stop {unit}", f"systemctl start {unit}")


def power_off(machine: str) -> Step:
    return Step(machine, Cluster.power_off, Cluster.power_on)


def change(machine: str, path: str, script: str, then: str = ":") -> Step:
    """Runs `script` on the file or folder `path`. Undoing puts a copy back. Both are followed by `then`."""
    saved = f"/root/{Path(path).name}.tar"
    return Step(machine, f"tar -cPf {saved} {path}\n{script}\n{then}", f"tar -xPf {saved}\n{then}")


def edit(machine: str, path: str, sed: str, then: str = ":") -> Step:
    """Saves the file in place, as most editors do."""
    return change(machine, path, f"sed {shlex.quote(sed)} {path} > /root/edited; cat /root/edited > {path}", then)


def add_flag(machine: str, program: str, flag: str) -> Step:
    return edit(machine, f"{MANIFESTS}/{program}.yaml", rf"/- {program}$/a\    - {flag}")


def block_port(machine: str, port: int) -> Step:
    """Drops what comes in to that port, and from it."""
    rules = [
        "add table inet firewall",
        "add chain inet firewall input { type filter hook input priority 0; }",
        *(f"add rule inet firewall input iifname eth0 tcp {end} {port} drop" for end in ("dport", "sport")),
    ]
    return Step(machine, f"nft '{'; '.join(rules)}'", "nft delete table inet firewall")


def create(*objects: Json) -> Step:
    listing = shlex.quote(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    delete = f"kubectl delete --ignore-not-found --wait=false -f - <<< {listing}"
    return Step(LAPTOP, f"kubectl apply -f - <<< {listing}", retry(delete))


def edit_object(name: str, sed: str, then: str = ":") -> Step:
    """Edits an object of kube-system. Undoing puts a copy back. Both are followed by `then`."""
    saved = f'"$KUBECONFIG.{name.replace("/", ".")}"'
    kubectl = "kubectl -n kube-system"
    do = f"""
        {kubectl} get {name} -o yaml | grep -v '^  resourceVersion:' > {saved}
        sed {shlex.quote(sed)} {saved} | {kubectl} replace -f -
        {then}"""
    return Step(LAPTOP, do, f"{kubectl} replace -f {saved}\n{then}")


def rejoin_etcd(master: str) -> Step:
    """Does nothing. Undoing it replaces the master's etcd member with an empty one."""
    peer = next(address for name, address in MASTERS.items() if name != master)
    etcdctl = f"{ETCDCTL} --endpoints https://{peer}:2379"
    members = ",".join(f"{name}=https://{address}:2380" for name, address in MASTERS.items())
    script = f"""
        mv {MANIFESTS}/etcd.yaml /root
        {retry('[ -z "$(crictl ps -q --name etcd)" ]')}
        {etcdctl} member list | awk -F, '/{MASTERS[master]}:2380/ {{print $1}}' | xargs -r {etcdctl} member remove
        {retry(f"{etcdctl} member add {master} --peer-urls https://{MASTERS[master]}:2380")}
        rm -rf /var/lib/etcd/member
        sed -i 's|--initial-cluster=.*|--initial-cluster={members}|' /root/etcd.yaml
        mv /root/etcd.yaml {MANIFESTS}
        {restart("kube-apiserver")}"""
    return Step(master, undo=script)


def corrupt_etcd(master: str) -> Step:
    """Overwrites the pages of its database. Undoing puts the data back as it was just before."""
    database = "/var/lib/etcd/member/snap/db"
    do = f"""
        pkill -STOP -x etcd
        tar -cPf /root/member.tar /var/lib/etcd/member
        dd if=/dev/urandom of={database} bs=4096 seek=2 count=2000 conv=notrunc
        pkill -KILL -x etcd"""
    return Step(master, do, f"tar -xPf /root/member.tar; {restart(*CONTROL_PLANE)}")


# ---- Scripts ----


def restart(*containers: str) -> str:
    """Starts these containers anew, and clears the kubelet's back-off."""
    return f"crictl ps -q --name '^({'|'.join(containers)})$' | xargs -r crictl stop; systemctl restart kubelet"


def expire(path: str, authority: str = "ca") -> str:
    """Signs a certificate again, so that it has just expired. `path` may be a kubeconfig, or hold a key too."""
    sign = f"openssl x509 -CA {PKI}/{authority}.crt -CAkey {PKI}/{authority}.key {LAST_YEAR}"
    if path.endswith(".conf"):
        return f"""
            new=$(awk '/client-certificate-data/ {{print $2}}' {path} | base64 -d | {sign} | base64 -w0)
            sed -i "s|client-certificate-data: .*|client-certificate-data: $new|" {path}"""
    return f"new=$({sign} -in {path}; sed -n '/BEGIN.*KEY/,$p' {path}); echo \"$new\" > {path}"


def retry(script: str) -> str:
    """Repeats `script` until it succeeds, for up to three minutes."""
    return f"SECONDS=0; until {script}; do [ $SECONDS -lt 180 ]; sleep 2; done"


def lists(kinds: str, pattern: str) -> str:
    """Succeeds if kubectl shows a row that matches."""
    return f"kubectl --request-timeout=10s get {kinds} -A -o wide | grep -E {shlex.quote(pattern)}"


def leaderless(lease: str) -> str:
    """Succeeds once the Lease has run out."""
    renewed = f"kubectl -n kube-system get lease {lease} -o 'jsonpath={{.spec.renewTime}}'"
    return f'renewed=$({renewed}) && [ $(($(date +%s) - $(date -d "$renewed" +%s))) -gt 40 ]'
