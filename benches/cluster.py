"""Generated clusters, and the measuring of a run, for the benchmarks."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
BINARY = os.environ.get("KUBEVITALS", str(Path(__file__).resolve().parent.parent / "target/release/kubevitals"))
THEN = "2026-06-01T12:00:00Z"


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def measure(*command: str | Path) -> Cost:
    """The best time of three runs, with its peak resident memory."""

    def once() -> Cost:
        started = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert 0 <= os.waitstatus_to_exitcode(status) <= 3, command
        return Cost(time.monotonic() - started, usage.ru_maxrss / 1024)

    return min(once() for _ in range(3))


def manifest(api_version: str, kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    metadata = {"name": name, "namespace": namespace, "resourceVersion": "1", "creationTimestamp": THEN}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def status(condition: str, holds: bool = True, message: str = "") -> Json:
    return {"conditions": [{"type": condition, "status": str(holds), "message": message, "lastTransitionTime": THEN}]}


def node(number: int, message: str = "") -> Json:
    return manifest("v1", "Node", f"node-{number}", status=status("Ready", message=message))


def pod(number: int, namespace: str = "shop") -> Json:
    containers = [{"name": "app", "image": f"app:{number}", "args": [f"--flag-{at}={number * at}" for at in range(20)]}]
    spec = {"nodeName": f"node-{number % 500}", "containers": containers}
    return manifest("v1", "Pod", f"pod-{number}", namespace, spec=spec, status={"phase": "Running", **status("Ready")})


def crd(number: int) -> Json:
    group = f"group{number}.test"
    versions = [{"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": versions}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=spec, status=status("Established"))


def widget(number: int, crds: int, is_ready: bool = True) -> Json:
    return manifest(f"group{number % crds}.test/v1", "Widget", f"widget-{number}", "shop", status=status("Ready", is_ready))


def event(number: int) -> Json:
    about = {"kind": "Pod", "namespace": "shop", "name": f"pod-{number}"}
    return manifest("v1", "Event", f"event-{number}", "shop", type="Warning", reason="BackOff", message=f"Back-off {number}", lastTimestamp=THEN, involvedObject=about)


def cluster(scale: int) -> Iterator[Json]:
    yield from map(node, range(500 * scale))
    yield from map(pod, range(15_000 * scale))
    yield from map(crd, range(300 * scale))
    yield from (widget(number, 300 * scale) for number in range(20_000 * scale))
