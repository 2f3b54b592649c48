"""What an engineer would see: the product's answers, and kubectl's tables."""

import contextlib
import json
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .addresses import NODES
from .kubeadm import Cluster
from .shell import Failure, Json, execute

EXIT_CODES = {"healthy": 0, "warning": 1, "critical": 2, "unknown": 3}
KUBECTL_PAUSE = 3
# A Ready node, a pod with every container ready, or one that is only coming or going.
PLAIN_ROW = re.compile(r"node/\S+ +Ready | (\d+)/\1 +Running | (ContainerCreating|Terminating|Completed) ")


@dataclass(frozen=True)
class Product:
    cluster: Cluster
    binary: Path
    read: Sequence[str] = ()  # The machines for --node.

    def command(self, *argv: str) -> list[str]:
        nodes = [f"--node=root@{NODES.get(machine, machine)}" for machine in self.read]
        return self.cluster.outside(str(self.binary), *argv, *nodes, "--output=json")

    def stops(self, to: str) -> list[str]:
        """What `preflight` holds against an upgrade."""
        command = ["timeout", "180", *self.command("preflight", f"--to={to}")]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
        checks = json.loads(done.stdout)["checks"]
        return [check["summary"] for check in checks if check["outcome"] == "stop"]

    def check(self) -> Json:
        command = ["timeout", "180", *self.command("check")]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
        if not done.stdout:
            raise Failure(f"`check` exited {done.returncode} without a report: {done.stderr.strip()[:200]}")
        report: Json = json.loads(done.stdout)
        if EXIT_CODES[report["verdict"]] != done.returncode:
            raise Failure(f"`check` exited {done.returncode} with the verdict {report['verdict']}")
        return report


@dataclass
class Watch:
    """The reports of a running `watch`, each with the moment that it came."""

    reports: list[tuple[float, Json]] = field(default_factory=list)

    def stands_since(self, holds: Callable[[Json], bool]) -> float | None:
        """When the reports began to hold without a break. None if the last does not."""
        since = None
        for moment, report in reversed(self.reports):
            if not holds(report):
                break
            since = moment
        return since

    def healthy_since(self) -> float | None:
        return self.stands_since(lambda report: bool(report["verdict"] == "healthy"))


@contextlib.contextmanager
def watching(product: Product, recording: Path | None) -> Iterator[Watch]:
    command = product.command("watch", *([f"--record={recording}", "--overwrite"] if recording else []))
    watch = Watch()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:

        def listen() -> None:
            for line in process.stdout or ():
                watch.reports.append((time.monotonic(), json.loads(line)))

        listener = threading.Thread(target=listen)
        listener.start()
        try:
            yield watch
            if process.poll() is not None:
                raise Failure(f"`watch` ended by itself, with exit code {process.returncode}")
        finally:
            process.terminate()
            listener.join()


@contextlib.contextmanager
def asking_kubectl(cluster: Cluster) -> Iterator[list[float]]:
    """Yields a list that gets the moment at which `kubectl get nodes,pods -A` first fails, or shows anything odd."""
    noticed: list[float] = []
    done = threading.Event()
    command = cluster.outside("kubectl", "--request-timeout=5s", "get", "nodes,pods", "-A", "--no-headers")

    def ask() -> None:
        while not noticed and not done.is_set():
            rows = execute(command, check=False).splitlines()
            if not rows or not all(PLAIN_ROW.search(row) for row in rows if row):
                noticed.append(time.monotonic())
            done.wait(KUBECTL_PAUSE)

    asker = threading.Thread(target=ask)
    asker.start()
    try:
        yield noticed
    finally:
        done.set()
        asker.join()
