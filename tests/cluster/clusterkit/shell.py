"""Running commands, and waiting."""

import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Failure(Exception):
    """The lab could not do what it was asked."""


def execute(argv: Sequence[str | Path], stdin: str = "", check: bool = True) -> str:
    """What `argv` prints. If it fails and `check` is off, nothing."""
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 0:
        return done.stdout
    if check:
        raise Failure(f"{argv[-1]}\nexit {done.returncode}: {done.stdout[-1500:]}{done.stderr[-1500:]}")
    return ""


def comes_true(holds: Callable[[], object], seconds: float, pause: float = 1) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def wait(what: str, holds: Callable[[], object], seconds: float = 240, pause: float = 1) -> None:
    if not comes_true(holds, seconds, pause):
        raise Failure(f"gave up waiting for {what}")
