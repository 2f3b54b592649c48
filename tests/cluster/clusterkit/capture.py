"""Saves the cluster, or one machine, in a form that `kubevitals --from` reads."""

import dataclasses
import io
import json
import subprocess
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from .addresses import NODES
from .kubeadm import Cluster
from .observers import Product
from .shell import execute
from .steps import Fault

LOG_BYTES, JOURNAL_BYTES = 48_000, 300_000
KINDS = (
    "namespaces,leases,validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicies,"
    "validatingadmissionpolicybindings,apiservices,endpointslices,certificatesigningrequests,"
    "customresourcedefinitions,resourcequotas,poddisruptionbudgets,clusterroles,clusterrolebindings,roles,rolebindings"
)


def case(product: Product, fault: Fault, folder: Path) -> None:
    """Writes NAME.tar.xz and NAME.json, as tests/accuracy/cases holds them."""
    with tempfile.TemporaryDirectory() as work:
        api(product.cluster, Path(work) / "api")
        if fault.read:
            machine(product, fault.read[0], Path(work) / "machine")
        if not any(Path(work).iterdir()):
            return
        # Dated and owned alike, so that the archive tells nothing of the machine that made it.
        anonymous = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"]
        execute(["tar", *anonymous, "-C", work, "-cJf", folder / f"{fault.name}.tar.xz", "."])
    expected = {key: value for key, value in dataclasses.asdict(fault.expected).items() if value}
    (folder / f"{fault.name}.json").write_text(json.dumps({"why": fault.why, **expected}, indent=2) + "\n")


def api(cluster: Cluster, folder: Path) -> bool:
    """Saves what kubectl can see. False, and nothing saved, if the API does not answer."""
    if not cluster.kubectl("get", "nodes", "--request-timeout=5s", check=False):
        return False
    folder.mkdir(parents=True)
    custom = cluster.kubectl("get", "crds", "-o", "jsonpath={.items[*].metadata.name}").split()
    (folder / "timestamp").write_text(f"{datetime.now(UTC):%FT%TZ}\n")
    (folder / "objects.json").write_text(cluster.kubectl("get", ",".join([KINDS, *custom]), "-A", "-o", "json"))
    (folder / "configmaps.json").write_text(cluster.kubectl("get", "configmaps", "-n", "kube-system", "-o", "json"))
    cluster.kubectl("cluster-info", "dump", "-A", f"--output-directory={folder}")
    for log in folder.rglob("logs.txt"):
        _keep_tail(log, LOG_BYTES, head=1)
    return True


def machine(product: Product, name: str, folder: Path) -> None:
    """Saves what the product's own script collects on the machine."""
    script = execute([product.binary, "node-script"]).encode()
    ssh = product.cluster.outside("ssh", NODES.get(name, name), "sh")
    archive = subprocess.run(ssh, input=script, capture_output=True, check=False).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    for log in folder.rglob("*.log"):
        _keep_tail(log, LOG_BYTES)
    for journal in folder.rglob("journalctl*"):
        _keep_tail(journal, JOURNAL_BYTES)


def _keep_tail(path: Path, size: int, head: int = 0) -> None:
    lines = path.read_bytes().splitlines(keepends=True)
    if len(rest := b"".join(lines[head:])) > size:
        path.write_bytes(b"".join(lines[:head]) + rest[-size:].partition(b"\n")[2])
