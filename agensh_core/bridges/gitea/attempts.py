"""Tells an outage, which is waited out, from a refusal, which must not hold up all that follows it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from agensh_core import events as ev
from agensh_core.bridges.gitea.api import RefusedError
from agensh_core.journal.journal import Journal
from agensh_core.text import one_line

T = TypeVar("T")
PAUSES = (0.5, 2.0)
MOST_WARNINGS = 10
AT_ONCE = 8


class Attempts:
    def __init__(self, check: Callable[[], Awaitable[None]], journal: Journal) -> None:
        self._check, self._journal = check, journal
        self._given_up: set[str] = set()

    async def at(self, what: str, step: Callable[[], Awaitable[T]]) -> T | None:
        """Take a step that is safe to repeat. If a healthy Gitea keeps refusing it, warn and go on without it."""
        if what in self._given_up:
            return None
        try:
            return await self.insist(step)
        except RefusedError as refusal:
            await self._check()
            self._given_up.add(what)
            if len(self._given_up) <= MOST_WARNINGS:
                self._journal.record(ev.Warned(text=one_line(f"The bridge to Gitea could not {what}. {refusal}", 400)))
            return None

    async def at_each(self, steps: Mapping[str, Callable[[], Awaitable[object]]]) -> None:
        """Take steps that do not depend on each other, several at once."""
        waiting = iter(steps.items())

        async def lane() -> None:
            for what, step in waiting:
                await self.at(what, step)

        # A step that is cancelled may still take effect after its retry has looked, so all get to finish.
        for outcome in await asyncio.gather(*(lane() for _ in range(AT_ONCE)), return_exceptions=True):
            if outcome:
                raise outcome

    async def insist(self, step: Callable[[], Awaitable[T]]) -> T:
        for pause in PAUSES:
            with suppress(RefusedError):
                return await step()
            await asyncio.sleep(pause)
            await self._check()
        return await step()


async def soon(condition: Callable[[], Awaitable[bool]]) -> bool:
    """Wait some 20 s for work that Gitea does in the background after it has answered a push."""
    for tries in range(1, 28):
        if await condition():
            return True
        await asyncio.sleep(0.05 * tries)
    return False
