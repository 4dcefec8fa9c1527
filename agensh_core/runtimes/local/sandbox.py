"""Builds the bubblewrap command that contains one runner."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agensh_core.config import Config
from agensh_core.runtimes.local.environment import Environ
from agensh_core.runtimes.local.installs import find_needs, private_folders
from agensh_core.runtimes.local.mounts import WORKPLACE, Mount, plan

DOOR = Path("/run/agensh")
ACCOUNT = {"USER": "worker", "LOGNAME": "worker"}
_NOT_ROOT = 1000


def find_bwrap(environ: Environ) -> str | None:
    """The system's copy first, since an AppArmor profile allows only that one."""
    return shutil.which("bwrap", path=os.pathsep.join(["/usr/bin", environ.get("PATH", "")]))


@dataclass(frozen=True)
class Sandbox:
    bwrap: str
    mounts: Sequence[Mount]
    host_network: bool

    @classmethod
    def of(cls, bwrap: str, config: Config, environ: Environ) -> Self:
        private = private_folders(config, environ)
        return cls(bwrap, plan(find_needs(config, environ, private), private), config.network == "host")

    def command(self, workplace: Path, scratch: Path, door: Path) -> list[str]:
        """What goes before the runner's command. It fills `scratch`, an empty folder that only the hub can reach.

        The workplace is one mount, so that a worker can put no link where the next sandbox would follow it,
        and so that package managers can link files from their caches into the clone.
        """
        # Root keeps no capability, and programs that took it for root would try `chown` and fail.
        uid, gid = (os.getuid(), os.getgid()) if os.getuid() else (_NOT_ROOT, _NOT_ROOT)
        (scratch / "tmp").mkdir()
        (scratch / "empty").touch()
        arguments: list[object] = [
            *(self.bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
            *(() if self.host_network else ("--unshare-net", "--hostname", "agensh")),
            *("--uid", uid, "--gid", gid, "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run"),
            # The kernel lets root's processes change its settings even when they have no capability.
            *(() if os.getuid() else ("--ro-bind", "/proc/sys", "/proc/sys")),
            # On disk, since a tmpfs would be memory that no process is seen to hold.
            *("--bind", scratch / "tmp", "/tmp", "--symlink", "/tmp", "/var/tmp"),
        ]
        for mount in self.mounts:
            arguments += _layer(mount, scratch)
        for name, content in self._own_etc(uid, gid):
            (scratch / name).write_text(content)
            arguments += ("--ro-bind", scratch / name, f"/etc/{name}")
        arguments += (
            "--bind",
            workplace,
            WORKPLACE,
            "--ro-bind",
            door,
            DOOR,
            "--remount-ro",
            "/",
            "--chdir",
            "/",
            "--",
        )
        return list(map(str, arguments))

    def _own_etc(self, uid: int, gid: int) -> Iterator[tuple[str, str]]:
        yield "passwd", f"worker:x:{uid}:{gid}::{WORKPLACE}/home:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
        yield "group", f"worker:x:{gid}:\nnogroup:x:65534:\n"
        yield "nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"
        if not self.host_network:
            yield "hosts", "127.0.0.1 localhost agensh\n::1 localhost\n"


def _layer(mount: Mount, scratch: Path) -> tuple[object, ...]:
    match mount.kind:
        case "read":  # The user may uninstall a tool while the run goes on.
            return "--ro-bind-try", mount.path, mount.path
        case "link":
            return "--symlink", mount.target, mount.path
        case "copy":
            copy = shutil.copytree(mount.path, tempfile.mkdtemp(dir=scratch), symlinks=True, dirs_exist_ok=True)
            return "--bind", copy, mount.path
        case "empty_folder":
            return "--tmpfs", mount.path
        case "empty_file":
            return ("--ro-bind", scratch / "empty", mount.path) if mount.path.exists() else ()
