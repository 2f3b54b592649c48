#!/usr/bin/env python3
"""The cost of a check, and of an idle recorded watch, on the cluster that the arguments choose. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster import BINARY, measure

SETTLE, WINDOW = 20, 100


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main(recording: Path, flags: list[str]) -> None:
    print("check:", measure(BINARY, "check", *flags))
    watch = subprocess.Popen([BINARY, "watch", "--record", str(recording), *flags], stdout=subprocess.DEVNULL)
    try:
        time.sleep(SETTLE)
        cpu, size = cpu_seconds(watch.pid), recording.stat().st_size
        time.sleep(WINDOW)
        print(f"idle: {(cpu_seconds(watch.pid) - cpu) / WINDOW:.1%} of a core")
        # A keyframe, about as large as the start, comes every ten minutes.
        hourly = (recording.stat().st_size - size) * 3600 / WINDOW + size * 6
        print(f"recording: {hourly / (1 << 20):.2f} MiB an hour")
    finally:
        watch.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary) / "idle.kvr", sys.argv[1:])
