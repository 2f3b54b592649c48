"""Makes the container images from the binaries at hand, since the lab can pull none."""

import hashlib
import json
import re
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .addresses import REGISTRY
from .shell import execute

KUBERNETES, PREVIOUS_KUBERNETES = "1.34.3", "1.33.4"
ETCD, COREDNS = "3.5.16-0", "v1.8.4"

PAUSE = """#include <signal.h>
#include <unistd.h>
static void leave(int number) { _exit(0); }
int main(int count, char **arguments) {
  if (count > 1) return 0; /* The health check of `kubeadm upgrade` only asks for the version. */
  signal(SIGTERM, leave); signal(SIGINT, leave); signal(SIGCHLD, SIG_IGN);
  for (;;) pause();
}
"""

# Each name in an image, with the file that it is a copy of (a Path) or the name that it links to (a str).
Files = Mapping[str, Path | str]


@dataclass(frozen=True)
class Image:
    files: Files
    entrypoint: tuple[str, ...] = ()


def write_archive(target: Path, root: Path, tools: Path) -> None:
    """Writes every image into one archive, in the format of `docker save`."""
    work = target.parent
    execute(["gcc", "-static", "-Os", "-o", work / "pause", "-xc", "-"], stdin=PAUSE)
    manifest = []
    with tarfile.open(target, "w") as archive:
        for number, (name, image) in enumerate(_images(root, tools, work / "pause").items()):
            config = {
                "architecture": "amd64",
                "os": "linux",
                "config": {"Entrypoint": image.entrypoint, "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"]},
                "rootfs": {"type": "layers", "diff_ids": [_write_layer(work / "layer", image.files)]},
            }
            (work / "config").write_text(json.dumps(config))
            archive.add(work / "layer", f"{number}/layer.tar")
            archive.add(work / "config", f"{number}.json")
            manifest.append(
                {"Config": f"{number}.json", "RepoTags": [f"{REGISTRY}/{name}"], "Layers": [f"{number}/layer.tar"]}
            )
        (work / "manifest").write_text(json.dumps(manifest))
        archive.add(work / "manifest", "manifest.json")


def _images(root: Path, tools: Path, pause: Path) -> dict[str, Image]:
    def found(pattern: str) -> list[str]:
        return [f"/{path.relative_to(root)}" for path in root.glob(pattern) if path.is_file()]

    applets = execute([root / "usr/bin/busybox", "--list"]).split()
    busybox: Files = {**{f"bin/{name}": "busybox" for name in applets}, "bin/busybox": root / "usr/bin/busybox"}
    firewall: Files = {
        **_with_libraries(root, "/usr/sbin/xtables-nft-multi", "/usr/sbin/nft", *found("usr/lib/*/xtables/*.so")),
        **{
            f"usr/sbin/{family}{verb}": "xtables-nft-multi"
            for family in ("iptables", "ip6tables")
            for verb in ("", "-save", "-restore")
        },
    }
    python: Files = {
        **{name[1:]: root / name[1:] for name in found("usr/lib/python3.*/**/*.py*")},
        **_with_libraries(root, "/usr/bin/python3", *found("usr/lib/python3.*/lib-dynload/*.so")),
    }
    images = {
        "pause:3.10": Image({"pause": pause}, ("/pause",)),
        "pause:3.10.1": Image({"pause": pause}, ("/pause",)),
        "busybox:1": Image(busybox),
        "python:3": Image(python),
        f"coredns:{COREDNS}": Image({"coredns": tools / KUBERNETES / "bin/coredns"}, ("/coredns",)),
        f"etcd:{ETCD}": Image(_with_libraries(root, "/usr/bin/etcd", "/usr/bin/etcdctl", "/usr/bin/etcdutl")),
    }
    libc = _with_libraries(root, "/usr/bin/true")
    for release in (PREVIOUS_KUBERNETES, KUBERNETES):
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
            beside = firewall if name == "kube-proxy" else libc
            images[f"{name}:v{release}"] = Image({f"usr/local/bin/{name}": tools / release / "bin" / name, **beside})
    return images


def _with_libraries(root: Path, *programs: str) -> Files:
    libraries = re.findall(r"(/\S+) \(0x", execute(["chroot", root, "ldd", *programs]))
    paths = sorted({*programs, *libraries})
    real = execute(["chroot", root, "realpath", *paths]).split()
    return {path[1:]: root / source[1:] for path, source in zip(paths, real, strict=True)}


def _write_layer(target: Path, files: Files) -> str:
    """Returns the layer's digest."""
    with tarfile.open(target, "w") as layer:
        for name, source in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if isinstance(source, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, source
                layer.addfile(entry)
            else:
                status = source.stat()
                entry.size, entry.mtime = status.st_size, int(status.st_mtime)
                with source.open("rb") as content:
                    layer.addfile(entry, content)
    with target.open("rb") as content:
        return f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}"
