"""The hub's side of one worker's turns: when to prompt, when to cancel, and how a turn went."""

import asyncio

from agensh_core import events as ev
from agensh_core.errors import WorkerError
from agensh_core.harness.launch import Place
from agensh_core.harness.link import Link
from agensh_core.harness.pipe import Pipe
from agensh_core.harness.reported import ReportedUsage
from agensh_core.harness.session import Outcome, Session
from agensh_core.harness.updates import Tracker
from agensh_core.harness.wire import WireLog
from agensh_core.hub.pulse import Pulse
from agensh_core.hub.services import Services
from agensh_core.tasks import first
from agensh_core.team import turns
from agensh_core.team.state import Worker

CANCEL_GRACE = 10.0
STALE_STREAM = 5.0
"""A request that has been silent this long when its turn is interrupted is cut, not left to finish."""


class UnresponsiveError(WorkerError):
    """The harness did not honour a cancel."""


class Conversation:
    def __init__(self, worker: Worker, link: Link, wire: WireLog, pulse: Pulse, services: Services) -> None:
        self._worker, self._link, self._pulse, self._services = worker, link, pulse, services
        self._journal, self._state = services.journal, services.journal.state
        self._tracker = Tracker(worker.id, self._record_activity)
        self._pipe = Pipe(link, wire, self._take_update)
        self._pipe.on_death = self._journal.nudge
        self._session = Session(self._pipe, self._permit)
        self._asking = asyncio.Lock()
        preset = services.presets.get(self._state.config.group_of(worker.id).harness or "")
        self._reported = ReportedUsage(worker.id, preset.login if preset else None)

    async def aclose(self) -> None:
        await self._session.close()

    async def open(self, place: Place, mode: str | None, node: str | None) -> None:
        earlier = self._worker.session
        tools = None if self._state.config.baseline else f"{self._link.hello.url}/mcp"
        await self._session.open(place.workspace, tools, place.token, earlier=earlier, mode=mode)
        await self._link.settle()
        if not turns.leaving(self._state, self._worker):  # An order for a fresh context must not be undone.
            fresh = self._session.id != earlier
            self._journal.record(ev.WorkerReady(worker=place.worker, session=self._session.id, fresh=fresh, node=node))

    async def next_cause(self) -> ev.TurnCause | None:
        """Wait until a turn is due. None means that this life is over."""
        await self._journal.until(lambda: turns.leaving(self._state, self._worker) or self._pipe.death or self._due())
        if turns.leaving(self._state, self._worker):
            return None
        if self._pipe.death:
            raise WorkerError(self._pipe.death)
        return self._due()

    async def turn(self, cause: ev.TurnCause) -> ev.TurnEnded:
        name, post = self._worker.id, self._services.post
        text = post.prompt(self._worker, cause)
        self._journal.record(ev.TurnStarted(worker=name, cause=cause))
        self._tracker.begin_turn()
        self._services.gateway.make_way(name)
        self._pulse.begin_turn()
        prompt = asyncio.ensure_future(self._session.prompt(text))
        try:
            await first(prompt, self._journal.until(self._must_stop))
            if cancelled := not prompt.done():
                await self._cancel(prompt)
        finally:
            prompt.cancel()
        ending = self._judge(prompt.result(), cancelled=cancelled)
        if not (ending.cancelled or ending.error):
            post.confirm(name)
        if self._state.config.auth == "login":
            self._journal.record(*self._reported.since_last(prompt.result().usage))
        return ending

    def _due(self) -> ev.TurnCause | None:
        due = turns.next_turn(self._state, self._worker)
        return due.cause if due and due.at <= self._journal.now else None

    def _must_stop(self) -> bool:
        state, worker = self._state, self._worker
        return bool(
            not worker.turn or worker.turn.interrupted or turns.leaving(state, worker) or turns.held(state, worker)
        )

    async def _cancel(self, prompt: asyncio.Future[Outcome]) -> None:
        await self._session.cancel()
        await first(prompt, asyncio.sleep(CANCEL_GRACE))
        stale = min(STALE_STREAM, self._state.config.schedule.patience)
        if not turns.held(self._state, self._worker):
            self._services.gateway.cut_if_silent(self._worker.id, stale)
        if not prompt.done():
            raise UnresponsiveError

    def _judge(self, outcome: Outcome, *, cancelled: bool) -> ev.TurnEnded:
        """Several harnesses call a failed turn `end_turn`, so the gateway's word counts for more than theirs."""
        worker, words = self._worker, self._tracker.last_words
        # An error that we caused, by closing the gateway, is no fault of the worker's.
        if cancelled or turns.held(self._state, worker):
            return ev.TurnEnded(worker=worker.id, cancelled=True, last_words=words)
        error, fault = outcome.error, worker.last_fault
        if fault and worker.turn and fault.clock >= worker.turn.started:
            error = f"HTTP {fault.status}: {fault.error}" if fault.status >= 400 else fault.error
        elif outcome.stop_reason in ("refusal", "cancelled"):
            error = words or f"the harness ended the turn by itself: {outcome.stop_reason}"
        return ev.TurnEnded(worker=worker.id, error=error, wants_login=outcome.wants_login, last_words=words)

    def _take_update(self, update: object) -> None:
        self._pulse.beat()
        self._tracker.take(update)
        self._pulse.last_output = self._tracker.last_output

    def _record_activity(self, event: ev.Event) -> None:
        if isinstance(event, ev.ToolCalled):
            self._services.post.confirm(self._worker.id)
        self._journal.record(event)

    async def _permit(self, title: str) -> bool | None:
        worker, policy = self._worker, self._state.config.permissions
        if policy != "ask":
            return None if self._must_stop() else policy == "allow"
        async with self._asking:
            if not self._must_stop():
                self._journal.record(ev.PermissionAsked(actor=worker.id, worker=worker.id, title=title))
                await self._journal.until(lambda: worker.permission is None or self._must_stop())
            self._pulse.beat()
            return None if self._must_stop() else worker.permitted
