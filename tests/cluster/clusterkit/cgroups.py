"""The lab's control groups. It writes to none but those that it makes."""

import contextlib
import os
from pathlib import Path

from .shell import Failure, wait

ROOT = Path("/sys/fs/cgroup")
V1_CONTROLLERS = {"cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "name=systemd"}
V2_CONTROLLERS = {"cpu", "memory", "pids"}

# A control plane that is short of CPU falls sick in earnest. So the lab outweighs other work, and is kept from
# taking all of the machine. Within it, each machine has an equal share, so an overloaded one starves no other.
TIMES_THE_USUAL_WEIGHT = 4
SHARE_OF_PROCESSORS = 0.9
PERIOD_MICROSECONDS = 100_000


def v1_hierarchies() -> list[str]:
    """Each as `mount -o` names it, such as `cpu,cpuacct`. There are none under cgroup v2."""
    if (ROOT / "cgroup.controllers").exists():
        return []
    return [name for name in _own_groups() if V1_CONTROLLERS & set(name.split(","))]


def parents() -> list[Path]:
    """Where the lab's groups go: as near the caller's own as may be, so that its limits hold for the lab too."""
    own = _own_groups()
    if hierarchies := v1_hierarchies():
        if missing := V1_CONTROLLERS - set(",".join(hierarchies).split(",")):
            raise Failure(f"it needs these cgroup controllers: {' '.join(sorted(missing))}")
        return [ROOT / name.removeprefix("name=") / own[name] for name in hierarchies]
    # Under v2, a group that holds processes cannot pass its controllers down.
    for group in (ROOT / own[""], *(ROOT / own[""]).parents):
        control = group / "cgroup.subtree_control"
        if control.exists() and V2_CONTROLLERS <= set(control.read_text().split()):
            return [group]
    raise Failure(f"it needs a control group that passes down these controllers: {' '.join(sorted(V2_CONTROLLERS))}")


def create(group: Path) -> None:
    group.mkdir(exist_ok=True)
    if v1_hierarchies():
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if (group / setting).exists():
                (group / setting).write_text((group.parent / setting).read_text())


def create_for_lab(group: Path) -> None:
    """Makes the group that holds the machines' groups."""
    create(group)
    quota = int(len(os.sched_getaffinity(0)) * SHARE_OF_PROCESSORS * PERIOD_MICROSECONDS)
    settings = {
        "cpu.shares": 1024 * TIMES_THE_USUAL_WEIGHT,
        "cpu.cfs_quota_us": quota,
        "cpu.weight": 100 * TIMES_THE_USUAL_WEIGHT,
        "cpu.max": f"{quota} {PERIOD_MICROSECONDS}",
    }
    for setting, value in settings.items():
        # v1 refuses a quota above the caller's own, which then holds in its place.
        with contextlib.suppress(OSError):
            if (group / setting).exists():
                (group / setting).write_text(str(value))
    if not v1_hierarchies():
        controllers = (group / "cgroup.controllers").read_text().split()
        (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def remove(group: Path) -> None:
    """Removes the group and those beneath it, once their processes have ended."""

    def is_removed() -> bool:
        with contextlib.suppress(OSError):
            for folder, _, _ in os.walk(group, topdown=False):
                os.rmdir(folder)
        return not group.exists()

    wait(f"{group} to empty", is_removed, seconds=30, pause=0.1)


def _own_groups() -> dict[str, str]:
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return {hierarchy: group.lstrip("/") for _, hierarchy, group in lines}
