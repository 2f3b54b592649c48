"""Compares a report with the diagnosis that a fault calls for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .shell import Json


@dataclass(frozen=True)
class Expected:
    """tests/accuracy reads these same fields."""

    verdicts: str = "healthy"  # Those that are right, separated by spaces.
    areas: str = ""  # Those in which the root may lie, separated by spaces.
    names: str = ""  # What the root must name.
    says: str = ""  # A pattern for the reason that the root's summary must give.
    machine: str = ""  # The one machine at fault, if there is one. No other may be blamed.
    never: str = ""  # A pattern for what would be false, in any finding's summary.

    @property
    def is_healthy(self) -> bool:
        return self.verdicts == "healthy"


def is_alarm(report: Json) -> bool:
    return report["verdict"] in ("warning", "critical")


def is_certain(report: Json) -> bool:
    return is_alarm(report) and report["findings"][0]["confidence"] == "certain"


def describe(report: Json) -> str:
    if not is_alarm(report):
        return f"{report['verdict']}: {report['headline']}"
    root = report["findings"][0]
    return f"{report['verdict']}, {root['id']} ({root['confidence']}): {root['summary']}"


def miss(report: Json, expected: Expected) -> str:
    """How the report falls short of the whole answer; empty if it does not."""
    if (falsehood := _falsehood(report, expected)) or not is_alarm(report):
        return falsehood
    root = report["findings"][0]
    if root["id"].partition(".")[0] not in expected.areas.split():
        return f"want the root in: {expected.areas}"
    if expected.names.lower() not in _naming(root):
        return f"want the root to name {expected.names}"
    if not re.search(expected.says, root["summary"], re.IGNORECASE):
        return f"want the summary to say why, as in /{expected.says}/"
    if not (root["evidence"] and root["next"]):
        return "want evidence and a next step"
    return ""


def miss_without_node(report: Json, expected: Expected) -> str:
    """The same, for the API alone. That may not show the cause, but must show where to look."""
    if not miss(report, expected):
        return ""
    if falsehood := _falsehood(report, expected):
        return falsehood
    root = report["findings"][0]
    if is_certain(report):
        return "want no certainty without the cause"
    if expected.machine not in _naming(root):
        return f"want the root to name {expected.machine}"
    if not any("--node" in str(step) for step in root["next"]):
        return "want --node offered"
    return ""


def miss_of_upgrade(stops: Sequence[str], reports: Sequence[Json], blocker: str, order: Sequence[str]) -> str:
    """`stops` are preflight's, from before the upgrade, and `reports` those of `watch` all through it."""
    if len(stops) != bool(blocker) or not all(re.search(blocker, stop) for stop in stops):
        return f"want preflight to stop for {f'/{blocker}/ alone' if blocker else 'nothing'}; got {stops}"
    nodes = (node for report in reports if report["upgrade"] for node in report["upgrade"]["nodes"])
    shown = dict.fromkeys(node["name"] for node in nodes if node["phase"] in ("updating", "draining"))
    if order and (list(shown) != list(order) or reports[-1]["upgrade"]):
        return f"want the upgrade to pass through {', '.join(order)}, and end; got {', '.join(shown)}"
    return ""


def _falsehood(report: Json, expected: Expected) -> str:
    if report["verdict"] not in expected.verdicts.split():
        return f"want the verdict: {expected.verdicts}"
    if not is_alarm(report):
        return ""
    for finding in report["findings"]:
        if expected.never and re.search(expected.never, finding["summary"], re.IGNORECASE):
            return f"this is false: {finding['summary']}"
    blamed = set(re.findall(r"(?:master|worker)-\d", " ".join(report["findings"][0]["subjects"])))
    if expected.machine and blamed - {expected.machine}:
        return f"want only {expected.machine} blamed"
    return ""


def _naming(finding: Json) -> str:
    return " ".join([*finding["subjects"], finding["summary"]]).lower()
