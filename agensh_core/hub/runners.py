"""Starts runners, each with a token of its own that dies with it, and meets them at the door."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from starlette.websockets import WebSocket

from agensh_core.errors import WorkerError
from agensh_core.harness.link import Link
from agensh_core.runtimes.base import Exit, Runtime
from agensh_core.tasks import first

CONNECT_TIMEOUT = 300


@runtime_checkable
class Spread(Protocol):
    """A runtime with more than one machine."""

    def node_of(self, name: str) -> str | None: ...


@dataclass(frozen=True)
class Runner:
    token: str
    link: Link
    ended: Awaitable[Exit]
    node: str | None = None

    async def last_breath(self) -> Exit | None:
        """Why the link was lost, if the runtime can tell."""
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self.ended), 5)
        return None


class Runners:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._names: dict[str, str] = {}
        self._expected: dict[str, asyncio.Future[Link]] = {}

    def holder(self, token: str) -> str | None:
        return self._names.get(token)

    @asynccontextmanager
    async def start(self, name: str) -> AsyncIterator[Runner]:
        token = secrets.token_urlsafe(24).replace("-", "x")
        arrival = self._expected[token] = asyncio.get_running_loop().create_future()
        self._names[token] = name
        try:
            async with self._runtime.runner(name, token) as ended:
                try:
                    await first(arrival, ended, asyncio.sleep(CONNECT_TIMEOUT))
                    gone = asyncio.ensure_future(ended)
                    if not arrival.done():
                        raise WorkerError(gone.result().reason if gone.done() else "its runner never reached the hub")
                    link = arrival.result()
                    gone.add_done_callback(lambda _: link.drop())  # A lost machine closes no connection.
                    node = self._runtime.node_of(name) if isinstance(self._runtime, Spread) else None
                    yield Runner(token, link, ended, node)
                finally:
                    del self._names[token]
        finally:
            self._names.pop(token, None)
            self._expected.pop(token, None)

    async def meet(self, socket: WebSocket, token: str) -> None:
        """Serve a runner's link. A token opens one link only, so a harness cannot pose as its runner."""
        if not (arrival := self._expected.pop(token, None)):
            await socket.close()
            return
        link = await Link.accept(socket)
        arrival.set_result(link)
        await link.serve()
