"""A real kubeadm cluster with faults on demand. See docs/testing.md."""

import argparse
import json
import os
import runpy
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from . import capture, exam, host, judge, quiet, steps
from .addresses import API_HOST, MACHINES
from .kubeadm import FIRST_MASTER, Cluster, Shape
from .shell import Failure
from .steps import Fault


def main() -> int:
    asked = _parser().parse_args()
    # So that a run that is stopped removes its cluster, as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return 0 if _obey(asked) else 1
    except (Failure, OSError) as failure:
        print(f"cluster: {failure}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default=os.environ.get("CLUSTER", "main"), help="for a second cluster")
    parser.add_argument("--faults", default=Path(__file__).with_name("faults.py"), help="a file that defines FAULTS")
    command = parser.add_subparsers(dest="command", required=True).add_parser

    examine = command("exam", help="grade and time a binary on every fault, or on the named ones")
    work = command("quiet", help="do ordinary work on a healthy cluster, and report any alarm")
    cure = command("repair", help="the exam, but each fault is ended by the fix that the binary prints")
    copy = command("on-a-master", help="copy a static binary to a master, and have it check the cluster from there")
    copy.add_argument("binary", type=Path)
    for trial in (examine, work, cure):
        trial.add_argument("binary", type=Path)
        trial.add_argument("--keep", type=Path, metavar="FOLDER", help="save the recordings, answers and captures")
    for trial in (examine, cure):
        trial.add_argument("names", nargs="*")
    work.add_argument("--minutes", type=float, default=60)

    up = command("up", help="build a new cluster, in place of any old one")
    up.add_argument("shape", nargs="?", type=Shape, choices=list(Shape), default=Shape.THREE_MASTERS)
    command("down", help="remove the cluster")
    command("run", help="run a command on the cluster's network, with KUBECONFIG set").add_argument("argv", nargs="...")
    node = command("node", help="run a command, or a shell, as root of a machine")
    node.add_argument("machine", choices=MACHINES)
    node.add_argument("argv", nargs="...")
    power = command("power", help="pull a machine's plug, or boot it")
    power.add_argument("machine", choices=MACHINES)
    power.add_argument("state", choices=("on", "off"))
    command("fault", help="inject faults; without a name, list them").add_argument("names", nargs="*")
    command("heal", help="undo the injected faults, and wait until the cluster is whole")
    command("capture", help="save what kubectl sees, for --from").add_argument("folder", type=Path)
    return parser


def _obey(asked: argparse.Namespace) -> bool:
    known: dict[str, Fault] = {fault.name: fault for fault in runpy.run_path(str(asked.faults))["FAULTS"]}
    names = getattr(asked, "names", [])
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"no fault is named {unknown[0]}; `cluster fault` lists them")
    if asked.command == "fault" and not names:
        print("\n".join(f"{name:40}{fault.why}" for name, fault in known.items()))
        return True

    host.require_root()
    cluster = Cluster(asked.name)
    chosen = [known[name] for name in names or known]
    match asked.command:
        case "exam" | "quiet" | "repair" | "on-a-master":
            return _try_binary(cluster, asked, chosen)
        case "up":
            cluster.up(asked.shape)
        case "down":
            cluster.destroy()
        case "run":
            os.execvp("nsenter", cluster.outside(*asked.argv or ["bash"]))
        case "node":
            os.execvp("nsenter", cluster.inside(asked.machine, *asked.argv or ["bash"]))
        case "power" if asked.state == "on":
            cluster.power_on(asked.machine)
        case "power":
            cluster.power_off(asked.machine)
        case "fault":
            for fault in chosen:
                steps.prepare(cluster, fault)
                steps.inject(cluster, fault)
        case "heal":
            for name in reversed(steps.injected(cluster)):
                steps.undo(cluster, known[name])
            cluster.wait_until_whole()
        case "capture":
            if not capture.api(cluster, asked.folder.resolve()):
                raise Failure("the API does not answer; run `kubevitals node-script` on a machine instead")
    return True


def _try_binary(cluster: Cluster, asked: argparse.Namespace, faults: Sequence[Fault]) -> bool:
    binary = asked.binary.resolve()
    if not os.access(binary, os.X_OK):
        raise Failure(f"{asked.binary} is not a program; build it first")
    if keep := getattr(asked, "keep", None):
        keep = keep.resolve()
        keep.mkdir(parents=True, exist_ok=True)
    host.prepare()
    try:
        if asked.command == "on-a-master":
            return _runs_on_a_master(cluster, binary)
        if asked.command == "quiet":
            return quiet.run(cluster, binary, asked.minutes, keep)
        return exam.run(cluster, binary, faults, keep, follow_fixes=asked.command == "repair")
    finally:
        cluster.destroy()


def _runs_on_a_master(cluster: Cluster, binary: Path) -> bool:
    """It must find the balancer by its name, which only the machine's resolver knows."""
    cluster.up(Shape.THREE_MASTERS)
    with binary.open("rb") as program:
        install = cluster.inside(FIRST_MASTER, "install", "/dev/stdin", "/root/kubevitals")
        subprocess.run(install, stdin=program, check=True)
    report = json.loads(cluster.sh(FIRST_MASTER, "/root/kubevitals check --this-node --output json || :"))
    print(f"{report['cluster']['server']}: {judge.describe(report)}")
    return bool(report["verdict"] == "healthy" and API_HOST in report["cluster"]["server"])
