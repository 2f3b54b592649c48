#!/usr/bin/env python3
"""Time and memory on files: at two sizes, at the caps, and on a 1 GiB must-gather."""

import json
import random
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from cluster import BINARY, THEN, Cost, Json, cluster, event, measure, node, pod


def check(path: Path) -> Cost:
    return measure(BINARY, "check", "--from", path)


def write_list(path: Path, items: Iterable[Json]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.write('{"apiVersion": "v1", "items": [')
        file.writelines(("," if at else "") + json.dumps(item) for at, item in enumerate(items))
        file.write('], "kind": "List"}')
    return path


def write_yaml_list(path: Path, items: Iterable[Json]) -> Path:
    with path.open("w") as file:
        file.write("apiVersion: v1\nitems:\n")
        for item in items:
            file.writelines(f"{'  ' if at else '- '}{key}: {json.dumps(value)}\n" for at, (key, value) in enumerate(item.items()))
        file.write("kind: List\n")
    return path


def write_log(root: Path, namespace: str, name: str, container: str, chunk: str, times: int) -> None:
    folder = root / "namespaces" / namespace / "pods" / name / container / container / "logs"
    folder.mkdir(parents=True)
    with (folder / "current.log").open("w") as file:
        file.writelines(chunk for _ in range(times))


def must_gather(root: Path) -> Path:
    """By size, as real ones are: mostly logs, a quarter of them the control plane's."""
    dice = random.Random(7)
    lines = (f"{THEN} I0601 12:00:00.{at:06} 1 sync.go:{at % 900}] synced {dice.getrandbits(64):x} in {dice.random()}s\n" for at in range(10_000))
    chunk = "".join(lines)
    times = (1 << 30) // 120 // len(chunk) + 1
    write_list(root / "cluster-scoped-resources/core/nodes.json", map(node, range(100)))
    for number in range(120):
        operand = ["etcd", "kube-apiserver"][number % 2]
        namespace, container = (f"openshift-{operand}", operand) if number < 30 else (f"openshift-app-{number}", "app")
        write_list(root / "namespaces" / namespace / "core/pods.json", (pod(at, namespace) for at in range(40)))
        write_log(root, namespace, f"{container}-{number}", container, chunk, times)
    return root


def main(work: Path) -> None:
    for scale in [1, 10]:
        print(f"{scale}x cluster:", check(write_list(work / "cluster.json", cluster(scale))))
    print("a million events:", check(write_list(work / "events.json", map(event, range(1_000_000)))))
    print("the same as YAML:", check(write_yaml_list(work / "events.yaml", map(event, range(1_000_000)))))
    print("100 messages of 1 MiB:", check(write_list(work / "long.json", (node(at, "x" * (1 << 20)) for at in range(100)))))
    write_list(work / "endless/nodes.json", [node(0)])
    write_log(work / "endless", "openshift-etcd", "etcd-0", "etcd", "x" * (1 << 20), 512)
    print("a log line of 512 MiB:", check(work / "endless"))

    folder, packed = must_gather(work / "must-gather"), work / "must-gather.tar.gz"
    subprocess.run(["tar", "cf", packed, "-I", "gzip -1", "-C", work, folder.name], check=True)
    (work / "unpacked").mkdir()
    print("tar xzf:", measure("tar", "xzf", packed, "-C", work / "unpacked"))
    print("must-gather folder:", check(folder))
    print("must-gather tar.gz:", check(packed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
