"""The machines: their namespaces, disks and network.

All are in one user namespace whose root has no right on the host, and on a bridge that has no way out.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from . import cache, cgroups
from .addresses import API_HOST, BALANCER, LAPTOP, MACHINES, NODES
from .images import KUBERNETES
from .shell import PATH, Failure, execute, wait

HERE = Path(__file__).parent
SWITCH = "switch"  # An idle process that holds the user namespace and the network.
NAMES = {"localhost": "127.0.0.1", **NODES, API_HOST: MACHINES[BALANCER]}
HOSTS = "".join(f"{address} {name}\n" for name, address in NAMES.items())
RESOLVER = f"nameserver {MACHINES[BALANCER]}\n"


class Machines:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"[a-z0-9-]+", name):
            raise Failure("a cluster's name has only small letters, digits and dashes")
        self.label = f"kubevitals-cluster-{name}"
        self.dir = cache.HOME / self.label

    def outside(self, *argv: str) -> list[str]:
        """The command line that runs `argv` on the lab's network, as on an engineer's laptop."""
        unset = [f"--unset={key}" for key in os.environ if key.lower().endswith("_proxy")]
        variables = {
            "KUBECONFIG": self.dir / "admin.kubeconfig",
            "KUBECACHEDIR": self.dir / "kubectl",
            "XDG_CONFIG_HOME": self.dir / "config",
            "XDG_STATE_HOME": self.dir / "state",
            "PATH": f"{self.dir}/bin:{cache.TOOLS / KUBERNETES}/bin:{os.environ['PATH']}",
        }
        enter = ["nsenter", f"--target={self._running(SWITCH)}", "--net", "--mount"]
        return [*enter, "env", f"--chdir={Path.cwd()}", *unset, *(f"{k}={v}" for k, v in variables.items()), *argv]

    def inside(self, machine: str, *argv: str) -> list[str]:
        """The command line that runs `argv` as root of `machine`."""
        variables = [f"PATH={PATH}", "HOME=/root", f"TERM={os.environ.get('TERM', 'dumb')}"]
        return ["nsenter", f"--target={self._running(machine)}", "--all", "env", "-i", *variables, *argv]

    def sh(self, machine: str, script: str, stdin: str = "", check: bool = True) -> str:
        argv = ("bash", "-ec", script)
        return execute(self.outside(*argv) if machine == LAPTOP else self.inside(machine, *argv), stdin, check)

    def write(self, machine: str, path: str, text: str) -> None:
        self.sh(machine, f"mkdir -p {Path(path).parent} && cat > {path}", text)

    def create_network(self) -> None:
        self.dir.mkdir(mode=0o755)
        shutil.copy(HERE / "boot.sh", self.dir)
        (self.dir / "hosts").write_text(HOSTS)
        (self.dir / "resolv.conf").write_text(RESOLVER)
        (self.dir / "cgroups").write_text("".join(f"{parent / self.label}\n" for parent in cgroups.parents()))
        for group in self._cgroups():
            cgroups.create_for_lab(group)
        self._create_switch()
        self._create_ssh()

    def destroy(self) -> None:
        for name in (*MACHINES, SWITCH):
            self.power_off(name)
        for group in self._cgroups():
            cgroups.remove(group)
        shutil.rmtree(self.dir, ignore_errors=True)

    def power_on(self, machine: str) -> None:
        if self.pid(machine):
            return
        home = self.dir / machine
        if not home.exists():
            self._create_disk(machine)
        arguments = (str(home), str(cache.ROOT), machine, MACHINES[machine], " ".join(cgroups.v1_hierarchies()))
        self._spawn(machine, self._as_lab_root("sh", f"{self.dir}/boot.sh", *arguments))

        def has_booted() -> object:
            # Until it has changed its root, a command would be the host's.
            script = "test -d /opt/kubernetes && systemctl is-active ssh"
            return self.pid(machine) and self.sh(machine, script, check=False)

        wait(f"{machine} to boot; see {home}/console", has_booted, seconds=90, pause=0.3)

    def power_off(self, machine: str) -> None:
        """Pulls the plug: when a machine's first process dies, the kernel ends all its others."""
        if pid := self.pid(machine):
            os.kill(pid, signal.SIGKILL)
            wait(f"{machine} to stop", lambda: not self.pid(machine), pause=0.1)
        if machine in MACHINES and self.pid(SWITCH):
            execute(self._as_lab_root("ip", "link", "del", machine), check=False)

    def pid(self, machine: str) -> int | None:
        """The machine's first process, if it still runs and is this lab's own."""
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.dir / machine / "pid").read_text())
            is_ours = f"/{self.label}/{machine}" in Path(f"/proc/{pid}/cgroup").read_text()
            if is_ours and "State:\tZ" not in Path(f"/proc/{pid}/status").read_text():
                return pid
        return None

    def _running(self, machine: str) -> int:
        if pid := self.pid(machine):
            return pid
        raise Failure("the cluster is not up" if machine == SWITCH else f"{machine} is not running")

    def _as_lab_root(self, *argv: str) -> list[str]:
        return ["nsenter", f"--target={self._running(SWITCH)}", "--user", "--net", "--mount", *argv]

    def _spawn(self, name: str, argv: list[str]) -> int:
        """Starts `argv` in new control groups that belong to the machines' root."""
        groups = [group / name for group in self._cgroups()]
        for group in groups:
            cgroups.remove(group)
            cgroups.create(group)
            cache.give_away(group)
        join = "".join(f"echo $$ > '{group}/cgroup.procs'; " for group in groups)
        with open(self.dir / name / "console", "ab") as console:
            process = subprocess.Popen(
                ["sh", "-ec", join + 'exec "$@"', "sh", *argv],
                env={"PATH": PATH},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            )
        return process.pid

    def _cgroups(self) -> list[Path]:
        listing = self.dir / "cgroups"
        return [Path(line) for line in listing.read_text().splitlines()] if listing.exists() else []

    def _create_switch(self) -> None:
        (self.dir / SWITCH).mkdir()
        pid = self._spawn(SWITCH, ["unshare", "--user", "--net", "--mount", "sleep", "infinity"])
        (self.dir / SWITCH / "pid").write_text(str(pid))
        wait("the user namespace", lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n", seconds=20, pause=0.05)
        for table in ("uid_map", "gid_map"):
            Path(f"/proc/{pid}/{table}").write_text(f"0 {cache.FIRST_ID} {cache.IDS}\n")
        script = f"""
            ip link set lo up
            ip link add switch address 02:00:00:00:00:01 up type bridge
            ip address add 192.0.2.1/24 dev switch
            mount --bind {self.dir}/hosts /etc/hosts
            mount --bind {self.dir}/resolv.conf /etc/resolv.conf"""
        execute(self._as_lab_root("sh", "-ec", script))

    def _create_ssh(self) -> None:
        execute(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "engineer", "-f", self.dir / "key"])
        (self.dir / "ssh_config").write_text(
            f"User root\nIdentityFile {self.dir}/key\nIdentitiesOnly yes\nIdentityAgent none\n"
            "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n"
        )
        (self.dir / "bin").mkdir()
        for program in ("ssh", "scp"):
            wrapper = self.dir / "bin" / program
            wrapper.write_text(f'#!/bin/sh\nexec {shutil.which(program)} -F {self.dir}/ssh_config "$@"\n')
            wrapper.chmod(0o755)

    def _create_disk(self, machine: str) -> None:
        home = self.dir / machine
        upper = home / "upper"
        shutil.copytree(HERE / "root", upper, copy_function=shutil.copyfile)
        (upper / "root/.ssh").mkdir(parents=True)
        files = {
            "etc/hostname": machine + "\n",
            "etc/hosts": HOSTS,
            "etc/resolv.conf": RESOLVER,
            "etc/machine-id": os.urandom(16).hex() + "\n",
            "root/.ssh/authorized_keys": (self.dir / "key.pub").read_text(),
        }
        for name, text in files.items():
            (upper / name).write_text(text)
        for path in (upper, *upper.rglob("*")):
            path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)
        for folder in ("work", "root", "containerd"):
            (home / folder).mkdir()
        cache.give_away(home)
        if machine in NODES and cache.STORE.exists():
            link_store(cache.STORE, home / "containerd")


def link_store(source: Path, target: Path) -> None:
    """Copies containerd's store cheaply: layers never change and are linked, databases are copied."""
    execute(["cp", "-al", f"{source}/.", target])
    for database in source.glob("*/*.db"):
        execute(["cp", "-a", "--remove-destination", database, target / database.relative_to(source)])
