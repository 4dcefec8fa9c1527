"""Sees one request through: its waits, its notes, its attempts and their count."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from agensh_core.gateway.accounts import Accounts
from agensh_core.gateway.attempt import Attempt, Link
from agensh_core.gateway.call import Call
from agensh_core.gateway.errors import RefusedError
from agensh_core.gateway.notes import Forwarded
from agensh_core.gateway.outlet import Outlet

MOST_UPSTREAM = 2
"""One worker's requests at the provider at once. This bounds how far a budget can be overshot."""


@dataclass(frozen=True)
class Flight:
    age: float
    """Seconds since the request came."""
    silent: float
    """Seconds since the provider's last byte, or since the request was last sent."""
    held: bool
    """It waits in the gateway: for a rate limit to pass, or behind the worker's other requests."""
    abandoned: bool = False
    """The harness has hung up, and the reply is read only to be counted."""


@dataclass
class Lane:
    """What one worker's requests share."""

    worker: str
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MOST_UPSTREAM))
    forwarded: Forwarded = field(default_factory=Forwarded)
    noting: asyncio.Lock = field(default_factory=asyncio.Lock)
    uploads: int = 0
    exchanges: "dict[Exchange, asyncio.Task[None]]" = field(default_factory=dict)


class Exchange:
    def __init__(self, accounts: Accounts, lane: Lane, link: Link, call: Call, hold_for: float) -> None:
        self.outlet = Outlet(call.api)
        self._accounts, self._lane, self._link, self._call = accounts, lane, link, call
        self._came_at = time.monotonic()
        self._hold_until = self._came_at + hold_for
        self._attempt: Attempt | None = None

    @property
    def held(self) -> bool:
        return self._attempt is None

    def sample(self) -> Flight:
        now = time.monotonic()
        heard_at = self._attempt.heard_at if self._attempt else self._came_at
        return Flight(age=now - self._came_at, silent=now - heard_at, held=self.held, abandoned=self.outlet.closed)

    async def run(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with self._holding(f"This worker has {MOST_UPSTREAM} requests under way already."):
                    await stack.enter_async_context(self._lane.slots)
                attempt = await self._send_until_accepted()
                if self._call.purpose == "compaction" and attempt.fault is None:
                    self._accounts.compacted(self._lane.worker)
                attempt.deliver()
        except RefusedError as error:
            self.outlet.fail(error)

    async def _send_until_accepted(self) -> Attempt:
        limiter, body = self._link.limiter, None
        while True:
            async with self._holding("The provider is limiting this team's rate."):
                await limiter.wait()
                self._ask_leave()
                body = body or await self._body_with_notes()
            self._ask_leave()
            attempt = self._attempt = Attempt(self._link, self._call, body, self.outlet)
            try:
                await attempt.run()
            finally:
                self._accounts.count(attempt.record(self._lane.worker))
            can_wait = time.monotonic() + limiter.closed_for < self._hold_until
            can_resend = not (self.outlet.response.done() or self.outlet.closed)
            if not (attempt.fault == "rate_limit" and can_wait and can_resend):
                return attempt
            self._attempt = None

    @asynccontextmanager
    async def _holding(self, reason: str) -> AsyncIterator[None]:
        """Harnesses resend a request that is held for too long, so they get an answer before that."""
        try:
            async with asyncio.timeout(self._hold_until - time.monotonic()):
                yield
        except TimeoutError:
            wait = max(1, math.ceil(self._link.limiter.closed_for))
            raise RefusedError(f"{reason} Try again later.", 429, retry_after=wait) from None

    def _ask_leave(self) -> None:
        if reason := self._accounts.refusal(self._lane.worker):
            raise RefusedError(reason)

    async def _body_with_notes(self) -> bytes:
        call, lane = self._call, self._lane
        if call.purpose == "lookup":
            return call.body
        # A resent request must not overtake the note that its twin is still fetching.
        async with lane.noting:
            fresh_call = lane.forwarded.add(call.results, turn=call.purpose == "turn")
            notes = await self._accounts.notes(lane.worker, fresh_call) if call.results.by_call else None
        return call.body_with(notes or {})
