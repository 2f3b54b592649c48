"""Installs Kubernetes on the machines, the way kubeadm's guides do."""

import fcntl
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from . import cache, host
from .addresses import API_HOST, BALANCER, LAPTOP, MASTERS, NODES, REGISTRY
from .images import COREDNS, ETCD, KUBERNETES, PREVIOUS_KUBERNETES
from .machines import Machines, link_store
from .shell import Json, execute, wait

FIRST_MASTER = "master-0"
# The kernel's configuration and the processors are the host's, and no business of the lab.
PREFLIGHT = "--ignore-preflight-errors=SystemVerification,NumCPU,Swap"
HAPROXY = """global
  log /dev/log local0
defaults
  log global
  mode tcp
  option dontlog-normal
  timeout connect 5s
  timeout client 1h
  timeout server 1h
frontend empty-registry
  bind :80
  mode http
  http-request return status 404
listen apiserver
  bind :6443
  balance roundrobin
  option httpchk GET /readyz
"""


class Shape(StrEnum):
    """What a new cluster is like. Each has one worker."""

    THREE_MASTERS = "three-masters"
    SINGLE_MASTER = "single-master"  # With no balancer before it, as a plain `kubeadm init` makes it.
    PREVIOUS_RELEASE = "previous-release"  # Three masters, to be upgraded.
    PREVIOUS_SINGLE_MASTER = "previous-single-master"

    @property
    def has_one_master(self) -> bool:
        return self in (Shape.SINGLE_MASTER, Shape.PREVIOUS_SINGLE_MASTER)

    @property
    def masters(self) -> list[str]:
        return [FIRST_MASTER] if self.has_one_master else list(MASTERS)

    @property
    def release(self) -> str:
        return PREVIOUS_KUBERNETES if self in (Shape.PREVIOUS_RELEASE, Shape.PREVIOUS_SINGLE_MASTER) else KUBERNETES


class Cluster(Machines):
    @property
    def shape(self) -> Shape:
        return Shape((self.dir / "shape").read_text())

    def kubectl(self, *argv: str, check: bool = True) -> str:
        return execute(self.outside("kubectl", "--request-timeout=20s", *argv), check=check)

    def up(self, shape: Shape) -> None:
        """Replaces the cluster, if there is one, with a new one."""
        host.prepare()
        self.destroy()
        self.create_network()
        (self.dir / "shape").write_text(shape)
        self._start_balancer()
        self._start_first_master()
        with ThreadPoolExecutor() as beside:
            worker = beside.submit(self.join, "worker-0")
            # etcd takes one new member at a time.
            for master in shape.masters[1:]:
                self.join(master)
            worker.result()
        self.wait_until_whole()

    def join(self, node: str) -> None:
        self._start_node(node)
        command = self.sh(FIRST_MASTER, "kubeadm token create --print-join-command").strip()
        if node in MASTERS:
            command += f" --control-plane --certificate-key {(self.dir / 'certificate-key').read_text()}"
        self.sh(node, f"{command} {PREFLIGHT}")
        self._finish_node(node)

    def wait_until_whole(self) -> None:
        wait("the cluster to be whole", self.is_whole, seconds=400, pause=2)

    def is_whole(self) -> bool:
        """Whether, by Kubernetes' own account, every API server, node and system pod is ready, and has a leader."""
        masters = self.shape.masters
        if not all(self.serves(master) for master in masters):
            return False
        listing = self.kubectl("get", "nodes,pods,leases", "-n", "kube-system", "-o", "json", check=False)
        items = json.loads(listing)["items"] if listing else []
        items = [item for item in items if not item["metadata"]["name"].startswith("apiserver-")]
        # Each node with its kube-proxy, the static pods, CoreDNS, and the two leaders' Leases.
        expected = 2 * (len(masters) + 1) + 4 * len(masters) + 2 + 2
        return len(items) >= expected and all(map(_is_ready, items))

    def serves(self, master: str) -> bool:
        return bool(self.sh(LAPTOP, serves(master), check=False))

    def _start_balancer(self) -> None:
        self.power_on(BALANCER)
        check = "check check-ssl verify none inter 2s fall 3 rise 1"
        servers = "".join(f"  server {name} {MASTERS[name]}:6443 {check}\n" for name in self.shape.masters)
        self.write(BALANCER, "/etc/haproxy/haproxy.cfg", HAPROXY + servers)
        self.sh(BALANCER, "systemctl enable --now haproxy resolver")

    def _start_first_master(self) -> None:
        self._start_node(FIRST_MASTER)
        key = os.urandom(32).hex()
        self._keep_private("certificate-key", key)
        documents = "\n---\n".join(map(json.dumps, _configuration(self.shape, key)))
        self.write(FIRST_MASTER, "/root/kubeadm.yaml", documents)
        self.sh(FIRST_MASTER, f"kubeadm init --config /root/kubeadm.yaml --upload-certs {PREFLIGHT}")
        self._keep_private("admin.kubeconfig", self.sh(FIRST_MASTER, "cat /etc/kubernetes/admin.conf"))
        # kubeadm gives the cache options that our CoreDNS is too old for.
        corefile = self.kubectl("get", "-n", "kube-system", "configmap/coredns", "-o", "jsonpath={.data.Corefile}")
        patch = {"data": {"Corefile": re.sub(r"cache 30 \{[^}]*\}", "cache 30", corefile)}}
        self.kubectl("patch", "-n", "kube-system", "configmap/coredns", "-p", json.dumps(patch))
        self._finish_node(FIRST_MASTER)

    def _start_node(self, node: str) -> None:
        self.power_on(node)
        self.sh(node, install(self.shape.release, "kubeadm", "kubelet", "kubectl"))
        if not self.sh(node, "ls /var/lib/containerd"):
            self._import_images(node)
        self.sh(node, "systemctl enable containerd kubelet; systemctl start containerd")

    def _finish_node(self, node: str) -> None:
        network = _network(f"10.244.{list(NODES).index(node)}.0/24")
        self.write(node, "/etc/cni/net.d/10-ptp.conflist", json.dumps(network, indent=1))
        if node in MASTERS:
            self.sh(node, "install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config")

    def _import_images(self, node: str) -> None:
        """Fills one node's store, and keeps that for every later node."""
        self.sh(node, "systemctl start containerd")
        with cache.IMAGES.open() as images:
            load = self.inside(node, "ctr", "-n", "k8s.io", "images", "import", "-")
            subprocess.run(load, stdin=images, stdout=subprocess.DEVNULL, check=True)
            self.sh(node, "systemctl stop containerd")
            fcntl.flock(images, fcntl.LOCK_EX)
            if not cache.STORE.exists():
                link_store(self.dir / node / "containerd", self.dir / "store")
                (self.dir / "store").rename(cache.STORE)

    def _keep_private(self, name: str, text: str) -> None:
        (self.dir / name).touch(mode=0o600)
        (self.dir / name).write_text(text)


def install(release: str, *programs: str) -> str:
    """A script that stands for installing these packages."""
    return "; ".join(f"ln -sf /opt/kubernetes/{release}/{program} /usr/bin/" for program in programs)


def serves(master: str) -> str:
    """A script that succeeds if the master's API server is ready."""
    return f"curl -fsk -m5 https://{MASTERS[master]}:6443/readyz"


def _is_ready(item: Json) -> bool:
    if item["kind"] == "Lease":
        return datetime.now(UTC) - datetime.fromisoformat(item["spec"]["renewTime"]) < timedelta(seconds=10)
    conditions = item["status"].get("conditions", [])
    return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)


def _configuration(shape: Shape, certificate_key: str) -> list[Json]:
    """kubeadm's defaults, but for what a user namespace forbids and what few, busy processors call for."""

    def flags(**values: str) -> Json:
        return {"extraArgs": [{"name": name.replace("_", "-"), "value": value} for name, value in values.items()]}

    election = flags(leader_elect_lease_duration="30s", leader_elect_renew_deadline="25s")
    endpoint = {} if shape.has_one_master else {"controlPlaneEndpoint": f"{API_HOST}:6443"}
    return [
        {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration", "certificateKey": certificate_key},
        {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{shape.release}",
            **endpoint,
            "imageRepository": REGISTRY,
            "networking": {"podSubnet": "10.244.0.0/16"},
            "dns": {"imageTag": COREDNS},
            "etcd": {"local": {"imageTag": ETCD, **flags(heartbeat_interval="250", election_timeout="2500")}},
            "controllerManager": election,
            "scheduler": election,
        },
        {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            "featureGates": {"KubeletInUserNamespace": True},
            "failSwapOn": False,
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
        },
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
        },
    ]


def _network(subnet: str) -> Json:
    addresses = {
        "type": "host-local",
        "dataDir": "/run/cni-ipam",
        "routes": [{"dst": "0.0.0.0/0"}],
        "ranges": [[{"subnet": subnet}]],
    }
    plugins = [{"type": "ptp", "ipam": addresses}, {"type": "portmap", "capabilities": {"portMappings": True}}]
    return {"cniVersion": "0.3.1", "name": "ptp", "plugins": plugins}
