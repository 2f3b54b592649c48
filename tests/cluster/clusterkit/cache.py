"""Builds the machines' file system and the container images, once."""

import fcntl
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import images
from .images import COREDNS, KUBERNETES, PREVIOUS_KUBERNETES
from .shell import Failure, execute

# Who the machines' users really are: nobody with any right.
FIRST_ID, IDS = 1_500_000_000, 65_536

PACKAGES = (
    "systemd,systemd-sysv,dbus,openssh-server,containerd,runc,containernetworking-plugins,iptables,nftables,iproute2,"
    "conntrack,procps,curl,openssl,etcd-server,etcd-client,haproxy,busybox-static,sudo,less,jq,netcat-openbsd,"
    "iputils-ping,python3"
)
RELEASES = (PREVIOUS_KUBERNETES, KUBERNETES)

HOME = Path(os.environ.get("CLUSTER_HOME", "/var/cache/kubevitals-cluster"))
# Other versions or packages make another cache.
CACHE = HOME / f"cache-{hashlib.sha256(f'{PACKAGES}{RELEASES}{COREDNS}'.encode()).hexdigest()[:8]}"
TOOLS, ROOT, IMAGES, STORE = (CACHE / name for name in ("tools", "root", "images.tar", "store"))


def fill() -> None:
    """Builds whatever the cache lacks. A part counts only once it has its final name."""
    for folder in (HOME, CACHE):
        folder.mkdir(mode=0o755, parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for part, make in ((TOOLS, _make_tools), (ROOT, _make_root), (IMAGES, _make_images)):
            if not part.exists():
                print(f"building {part}", file=sys.stderr)
                with tempfile.TemporaryDirectory(dir=CACHE) as work:
                    make(Path(work) / part.name)
                    (Path(work) / part.name).rename(part)


def give_away(tree: Path) -> None:
    """Moves the owners of the files under `tree` into the machines' range."""
    for path in (tree, *tree.rglob("*")):
        status = path.lstat()
        if status.st_uid < IDS:
            os.lchown(path, FIRST_ID + status.st_uid, FIRST_ID + status.st_gid)
            if not path.is_symlink():
                path.chmod(status.st_mode)  # chown clears setuid.


def _make_tools(target: Path) -> None:
    if not shutil.which("micromamba"):
        raise Failure("it needs micromamba on root's PATH: https://mamba.readthedocs.io")
    for release in RELEASES:
        packages = [f"kubernetes-{part}={release}" for part in ("server", "node", "client")]
        packages.append(f"coredns={COREDNS.removeprefix('v')}")
        execute(["micromamba", "create", "--yes", "--quiet", "-p", target / release, "-c", "conda-forge", *packages])


def _make_root(target: Path) -> None:
    unwanted = [f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("man", "doc", "locale")]
    execute(["mmdebstrap", "--variant=apt", "--mode=root", f"--include={PACKAGES}", *unwanted, "trixie", target])
    shutil.copy(TOOLS / KUBERNETES / "bin/coredns", target / "usr/bin")
    for release in RELEASES:
        (target / "opt/kubernetes" / release).mkdir(parents=True)
        for program in ("kubeadm", "kubelet", "kubectl"):
            shutil.copy(TOOLS / release / "bin" / program, target / "opt/kubernetes" / release)
    tidy = """
        systemctl disable containerd haproxy etcd
        systemctl mask getty.target console-getty.service systemd-sysctl.service systemd-modules-load.service \
            sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount dev-hugepages.mount \
            sys-fs-fuse-connections.mount proc-sys-fs-binfmt_misc.automount systemd-binfmt.service \
            systemd-journald-audit.socket systemd-pstore.service timers.target tmp.mount
        rm -rf /usr/lib/systemd/system/etcd.service /etc/init.d/etcd /etc/default/etcd /var/lib/etcd \
            /etc/apt/sources.list /etc/apt/sources.list.d /var/lib/apt/lists /var/log/*
        mkdir -p /var/log/journal /var/lib/containerd /etc/kubernetes/manifests /etc/cni/net.d /usr/lib/modules
        : > /etc/machine-id"""
    execute(["chroot", target, "sh", "-ec", tidy])
    give_away(target)


def _make_images(target: Path) -> None:
    images.write_archive(target, ROOT, TOOLS)
