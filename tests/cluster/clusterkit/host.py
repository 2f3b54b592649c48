"""What the lab needs of the machine that it runs on."""

import os
import platform
import shutil
from pathlib import Path

from . import cache, cgroups
from .shell import Failure, execute

# Each program, with its Debian packages.
PROGRAMS = {
    "mmdebstrap": ["mmdebstrap", "debian-archive-keyring"],
    "gcc": ["gcc", "libc6-dev"],
    "ssh": ["openssh-client"],
    "curl": ["curl"],
    "ip": ["iproute2"],
    "openssl": ["openssl"],
    "nsenter": ["util-linux"],
}


def require_root() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise Failure("it runs only on Linux on x86-64")
    if os.geteuid() != 0:
        raise Failure("it needs root, to make control groups and a user namespace; run it with sudo")


def prepare() -> None:
    """Says why the lab cannot run here, or installs what it lacks."""
    cgroups.parents()
    limit = Path("/proc/sys/user/max_user_namespaces")
    if not limit.exists() or int(limit.read_text()) == 0:
        raise Failure("it needs user namespaces, which this kernel has turned off")
    missing = [package for program, packages in PROGRAMS.items() if not shutil.which(program) for package in packages]
    if missing:
        if not shutil.which("apt-get"):
            raise Failure(f"it needs these packages: {' '.join(missing)}")
        execute(["apt-get", "update", "--quiet"])
        execute(["apt-get", "install", "--yes", "--quiet", *missing])
    cache.fill()
