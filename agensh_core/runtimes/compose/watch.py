"""Follows a run's containers: when each ends, and when the kernel kills in one for lack of memory."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import aclosing, suppress
from dataclasses import dataclass

from agensh_core.runtimes.compose.engine import NAME_LABEL, RUN_LABEL, DockerError, Engine, GoneError
from agensh_core.runtimes.compose.threads import streamed

log = logging.getLogger(__name__)
SECOND_LOOK = 30.0
"""The engine drops events that are not read in time, so nothing relies on one alone."""


@dataclass(frozen=True)
class Ending:
    code: int | None
    """None for a container that has been removed, or that still runs after losing a process."""
    out_of_memory: bool


class Watch:
    def __init__(self, engine: Engine, run: str) -> None:
        self._engine, self._run = engine, run
        self._since = int(time.time())
        self._stirred: dict[str, asyncio.Event] = {}
        self._starved: set[str] = set()
        self.out_of_memory: Counter[str] = Counter()
        """By the name of a worker or service, how many of its containers ran out."""

    async def run(self) -> None:
        filters = {"type": "container", "event": ["die", "oom"], "label": f"{RUN_LABEL}={self._run}"}
        while True:
            try:
                stream = streamed(lambda: self._engine.api.events(self._since, filters=filters, decode=True), None)
                async with aclosing(stream) as events:
                    async for event in events:
                        self._note(event["Actor"]["ID"], event["Actor"]["Attributes"], event["Action"])
            except Exception as error:
                log.warning("Docker's events were cut off: %r", error)
            await asyncio.sleep(2)

    async def ending(self, container: str) -> Ending:
        """Wait for a container, given by its full id, to stop or to run out of memory."""
        stirred = self._stirred[container] = asyncio.Event()
        try:
            while not (ending := await self._look(container)):
                with suppress(TimeoutError):
                    await asyncio.wait_for(stirred.wait(), SECOND_LOOK)
                stirred.clear()
            return ending
        finally:
            del self._stirred[container]

    async def _look(self, container: str) -> Ending | None:
        try:
            found = await self._engine.call(self._engine.api.inspect_container, container)
        except GoneError:
            return Ending(None, container in self._starved)
        except DockerError:
            return None  # A busy engine says nothing about its containers.
        if (state := found["State"])["OOMKilled"]:
            self._starve(container, found["Config"]["Labels"])
        starved = container in self._starved
        if state["Status"] in ("exited", "dead", "removing"):
            return Ending(state["ExitCode"], starved)
        return Ending(None, starved) if starved else None

    def _note(self, container: str, labels: dict[str, str], action: str) -> None:
        if action == "oom":
            self._starve(container, labels)
        if stirred := self._stirred.get(container):
            stirred.set()

    def _starve(self, container: str, labels: dict[str, str]) -> None:
        if container not in self._starved:
            self._starved.add(container)
            self.out_of_memory[labels.get(NAME_LABEL, "")] += 1
