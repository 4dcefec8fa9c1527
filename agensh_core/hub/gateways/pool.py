"""The hub's side of the gateway processes: it keeps them running, and answers for the accounts and rate limits."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from typing import Self

from agensh_core import events as ev
from agensh_core.gateway.accounts import Accounts
from agensh_core.gateway.exchange import Flight
from agensh_core.gateway.pacing import TeamPacer
from agensh_core.gateway.prices import cost_of
from agensh_core.gateway.usage import Usage
from agensh_core.hub.gateways.seat import Seat
from agensh_core.journal.journal import Journal
from agensh_core.tasks import alongside
from agensh_core.team.turns import backoff
from agensh_core.text import plural

LONGEST_SILENCE = 60.0
STABLE_LIFE = 60.0


class Pool:
    def __init__(
        self,
        journal: Journal,
        accounts: Accounts,
        worker_with: Callable[[str], Awaitable[str | None]],
        environ: Mapping[str, str],
    ) -> None:
        self._journal, self._accounts, self._worker_with, self._environ = journal, accounts, worker_with, environ
        pacer = TeamPacer()
        self._offered: Sequence[Callable[..., object]] = (
            *(worker_with, accounts.upstream, accounts.refusal, accounts.count, accounts.compacted, accounts.notes),
            *(pacer.wait, pacer.closed_for, pacer.limited, pacer.accepted),
        )
        self._seats: list[Seat] = []

    @asynccontextmanager
    async def running(self, count: int) -> AsyncIterator[Self]:
        self._seats = [Seat() for _ in range(count)]
        async with alongside(*map(self._keep_filled, self._seats)):
            yield self

    async def take(self, connection: socket.socket, token: str) -> None:
        """A stranger's goes to the first process, which refuses its requests."""
        worker = await self._worker_with(token)
        await (self._seat_of(worker) if worker else self._seats[0]).take(connection)

    def flights(self, worker: str) -> list[Flight]:
        return self._seat_of(worker).flights.get(worker, [])

    def make_way(self, worker: str) -> None:
        self._seat_of(worker).tell("make_way", worker)

    def cut_if_silent(self, worker: str, seconds: float) -> None:
        self._seat_of(worker).tell("cut_if_silent", worker, seconds)

    async def drain(self, timeout: float) -> None:
        await asyncio.gather(*(seat.drain(timeout) for seat in self._seats))

    def _seat_of(self, worker: str) -> Seat:
        return self._seats[int(worker[1:]) % len(self._seats)]

    async def _keep_filled(self, seat: Seat) -> None:
        patience, deaths = min(LONGEST_SILENCE, 5 * self._journal.state.config.schedule.patience), 0
        with closing(seat):
            while True:
                began = time.monotonic()
                try:
                    how = await seat.fill(self._offered, self._environ, patience)
                except OSError as error:
                    how = f"could not start ({error.strerror})"
                lost = plural(await self._estimate_losses(seat), "request")
                text = f"A gateway process {how}, and is started again. It had about {lost} under way, now estimated."
                self._journal.record(ev.Warned(text=text))
                deaths = 1 if time.monotonic() - began > STABLE_LIFE else deaths + 1
                await asyncio.sleep(backoff(deaths, first=0.1, longest=30))

    async def _estimate_losses(self, seat: Seat) -> int:
        """Count the input of the requests that were last seen at the provider, and return how many they were."""
        flights, seat.flights = seat.flights, {}
        lost = [(worker, flight) for worker, own in flights.items() for flight in own if not flight.held]
        for worker, flight in lost:
            upstream, tokens = await self._accounts.upstream(worker), ev.Tokens(input=flight.tokens)
            model = upstream.model or ""
            cost = cost_of(Usage(tokens), model, upstream)
            call = ev.ModelCalled(
                actor=worker, worker=worker, model=model, status=0, tokens=tokens, cost=cost, estimated=True
            )
            await self._accounts.count(call)
        return len(lost)
