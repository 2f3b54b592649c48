"""Injects each fault into a new cluster, grades and times what the product says, and ends the fault."""

import collections
import dataclasses
import json
import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import capture, judge, repair, steps
from .images import KUBERNETES
from .kubeadm import Cluster
from .observers import Product, Watch, asking_kubectl, watching
from .repair import Outcome, Treatment
from .shell import Failure, Json, comes_true
from .steps import Fault

GOAL = 0.9
PATIENCE = 330  # Seconds from a fault's settling, for which the product may call a finding pending.
RECOVERY = 60  # Seconds from the cluster's being whole, by which the product must say healthy.
NEXT_READING = 30  # Seconds within which `watch` reads a machine or a log again, during a fault.


@dataclass
class Result:
    """The misses are empty where there is none. The times are in seconds, and None for never."""

    said: str = "no answer"
    miss: str = ""
    miss_without_node: str = ""
    false_alarms: list[str] = field(default_factory=list)
    is_wrong_but_certain: bool = False
    until_right: float | None = None  # From the injection.
    until_kubectl: float | None = None
    until_whole: float | None = None  # From the end of the repair.
    until_healthy: float | None = None
    lingers: str = ""  # What still stood a minute after the cluster was whole.
    outcome: Outcome | None = None  # Of following the fix.
    treatment: str = ""


def run(cluster: Cluster, binary: Path, faults: Sequence[Fault], keep: Path | None, follow_fixes: bool) -> bool:
    print(f"{'':6}{'':38}{'right':>8}{'kubectl':>8}{'whole':>8}{'healthy':>8}", flush=True)
    results = []
    for fault in faults:
        result = Result()
        try:
            _examine(Product(cluster, binary, fault.read), fault, result, keep, follow_fixes)
        except Failure as failure:
            result.miss = f"the trial failed: {failure}"
        _print(fault, result)
        results.append(result)
    right = sum(not result.miss for result in results)
    right_without_node = sum(not result.miss and not result.miss_without_node for result in results)
    false_alarms = sum(bool(result.false_alarms) for result in results)
    wrong_but_certain = sum(result.is_wrong_but_certain for result in results)
    lingering = sum(bool(result.lingers) for result in results)
    print(
        f"{right} of {len(faults)} right, {right_without_node} also without --node; {false_alarms} false alarms, "
        f"{wrong_but_certain} wrong but certain, {lingering} outlasted the cure"
    )
    _print_medians([result for fault, result in zip(faults, results, strict=True) if not fault.expected.is_healthy])
    if follow_fixes and not _cures_enough(faults, results):
        return False
    return right_without_node >= GOAL * len(faults) and not (false_alarms or wrong_but_certain or lingering)


def _print_medians(sick: Sequence[Result]) -> None:
    def median(times: Sequence[float | None]) -> float:
        """What never came counts as the longest."""
        return statistics.median(math.inf if seconds is None else seconds for seconds in times)

    if sick:
        ours, theirs = median([r.until_right for r in sick]), median([r.until_kubectl for r in sick])
        print(f"Median: {ours:.0f} s until the right root, {theirs:.0f} s until kubectl shows anything")


def _cures_enough(faults: Sequence[Fault], results: Sequence[Result]) -> bool:
    sick = [result for fault, result in zip(faults, results, strict=True) if not fault.expected.is_healthy]
    outcomes = collections.Counter(result.outcome or Outcome.FAILED for result in sick)
    print(f"Of {len(sick)} faults: " + ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in Outcome))
    return outcomes[Outcome.CURED] >= repair.GOAL * len(sick) and not outcomes[Outcome.HARMED]


def _answer(product: Product, fault: Fault) -> Json:
    """What `check` says of a fault that has settled, once it is no longer undecided."""
    deadline = time.monotonic() + (0 if fault.expected.is_healthy else PATIENCE)
    while True:
        report = product.check()
        if judge.is_alarm(report) or not report["findings"] or time.monotonic() > deadline:
            return report
        time.sleep(15)


def _examine(product: Product, fault: Fault, result: Result, keep: Path | None, follow_fixes: bool) -> None:
    cluster = product.cluster
    cluster.up(fault.shape)
    steps.prepare(cluster, fault)
    treatment = Treatment(product, fault) if follow_fixes else None
    with watching(product, keep / f"{fault.name}.kvr" if keep else None) as watch:
        comes_true(watch.healthy_since, RECOVERY)
        result.false_alarms = _alarms(watch)
        stops = product.stops(KUBERNETES) if fault.blocker or fault.upgrades else []
        with asking_kubectl(cluster) as noticed:
            began = time.monotonic()
            steps.inject(cluster, fault)
            answers = _grade(product, fault, result)
        reports = [report for _, report in watch.reports]
        result.miss = result.miss or judge.miss_of_upgrade(stops, reports, fault.blocker, fault.upgrades)
        if fault.expected.is_healthy:
            result.false_alarms = _alarms(watch) + [judge.describe(a) for a in answers.values() if judge.is_alarm(a)]
        else:
            result.until_kubectl = noticed[0] - began if noticed else None
            result.until_right = _time_until_right(watch, fault, began)
        if keep:
            capture.case(product, fault, keep)
        try:
            if not fault.expected.is_healthy:
                _heal(cluster, fault, watch, result, treatment, answers["check"])
        finally:
            if keep:
                shown = [{"second": round(moment - began), **report} for moment, report in watch.reports]
                (keep / f"{fault.name}.answers.json").write_text(json.dumps({**answers, "watch": shown}))


def _time_until_right(watch: Watch, fault: Fault, began: float) -> float | None:
    """`check` reads the machines anew, so it may be right a little before `watch` reads them again."""

    def right_since() -> float | None:
        return watch.stands_since(lambda report: not judge.miss(report, fault.expected))

    comes_true(right_since, NEXT_READING)
    since = right_since()
    return None if since is None else since - began


def _grade(product: Product, fault: Fault, result: Result) -> dict[str, Json]:
    report = _answer(product, fault)
    result.said = judge.describe(report)
    result.miss = judge.miss(report, fault.expected)
    result.is_wrong_but_certain = bool(result.miss) and judge.is_certain(report)
    if not fault.read:
        return {"check": report}
    alone = _answer(dataclasses.replace(product, read=()), fault)
    if miss := judge.miss_without_node(alone, fault.expected):
        result.miss_without_node = f"{miss}; got {judge.describe(alone)}"
        result.is_wrong_but_certain |= judge.is_certain(alone)
    return {"check": report, "check_without_node": alone}


def _heal(
    cluster: Cluster, fault: Fault, watch: Watch, result: Result, treatment: Treatment | None, report: Json
) -> None:
    if treatment:
        result.outcome, result.treatment = treatment.give(report)
    if treatment and treatment.last_step:
        # Half a fix leaves a state that the fault's own undoing does not know.
        if result.outcome not in (Outcome.CURED, Outcome.HELPED):
            return
        repaired = treatment.last_step
    else:
        steps.undo(cluster, fault)
        repaired = time.monotonic()
        cluster.wait_until_whole()
        result.until_whole = time.monotonic() - repaired
    if not comes_true(watch.healthy_since, RECOVERY):
        result.lingers = judge.describe(watch.reports[-1][1])
        comes_true(watch.healthy_since, RECOVERY)
    if since := watch.healthy_since():
        result.until_healthy = max(0, since - repaired)


def _alarms(watch: Watch) -> list[str]:
    return list(dict.fromkeys(judge.describe(report) for _, report in watch.reports if judge.is_alarm(report)))


def _print(fault: Fault, result: Result) -> None:
    times = (result.until_right, result.until_kubectl, result.until_whole, result.until_healthy)
    columns = "".join(f"{'-' if seconds is None else f'{seconds:.0f} s':>8}" for seconds in times)
    lines = [f"{'MISS' if result.miss else 'right':6}{fault.name:38}{columns}", result.said]
    remarks = [
        ("missed", result.miss),
        ("without --node", result.miss_without_node),
        (str(result.outcome), result.treatment),
        ("a minute after the cure", result.lingers),
        *(("false alarm", alarm) for alarm in result.false_alarms),
    ]
    lines += [f"{label}: {remark}" for label, remark in remarks if remark]
    print("\n      ".join(lines), flush=True)
