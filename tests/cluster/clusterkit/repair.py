"""Injects each fault, runs the root's `fix` as it is printed, and sees whether the cluster recovers."""

import collections
import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from . import exam, steps
from .addresses import LAPTOP, REGISTRY
from .kubeadm import Cluster
from .observers import Product
from .shell import Failure, Json, comes_true, execute
from .steps import Fault

GOAL, FIXES, RETRY_SECONDS, RECOVERY_SECONDS = 0.7, 3, 90, 240
KUBECTL = "kubectl --request-timeout=10s"
NEW_POD = f"""
    {KUBECTL} create deployment proof --image {REGISTRY}/busybox:1 -- sleep 1000000 || :
    kubectl rollout status deployment/proof --timeout=20s"""


class Outcome(StrEnum):
    CURED = "cured"
    PERSON = "person"  # There is no fix, or a step has no command.
    FAILED = "failed"
    STANDS = "stands"
    HARMED = "harmed"


def run(cluster: Cluster, binary: Path, faults: Sequence[Fault]) -> bool:
    outcomes: collections.Counter[Outcome] = collections.Counter()
    for fault in faults:
        try:
            outcome, why = _treat(Product(cluster, binary, fault.read), fault)
        except Failure as failure:
            outcome, why = Outcome.FAILED, f"the trial failed: {failure}"
        print(f"{outcome:7}{fault.name}: {why}", flush=True)
        outcomes[outcome] += 1
    cured, harmed = outcomes[Outcome.CURED], outcomes[Outcome.HARMED]
    print(f"{cured} of {len(faults)} cured, {outcomes[Outcome.PERSON]} left to a person, {harmed} harmed")
    return bool(faults) and cured >= GOAL * len(faults) and not harmed


def _treat(product: Product, fault: Fault) -> tuple[Outcome, str]:
    cluster = product.cluster
    cluster.up(fault.shape)
    steps.prepare(cluster, fault)
    cluster.kubectl("create", "configmap", "precious")
    product.check()  # From this it remembers the API servers.
    steps.inject(cluster, fault)
    report = exam.answer(product, fault)
    ready_before = _ready_servers(cluster)
    for _ in range(FIXES):
        outcome, why = _follow(product, report["findings"][0].get("fix") if report["findings"] else None)
        if outcome is not Outcome.STANDS:
            break
        report = product.check()
    if cluster.sh(LAPTOP, f"{KUBECTL} get configmap precious 2>&1 | grep NotFound", check=False):
        return Outcome.HARMED, "an object from before the fault is gone"
    if outcome is not Outcome.CURED and _ready_servers(cluster) < ready_before:
        return Outcome.HARMED, f"fewer API servers are ready; {why}"
    return outcome, why


def _follow(product: Product, fix: Json | None) -> tuple[Outcome, str]:
    if not fix:
        return Outcome.PERSON, "no fix"
    cluster = product.cluster
    for step in fix["steps"]:
        if not step["command"]:
            return Outcome.PERSON, step["do"]
        if error := _attempt(cluster, step["command"]):
            return Outcome.FAILED, error

    def is_cured() -> object:
        works = cluster.is_whole() and cluster.sh(LAPTOP, NEW_POD, check=False)
        return works and product.check()["verdict"] == "healthy"

    if comes_true(is_cured, RECOVERY_SECONDS, pause=5):
        return Outcome.CURED, fix["title"]
    return Outcome.STANDS, f"not well after: {fix['title']}"


def _attempt(cluster: Cluster, command: str) -> str:
    """Why the command keeps failing; empty once it has worked."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            execute(cluster.outside("timeout", "300", "sh", "-c", command))
            return ""
        except Failure as failure:
            if time.monotonic() > deadline:
                return str(failure)
        time.sleep(5)


def _ready_servers(cluster: Cluster) -> int:
    return sum(map(cluster.serves, cluster.shape.masters))
