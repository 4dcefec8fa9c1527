"""Reads and steers a run from outside its hub. The console and the CLI have no other way in.

Reading goes straight to the journal, so it is the same for live and ended runs. Commands go to the hub.
"""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from pydantic import TypeAdapter

from agensh_core import events as ev
from agensh_core.errors import AgenshError, HubGoneError, InputError
from agensh_core.folder import START_TIMEOUT, RunFolder
from agensh_core.journal.history import History
from agensh_core.probes import Gauge, ProcessInfo
from agensh_core.summary import Status, summarise
from agensh_core.team import fold
from agensh_core.team.commands import Command, Stop
from agensh_core.text import did_you_mean

if TYPE_CHECKING:
    import httpx

POLL = 0.1


class Run:
    horizon = math.inf
    """The Unix time up to which transcripts count. Only a recording has one."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.name = folder.name

    @classmethod
    def all(cls) -> list[Self]:
        """Every stored run, the most recently started last."""
        return [cls(folder) for folder in sorted(RunFolder.all(), key=lambda f: f.started_at)]

    @classmethod
    def find(cls, name: str | None = None) -> Self:
        """The run with this name. With no name: the only live run, else the latest, and this repository's first."""
        if name is not None:
            if not (folder := RunFolder.named(name)).journal.exists():
                hint = did_you_mean(name, (known.name for known in RunFolder.all()))
                raise InputError(f'No run is named "{name}".{hint or " List them with: agensh ls"}')
            return cls(folder)
        runs = cls.all()
        if not runs:
            raise InputError("There are no runs yet. Try: agensh demo")
        if not (live := [run for run in runs if run.alive]):
            return next((run for run in reversed(runs) if run._began_here()), runs[-1])
        live = [run for run in live if run._began_here()] or live
        if len(live) > 1:
            raise InputError(f"Several runs are live: {', '.join(run.name for run in live)}. Pick one with --run.")
        return live[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        if history := self.__dict__.pop("history", None):
            history.close()

    @cached_property
    def history(self) -> History:
        return History(self.folder.journal)

    @property
    def alive(self) -> bool:
        return self.folder.hub() is not None

    def status(self) -> Status:
        view = View(self)
        hub = self.folder.hub()
        prs = self.history.prs(until=view.state.seq)
        return summarise(self.name, view.state, view.now, prs, hub.pid if hub else None)

    def events(self, since: int = 0, *, follow: bool = False) -> Iterator[ev.Event]:
        """The events after seq `since`. With `follow`, also those to come, until the hub is gone."""
        while True:
            more = follow and (self._awaits_hub() or self.alive)
            for event in self.history.events(after=since):
                since = event.seq
                yield event
            if not more:
                return
            time.sleep(POLL)

    def send(self, command: Command) -> str:
        """Have the hub carry out a command, and return its confirmation. It is journaled by then."""
        return self._request("POST", "/commands", command.model_dump_json()).text

    def stop(self, timeout: float = 600) -> None:
        """End the run, and return when its work is saved and its processes are gone."""
        try:
            self.send(Stop())
        except HubGoneError:
            if not View(self).state.ending:
                raise
        give_up = time.monotonic() + timeout
        while self.alive:
            if time.monotonic() > give_up:
                raise AgenshError(f"The hub has not stopped after {timeout:.0f} s. See {self.folder.log}.")
            time.sleep(POLL / 2)

    def processes(self, worker: str) -> list[ProcessInfo]:
        reply = self._request("GET", f"/workers/{worker}/processes")
        return TypeAdapter(list[ProcessInfo]).validate_json(reply.content)

    def gauges(self) -> list[Gauge]:
        return TypeAdapter(list[Gauge]).validate_json(self._request("GET", "/gauges").content)

    def uncommitted(self, worker: str) -> str:
        """The diff of what a live worker has not committed, new files included."""
        return self._request("GET", f"/workers/{worker}/diff").text

    def pr_diff(self, number: int) -> str:
        """What a PR changes, up to a size that a screen can take."""
        from agensh_core.forge.repository import Repository

        if not (prs := self.history.prs(number)):
            raise InputError(f"There is no PR #{number}.")
        merges = self.history.latest(ev.PrMerged, about=number)
        base = f"{merges[0].commit}^" if merges else "main"
        return asyncio.run(Repository(self.folder.repository).diff(base, prs[0].head, limit=1_000_000))

    def _began_here(self) -> bool:
        """Whether the current folder is in the repository that the run started from."""
        with suppress(AgenshError, OSError), self:
            repo = self.history.created().config.repo
            return repo is not None and Path.cwd().is_relative_to(repo)
        return False

    def _awaits_hub(self) -> bool:
        """Whether the run is so new that its first hub is still to come."""
        if self.folder.last_hub() or self.history.latest(ev.RunEnded, limit=1):
            return False
        return time.time() < self.history.created().time + START_TIMEOUT

    def _request(self, method: str, path: str, body: str | None = None) -> "httpx.Response":
        import httpx  # It is slow to import, and most readers never send anything.

        gone = HubGoneError(f'The run "{self.name}" is not live. Carry on with: agensh resume --run {self.name}')
        if not (hub := self.folder.hub()):
            raise gone
        try:
            transport = httpx.HTTPTransport(uds=str(hub.control), verify=False)
            with httpx.Client(transport=transport, timeout=60, trust_env=False) as client:
                reply = client.request(method, f"http://hub{path}", content=body)
        except httpx.TimeoutException as error:
            raise AgenshError(f"The hub (process {hub.pid}) does not answer. See {self.folder.log}.") from error
        except httpx.TransportError as error:
            raise gone from error
        if reply.is_error:
            raise (InputError if reply.is_client_error else AgenshError)(reply.text)
        return reply


class View:
    """A run's folded state, which `refresh` keeps up to date."""

    def __init__(self, run: Run) -> None:
        self.run = run
        # The lock is read first: a hub that has let go of it has written all that it ever will.
        self.alive = run.alive
        self.state = run.history.state()

    @property
    def now(self) -> float:
        """The run's clock."""
        running = self.alive and self.state.ticking
        return self.state.clock + (max(0.0, time.time() - self.state.time) if running else 0.0)

    def refresh(self, limit: int = 5_000) -> list[ev.Event]:
        """Fold what has happened since the last call, and return it."""
        alive = self.run.alive
        events = list(islice(self.run.history.events(after=self.state.seq), limit))
        for event in events:
            fold.apply(self.state, event)
        self.alive = alive or (self.alive and len(events) == limit)
        return events
