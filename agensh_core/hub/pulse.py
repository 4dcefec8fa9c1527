"""Samples the signs of life of one worker that are too fleeting for the journal."""

import asyncio
import time
from contextlib import suppress

from agensh_core.errors import WorkerError
from agensh_core.harness.link import Link
from agensh_core.hub.gateways import Traffic
from agensh_core.journal.journal import Journal
from agensh_core.team.diagnosis.case import BUSY, Vitals
from agensh_core.team.state import Worker

SHORTEST_HOLD = 2.0
"""Every request is held for a moment before it is sent, and that is no rate limit."""


class Pulse:
    def __init__(self, worker: Worker, link: Link, journal: Journal, gateway: Traffic) -> None:
        self._worker, self._link, self._journal, self._gateway = worker, link, journal, gateway
        self.last_output = ""
        self._heard_at = self._busy_at = journal.now
        self._turn_began = time.monotonic()
        self._cpu: float | None = None
        self._command: str | None = None

    def begin_turn(self) -> None:
        self._turn_began = time.monotonic()
        self.beat()

    def beat(self) -> None:
        self._heard_at = self._journal.now

    def vitals(self) -> Vitals:
        turn_age, now = time.monotonic() - self._turn_began, self._journal.now
        # Only a request that the harness still waits for can hold it up.
        flights = [f for f in self._gateway.flights(self._worker.id) if f.age <= turn_age and not f.abandoned]
        if flights:
            self.beat()
        return Vitals(
            quiet=now - self._heard_at,
            stream_silent=min((flight.silent for flight in flights if not flight.held), default=None),
            held=any(flight.age > SHORTEST_HOLD for flight in flights) and all(flight.held for flight in flights),
            cpu=self._cpu,
            command=self._command,
            cpu_quiet=now - self._busy_at,
            last_output=self.last_output,
        )

    async def watch(self) -> None:
        """Measure the CPU use of the worker's commands, but only while a diagnosis could hang on it."""
        interval = min(10.0, self._journal.state.config.schedule.patience / 5)
        before: tuple[float, dict[int, float]] | None = None
        while True:
            await asyncio.sleep(interval)
            if not self._in_doubt(interval):
                before = self._cpu = self._command = None
                await self._journal.until(lambda: self._worker.turn)
                continue
            with suppress(WorkerError):  # A missed sample is harmless, and a lost link ends the life by another way.
                commands = [process for process in await self._link.processes() if process.is_command]
                self._command = min(commands, key=lambda process: process.age).command if commands else None
                used = {process.pid: process.cpu_seconds for process in commands}
                now = time.monotonic()
                if before:
                    spent = sum(max(0.0, seconds - before[1].get(pid, 0.0)) for pid, seconds in used.items())
                    self._cpu = spent / (now - before[0])
                    if self._cpu > BUSY:
                        self._busy_at = self._journal.now
                before = (now, used)

    def _in_doubt(self, interval: float) -> bool:
        latest = {call.fingerprint for call in self._worker.streaks.calls[-3:]}
        repeats = len(self._worker.streaks.calls) >= 3 and len(latest) == 1
        return self._worker.turn is not None and (repeats or self._journal.now - self._heard_at >= interval)
