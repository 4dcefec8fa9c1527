"""Gives each life of a worker a container, on a volume that outlasts it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from docker.types import Mount

from agensh_core.errors import WorkerError
from agensh_core.network import Rules
from agensh_core.runtimes.base import CHORES, SETUP, Exit
from agensh_core.runtimes.compose.engine import RUN_LABEL, DockerError
from agensh_core.runtimes.compose.outfit import Outfit
from agensh_core.runtimes.compose.yard import Yard
from agensh_core.runtimes.local.memory import size
from agensh_core.text import one_line, tail

DOOR = "/run/agensh/hub.sock"
STARTS_AT_ONCE = 4
_KILLED = 137


class Workers:
    def __init__(self, yard: Yard, outfit: Outfit, door: Mapping[str, str]) -> None:
        self._yard, self._engine, self._outfit, self._door = yard, yard.engine, outfit, door
        self._starting = asyncio.Semaphore(STARTS_AT_ONCE)
        self._furnished: set[str] = set()
        self.lives: Counter[str] = Counter()

    @asynccontextmanager
    async def runner(self, name: str, token: str) -> AsyncIterator[Awaitable[Exit]]:
        if name not in CHORES:
            self.lives[name] += 1
        async with AsyncExitStack() as stack:
            try:
                async with self._starting:
                    await self._furnish(name)
                    container = await stack.enter_async_context(self.container(name, token, *self._command()))
            except DockerError as error:
                raise WorkerError(f"its container cannot be started. {error}") from error
            ended = asyncio.create_task(self._exit(container))
            try:
                yield ended
            finally:
                ended.cancel()
                await asyncio.wait([ended])

    @asynccontextmanager
    async def container(self, name: str, token: str, *module: str) -> AsyncIterator[str]:
        """Run a module of the toolkit as the worker `name`, and yield the container's id."""
        engine, outfit, title = self._engine, self._outfit, self._title(name)
        settings = {**outfit.settings, **self._door, "NAME": name, "TOKEN": token}
        try:
            await engine.remove(title)  # The last life's is still there if the engine was away when that ended.
            words = ("run", "--detach", "--no-TTY", f"--name={title}", "worker", *module)
            await self._yard.project.do(outfit.files, settings, *words)
            yield (await engine.call(engine.api.inspect_container, title))["Id"]
        finally:
            with suppress(DockerError):  # Its token is dead, and the end of the run tries again.
                await engine.remove(title)

    async def make_volume(self, name: str) -> None:
        await self._engine.call(self._engine.api.create_volume, self._title(name), labels={RUN_LABEL: self._yard.run})

    async def _furnish(self, name: str) -> None:
        await self.make_volume(name)
        if name in self._furnished:
            return
        mounts = [Mount("/worker", self._title(name), no_copy=True)]
        if name != SETUP:
            mounts.append(Mount("/seed", self._title(SETUP), read_only=True, no_copy=True))
        user = str(self._outfit.settings["USER"])
        if log := await self._yard.chore(name, self._outfit.image, "workplace.sh", [user], mounts):
            raise DockerError(f"Its volume cannot be prepared: {one_line(log)}")
        self._furnished.add(name)

    def _command(self) -> list[str]:
        network = self._yard.config.network
        proxy = [] if network == "host" else ["--proxy", *map(str, Rules.of(network).loopback_ports)]
        return ["agensh_core.runner", DOOR, "/worker/repo", "/worker/home", *proxy]

    async def _exit(self, container: str) -> Exit:
        ending = await self._yard.watch.ending(container)
        if ending.out_of_memory:
            # The kernel killed one process of its own choosing, and what is left cannot be relied on.
            with suppress(DockerError):
                await self._engine.call(self._engine.api.kill, container)
            limit = f"the limit of {size(most)}" if (most := self._yard.config.memory) else "the machine's memory"
            return Exit(f"its container reached {limit}", out_of_memory=True)
        if ending.code in (None, _KILLED):
            return Exit("its container was killed")
        words = one_line(tail(await self._engine.last_words(container), 300))
        return Exit(f"its container ended with code {ending.code}. {words}".removesuffix(". "))

    def _title(self, name: str) -> str:
        return f"{self._yard.run}-{name}"
