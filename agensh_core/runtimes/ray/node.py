"""The one actor that a run has on each node. It leads a door to the hub, and hands runners to the local runtime."""

import asyncio
import os
import shutil
import socket
import ssl
import tempfile
from collections import defaultdict
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agensh_core.config import Config
from agensh_core.errors import AgenshError
from agensh_core.folder import RunFolder, home
from agensh_core.harness.preset import load_presets
from agensh_core.runtimes.base import Exit
from agensh_core.runtimes.local import LocalRuntime, workplace
from agensh_core.runtimes.ray.relay import DIAL_TIMEOUT, Way, relaying
from agensh_core.runtimes.survey import survey
from agensh_core.tasks import first

_HARNESS = {"harness": True, "harness_command": True}
_CONTAINMENT = dict.fromkeys(("sandbox", "network", "mounts", "memory", "auth", "repo"), True)


@dataclass(frozen=True)
class Briefing:
    """All that a node is told of a run. It has nothing of the provider."""

    run: str
    config: Config
    programs: frozenset[str]
    way: Way

    @classmethod
    def of(cls, run: str, config: Config, way: Way) -> Self:
        needed = config.model_dump(include={**_CONTAINMENT, **_HARNESS, "groups": {"__all__": _HARNESS}})
        presets, programs = load_presets(home() / "presets"), {"git"}
        for group in config.groups or [config]:
            if group.harness_command:
                programs.add(group.harness_command[0])
            elif group.harness:
                programs |= {presets[group.harness].program, *presets[group.harness].needs}
        return cls(run, Config.model_validate({**needed, "goal": run}), frozenset(programs), way)


class Node:
    def __init__(self, name: str, briefing: Briefing) -> None:
        self._briefing = briefing
        # By its name too, since nodes may share a home folder.
        self._folder = RunFolder(home() / "nodes" / briefing.run / name.replace("/", "-"))
        self._stack = AsyncExitStack()
        self._stops = defaultdict[str, asyncio.Event](asyncio.Event)
        self._local: LocalRuntime

    async def open(self) -> str | None:
        """Returns what keeps this node from running workers, if anything does."""
        try:
            await asyncio.to_thread(self._check_machine)
            await check_way(self._briefing.way)
            self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._local = LocalRuntime(self._briefing.config, self._folder, await self._open_door(), dict(os.environ))
            await self._stack.enter_async_context(self._local.open())
        except (AgenshError, OSError) as error:
            await self._stack.aclose()
            return str(error)
        return None

    async def run(self, name: str, token: str) -> Exit:
        """Returns once the runner, and all that it started, have ended."""
        try:
            async with self._local.runner(name, token) as ended:
                await first(ended, self._stops[token].wait())
            return await ended
        except AgenshError as error:
            return Exit(str(error))
        finally:
            self._stops.pop(token, None)

    async def stop(self, token: str) -> None:
        self._stops[token].set()

    async def close(self, unsaved: Collection[str]) -> None:
        await self._stack.aclose()
        await asyncio.to_thread(self._tidy, unsaved)

    def _check_machine(self) -> None:
        if missing := sorted(program for program in self._briefing.programs if not shutil.which(program)):
            raise AgenshError(f"It lacks {' and '.join(missing)}. Install that on the PATH that Ray was started with.")
        if problem := survey(self._briefing.config, os.environ).problem:
            raise AgenshError(problem)

    async def _open_door(self) -> Path:
        """A sandbox has no network, so its runner finds a socket here, as it would beside the hub."""
        door = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="agensh-")), "hub.sock")
        listener = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(door))
        await self._stack.enter_async_context(relaying(listener, self._briefing.way.dialler()))
        return door

    def _tidy(self, unsaved: Collection[str]) -> None:
        places = self._folder.path / "workers"
        for place in list(places.glob("*")):
            if place.name not in unsaved:
                workplace.remove(place)
        for emptied in (places, self._folder.path, self._folder.path.parent):
            with suppress(OSError):
                emptied.rmdir()


async def check_way(way: Way) -> None:
    where = f"{way.host}:{way.port}"
    try:
        _, writer = await asyncio.wait_for(way.dialler()(), DIAL_TIMEOUT)
    except ssl.SSLCertVerificationError as error:
        raise AgenshError(f"What answers at {where} is not this run's hub: its certificate is another.") from error
    except OSError as error:
        raise AgenshError(
            f"It cannot reach the hub at {where}. Check ray.hub_address, and open ray.hub_port in the firewall."
        ) from error
    writer.transport.abort()
