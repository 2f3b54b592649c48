"""Runs the root's `fix` as it is printed, and sees whether the cluster recovers."""

import os
import time
from enum import StrEnum

from . import judge, steps
from .addresses import LAPTOP, REGISTRY
from .observers import Product
from .shell import Failure, Json, comes_true, execute
from .steps import Fault

GOAL = 0.7
FIXES = 3  # One fault may hide another.
RECOVERY_SECONDS = 120  # For each of them.
KUBECTL = "kubectl --request-timeout=10s"


class Outcome(StrEnum):
    CURED = "cured"
    HELPED = "helped"  # Cured, once the fault's `by_hand` had been done for a step without a command.
    PERSON = "person"  # There is no fix, or a step has no command.
    FAILED = "failed"
    STANDS = "stands"
    HARMED = "harmed"


class Treatment:
    """Made before the fault is injected, since it writes the objects that must survive."""

    def __init__(self, product: Product, fault: Fault) -> None:
        self.product, self.fault, self.cluster = product, fault, product.cluster
        self.token = os.urandom(4).hex()
        self.followed: list[str] = []
        self.was_helped = False
        self.last_step: float | None = None  # When it ended.
        for kind in ("configmap", "secret generic"):
            self.cluster.kubectl("create", *kind.split(), f"precious-{self.token}", "--from-literal=a=b")
        self.precious = self._precious()

    def give(self, report: Json) -> tuple[Outcome, str]:
        ready_before = self._ready_servers()
        outcome, why = self._follow_fixes(report)
        if self._ready_servers() and self._precious() not in (self.precious, None):
            return Outcome.HARMED, f"an object from before the fault is gone; {why}"
        if not comes_true(lambda: self._ready_servers() >= ready_before, RECOVERY_SECONDS):
            return Outcome.HARMED, f"fewer API servers are ready; {why}"
        return outcome, why

    def _follow_fixes(self, report: Json) -> tuple[Outcome, str]:
        for _ in range(FIXES):
            fix = _fix_of(report)
            if fix and fix["title"] not in self.followed:
                self.followed.append(fix["title"])
                if stop := self._follow(fix):
                    return stop
            elif not self.followed:
                return Outcome.PERSON, f"no fix for {judge.describe(report)}"
            if comes_true(self._is_cured, RECOVERY_SECONDS, pause=5):
                return Outcome.HELPED if self.was_helped else Outcome.CURED, "; then ".join(self.followed)
            report = self.product.check()
        return Outcome.STANDS, f"after {'; then '.join(self.followed)}: {judge.describe(report)}"

    def _follow(self, fix: Json) -> tuple[Outcome, str] | None:
        """Runs each command once. Returns why it could not go on to the end."""
        for step in fix["steps"]:
            if step["command"]:
                # A command may save a file where it runs.
                shell = ("env", f"--chdir={self.cluster.dir}", "timeout", "300", "sh", "-c", step["command"])
                try:
                    execute(self.cluster.outside(*shell))
                except Failure as failure:
                    return Outcome.FAILED, f"{step['do']} {failure}"
            elif self.fault.by_hand and not self.was_helped:
                self.was_helped = True
                steps.perform(self.cluster, self.fault.by_hand)
            else:
                return Outcome.PERSON, f"{fix['title']}: {step['do']}"
            self.last_step = time.monotonic()
        return None

    def _is_cured(self) -> bool:
        new_pod = f"""
            {KUBECTL} create deployment proof-{self.token} --image {REGISTRY}/busybox:1 -- sleep 1000000 || :
            kubectl rollout status deployment/proof-{self.token} --timeout=20s | grep successfully"""
        works = self.cluster.is_whole() and self.cluster.sh(LAPTOP, new_pod, check=False)
        return bool(works) and self._precious() is not None and self.product.check()["verdict"] == "healthy"

    def _precious(self) -> str | None:
        """The identity and content of the objects from before the fault. None if the API does not answer."""
        options = ("--ignore-not-found", "--output=custom-columns=:.metadata.uid,:.data")
        try:
            return self.cluster.kubectl("get", "configmap,secret", f"precious-{self.token}", *options)
        except Failure:
            return None

    def _ready_servers(self) -> int:
        return sum(map(self.cluster.serves, self.cluster.shape.masters))


def _fix_of(report: Json) -> Json | None:
    fix: Json | None = report["findings"][0]["fix"] if judge.is_alarm(report) else None
    return fix
