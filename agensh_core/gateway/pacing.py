"""Paces a whole team's requests to a provider that has said "too many"."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from random import Random

from agensh_core.gateway.upstream import Upstream

LONGEST_CLOSURE = 600.0
_LONGEST_BACKOFF = 30.0
_FIRST_GAP, _WIDEST_GAP, _NO_GAP = 0.1, 1.0, 0.002


class Pace:
    """The rule, with no clock of its own.

    A rate limit closes the way for as long as the provider asks. Then requests go one by one, with a gap
    between them that widens at each new limit and narrows at each success until it is gone.
    """

    def __init__(self, random: Random) -> None:
        self.opens_at = -math.inf
        self._random = random
        self._limited_at = -math.inf
        self._backoff = 0.0
        self._gap = 0.0

    def sent(self, now: float) -> None:
        self.opens_at = now + self._gap * self._random.uniform(0.5, 1.5)

    def limited(self, now: float, sent_at: float, retry_after: float | None) -> None:
        # Requests that were under way together are one piece of news, however many of them bounce.
        if sent_at >= self._limited_at:
            self._limited_at = now
            self._backoff = min(max(2 * self._backoff, 1.0), _LONGEST_BACKOFF)
            self._gap = min(max(1.5 * self._gap, _FIRST_GAP), _WIDEST_GAP)
        wait = self._backoff if retry_after is None else min(retry_after, LONGEST_CLOSURE)
        self.opens_at = max(self.opens_at, now + wait + self._gap * self._random.random())

    def accepted(self, sent_at: float) -> None:
        if sent_at >= self._limited_at:
            self._backoff = 0.0
            self._gap = 0.95 * self._gap if self._gap > _NO_GAP else 0.0


class Line:
    """Lets requests through at the pace, in the order in which they came."""

    def __init__(self) -> None:
        self.pace = Pace(Random())
        self._turn = asyncio.Lock()

    @property
    def closed_for(self) -> float:
        return max(0.0, self.pace.opens_at - time.monotonic())

    async def wait(self) -> None:
        async with self._turn:
            while wait := self.closed_for:  # noqa: ASYNC110 (the opening only ever moves away)
                await asyncio.sleep(wait)
            self.pace.sent(time.monotonic())


class TeamPacer:
    """One line for each provider, key and model."""

    def __init__(self) -> None:
        self._of = defaultdict[Upstream, Line](Line)

    async def wait(self, upstream: Upstream) -> None:
        await self._of[upstream].wait()

    async def closed_for(self, upstream: Upstream) -> float:
        return self._of[upstream].closed_for

    def limited(self, upstream: Upstream, sent_at: float, retry_after: float | None) -> None:
        self._of[upstream].pace.limited(time.monotonic(), sent_at, retry_after)

    def accepted(self, upstream: Upstream, sent_at: float) -> None:
        self._of[upstream].pace.accepted(sent_at)


def retry_after(headers: Mapping[str, str], unix_time: float) -> float | None:
    """The seconds that the provider asks for, if it names any."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) * unit) >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - unix_time)
    return None
