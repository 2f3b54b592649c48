"""Does ordinary work on a healthy cluster, while `watch` reads every master, and reports any alarm."""

import itertools
import json
import time
from collections.abc import Sequence
from pathlib import Path

from . import judge, steps, widgets, work
from .addresses import LAPTOP, MASTERS
from .exam import RECOVERY
from .kubeadm import Cluster, Shape
from .observers import Product, watching
from .shell import comes_true
from .steps import Step

REST = 30  # Seconds between two jobs.

JOBS: dict[str, Sequence[Step]] = {
    "break some applications": [work.BROKEN_APPLICATIONS],
    "reboot master-1": work.reboot("master-1"),
    "edit the API server's manifest on master-0": work.set_flag(
        "master-0", "kube-apiserver", "event-ttl", "1h${RANDOM}ms"
    ),
    "renew the certificates of master-2": work.renew_certificates("master-2"),
    "join worker-1, and remove it": work.join_and_leave("worker-1"),
    "edit etcd's manifest on master-1": work.set_flag("master-1", "etcd", "snapshot-count", "1$RANDOM"),
    "reboot worker-0": work.reboot("worker-0"),
    "reboot master-0": work.reboot("master-0"),
    "edit the scheduler's manifest on master-2": work.set_flag(
        "master-2", "kube-scheduler", "kube-api-burst", "1$RANDOM"
    ),
    "drain worker-0 for a minute": work.while_drained("worker-0", Step(LAPTOP, "sleep 60")),
    "renew the certificates of master-0": work.renew_certificates("master-0"),
    "reboot master-2": work.reboot("master-2"),
    "restart CoreDNS and kube-proxy": [
        Step(LAPTOP, f"kubectl -n kube-system rollout restart {name}; kubectl -n kube-system rollout status {name}")
        for name in ("deployment/coredns", "daemonset/kube-proxy")
    ],
}


def run(cluster: Cluster, binary: Path, minutes: float, keep: Path | None) -> bool:
    cluster.up(Shape.THREE_MASTERS)
    steps.perform(cluster, widgets.INSTALL)
    began = time.monotonic()
    done = noisy = seen = 0
    with watching(Product(cluster, binary, list(MASTERS)), keep / "quiet.kvr" if keep else None) as watch:
        for name, job in itertools.cycle(JOBS.items()):
            if time.monotonic() > began + minutes * 60:
                break
            steps.perform(cluster, job)
            cluster.wait_until_whole()
            is_healthy = comes_true(watch.healthy_since, RECOVERY)
            time.sleep(REST)
            reports = [report for _, report in watch.reports[seen:]]
            seen += len(reports)
            remarks = [judge.describe(report) for report in reports if judge.is_alarm(report)]
            if not is_healthy:
                remarks.append("a minute later, the verdict was not yet healthy")
            minute = (time.monotonic() - began) / 60
            heading = f"{'ALARM' if remarks else 'quiet':6}{minute:3.0f} min  {name}"
            print("\n      ".join([heading, *dict.fromkeys(remarks)]), flush=True)
            done += 1
            noisy += bool(remarks)
            if keep:
                (keep / "quiet.answers.json").write_text(json.dumps({"watch": [r for _, r in watch.reports]}))
    print(f"{done} jobs in {(time.monotonic() - began) / 60:.0f} minutes, {noisy} with an alarm")
    return not noisy
