"""Where a run keeps its files, and the lock that gives it one hub."""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from agensh_core.errors import InputError

START_TIMEOUT = 120
"""How long a hub may take to come up."""
_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_-]|\.(?![.]|lock$|$)){0,63}")


def home() -> Path:
    return Path(os.environ.get("AGENSH_HOME") or platformdirs.user_state_path("agensh")).expanduser().absolute()


@dataclass(frozen=True)
class HubAddress:
    pid: int
    sockets: Path
    """A private folder with a short path, because a socket's path is limited to about 100 bytes."""

    @property
    def control(self) -> Path:
        return self.sockets / "control.sock"

    @property
    def door(self) -> Path:
        """The workers' socket, alone in its folder so that a sandbox can mount just that."""
        return self.sockets / "door" / "hub.sock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = path / "journal.db"
        self.repository = path / "repo.git"
        self.log = path / "hub.log"
        self.secret = path / "secret"
        self.compose = path / "compose"
        """Holds the services' logins. It exists for as long as Docker may hold something of the run."""
        self._lock = path / "hub.lock"

    @classmethod
    def named(cls, name: str) -> "RunFolder":
        if not _NAME.fullmatch(name):
            raise InputError(f'"{name}" cannot name a run. Use up to 64 letters, digits, dots, - and _.')
        return cls(home() / "runs" / name)

    @classmethod
    def all(cls) -> list["RunFolder"]:
        return [cls(journal.parent) for journal in (home() / "runs").glob("*/journal.db")]

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def started_at(self) -> float:
        """When a hub last took this run."""
        return (self._lock if self._lock.exists() else self.journal).stat().st_mtime

    @property
    def bench(self) -> "RunFolder":
        """Where the run is scored afterwards, with a runner that has nothing in common with its own."""
        return RunFolder(self.path / "scoring/bench")

    def workplace(self, worker: str) -> Path:
        """Holds a local worker's clone and HOME."""
        return self.path / "workers" / worker

    def transcript(self, worker: str) -> Path:
        return self.path / "transcripts" / f"{worker}.jsonl"

    def bridge(self, service: str) -> Path:
        """Holds a bridge's cursor, and the accounts that it made."""
        return self.path / "bridges" / service

    def mirrored(self, service: str) -> int:
        """The last event that a bridge has carried to its service."""
        cursor = self.bridge(service) / "cursor"
        return int(cursor.read_text() or 0) if cursor.exists() else 0

    def hub(self) -> HubAddress | None:
        """The live hub, if there is one. The system drops the lock when a hub dies in any way."""
        try:
            with self._lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return self.last_hub() or HubAddress(0, self.path)
        except FileNotFoundError:
            pass
        return None

    def last_hub(self) -> HubAddress | None:
        pid, _, sockets = (self._lock.read_text() if self._lock.exists() else "").partition(" ")
        return HubAddress(int(pid), Path(sockets)) if sockets else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._lock.open("a") as lock:
            # A reader holds the lock for an instant to look at it, so one refusal proves nothing.
            for _ in range(50):
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    time.sleep(0.02)
            else:
                raise InputError(f'The run "{self.name}" already has a hub. Watch it with: agensh attach')
            yield

    def announce(self, address: HubAddress) -> None:
        self._lock.write_text(f"{address.pid} {address.sockets}")
