"""Takes a run from its start to its end, in an order that loses nothing whichever step fails."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from contextlib import AsyncExitStack

from agensh_core import events as ev
from agensh_core.bridges.base import Access
from agensh_core.bridges.opening import bridged, configured
from agensh_core.errors import AgenshError
from agensh_core.experiments.score.judge import Judge
from agensh_core.experiments.score.keeper import Scorekeeper
from agensh_core.forge.queue import MergeQueue
from agensh_core.forge.repository import BASE, MAIN
from agensh_core.hub import clockwork
from agensh_core.hub.checks import Checks
from agensh_core.hub.crew import Crew
from agensh_core.hub.services import Services
from agensh_core.runtimes.base import Runtime
from agensh_core.tasks import first

log = logging.getLogger(__name__)
LAST_REPLIES = 10.0
"""How long the end of a run waits for replies in flight, so that they are counted exactly."""


class Course:
    def __init__(self, services: Services, runtime: Runtime, crew: Crew, checks: Checks, queue: MergeQueue) -> None:
        self._services, self._runtime, self._crew, self._checks, self._queue = services, runtime, crew, checks, queue
        self._journal, self._state, self._repository = services.journal, services.journal.state, services.repository
        judge = Judge(services.runners, self._state.config, services.env)
        self._scores = Scorekeeper(self._journal, judge, services.folder.name)

    async def run(self, environ: Mapping[str, str]) -> None:
        await self._essential(self._live(environ))
        await self._services.gateway.drain(LAST_REPLIES)
        state = self._state
        await self._repository.set_ref(MAIN, state.main)
        diffstat = await self._repository.git("diff", "--stat=100", "--stat-count=40", state.base, state.main)
        unfinished = await self._services.branches.unfinished()
        self._journal.record(ev.RunEnded(diffstat=diffstat.rstrip(), unfinished=unfinished))
        await self._journal.sync()

    async def _live(self, environ: Mapping[str, str]) -> None:
        await self._recover()
        async with AsyncExitStack() as stack:
            if (started := await self._open_runtime(stack)) is None:
                return
            services = {**started, **configured(self._state.config, environ)}
            await stack.enter_async_context(bridged(services, self._journal, self._repository, self._services.folder))
            await asyncio.gather(self._essential(first(self._work(), self._ending())), self._crew.run())
            await self._scores.finish()

    async def _recover(self) -> None:
        """An earlier hub may have died between git and the journal. The journal decides main, and git the branches."""
        self._repository.drop_stale_locks()
        await self._repository.set_ref(MAIN, self._state.main)
        await self._repository.set_ref(BASE, self._state.base)
        for worker in list(self._state.workers.values()):
            if worker.unsaved:
                await self._services.branches.note(worker.id)

    async def _open_runtime(self, stack: AsyncExitStack) -> Mapping[str, Access] | None:
        """A stop cancels the opening, unless there are clones to save, which takes runners."""
        opened: Mapping[str, Access] | None = None

        async def enter() -> None:
            nonlocal opened
            opened = await stack.enter_async_context(self._runtime.open())

        if any(worker.unsaved for worker in self._state.workers.values()):
            await enter()
        else:
            await first(enter(), self._ending())
        return opened

    async def _work(self) -> None:
        await self._checks.rehearse()
        if self._state.ending:
            return
        self._journal.record(ev.RunStarted())
        await first(
            self._queue.run(),
            self._scores.run(),
            self._crew.examine(),
            clockwork.keep_schedule(self._journal),
            clockwork.watch_host(self._journal, self._services.folder.path),
        )

    async def _ending(self) -> None:
        await self._journal.until(lambda: self._state.ending)

    async def _essential(self, work: Awaitable[None]) -> None:
        """The run cannot go on without this work. If it breaks, the run ends in order, with all work saved."""
        try:
            await work
        except Exception as error:
            if isinstance(error, AgenshError):
                detail = str(error)
            else:
                log.exception("The hub cannot go on")
                detail = f"The hub met an unexpected error: {error!r}. See {self._services.folder.log}."
            ending = ev.Warned(text=detail) if self._state.ending else ev.RunEnding(reason="failed", detail=detail)
            self._journal.record(ending)
