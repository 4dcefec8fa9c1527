"""Keeps one worker alive for as long as the state wants it, and saves its work whenever a life ends."""

import logging

from agensh_core import events as ev
from agensh_core.errors import AgenshError, GitError
from agensh_core.forge.branches import SAVED
from agensh_core.hub.life import Life
from agensh_core.hub.services import Services
from agensh_core.team import board, turns

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, name: str, services: Services) -> None:
        self.life: Life | None = None
        self._services = services
        self._journal, self._state = services.journal, services.journal.state
        self._worker = self._state.workers[name]

    async def run(self) -> None:
        """Returns once the run is ending and this worker's work is saved."""
        worker = self._worker
        while not self._state.ending:
            await self._journal.until(lambda: self._state.ending or worker.gone or self._due())
            if worker.gone:
                await self._leave()
                await self._journal.until(lambda: self._state.ending or not worker.gone)
            elif not self._state.ending:
                await self._judge(await self._live(rescue=False))
        await self._secure()

    def _due(self) -> bool:
        at = turns.next_life(self._state, self._worker)
        return at is not None and at <= self._journal.now

    async def _live(self, *, rescue: bool) -> ev.WorkerExited:
        """One life, from a new runner to saved work. A rescue starts no harness."""
        name = self._worker.id
        self._journal.record(ev.WorkerStarted(worker=name, life=self._worker.life + 1))
        try:
            async with self._services.runners.start(name) as runner:
                self.life = Life(self._worker, runner, self._services)
                ending = await self.life.run(rescue=rescue)
        except AgenshError as error:
            ending = ev.WorkerExited(worker=name, error=str(error))
        except Exception as error:
            log.exception("A life of %s ended in an unexpected error", name)
            ending = ev.WorkerExited(worker=name, error=f"the hub met {error!r}; see {self._services.folder.log}")
        finally:
            self.life = None
        self._journal.record(ending)
        return ending

    async def _judge(self, ending: ev.WorkerExited) -> None:
        if ending.error is None or self._state.ending:
            return
        if not any(worker.ready_at or worker.turns for worker in self._state.workers.values()):
            self._journal.record(ev.RunEnding(reason="failed", detail=f"{ending.worker} cannot start: {ending.error}"))
        elif self._worker.streaks.crashes >= turns.MOST_CRASHES:
            self._journal.record(ev.WorkerFailed(worker=ending.worker, reason=ending.error))

    async def _leave(self) -> None:
        await self._secure()
        self._journal.record(*board.leave(self._state, self._worker.id))

    async def _secure(self) -> None:
        """Get all of the worker's work onto branches in the hub's repository."""
        worker = self._worker
        if worker.unsaved and worker.turns and not (ending := await self._live(rescue=True)).saved:
            here = self._services.folder.workplace(worker.id)
            place = f"on {worker.node}" if worker.node else f"in {here}" if here.exists() else "in its volume"
            kept = f"Its clone is kept {place}, and `agensh resume` tries again."
            self._journal.record(ev.Warned(text=f"The work of {worker.id} could not be saved: {ending.error}. {kept}"))
        try:
            if worker.turns:
                await self._services.branches.publish(worker.id)
        except GitError as error:
            text = f"The work of {worker.id} is in {SAVED}/{worker.id}/, and could not be given a branch: {error}"
            self._journal.record(ev.Warned(text=text))
