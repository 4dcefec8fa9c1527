"""Leads workers to the hub's socket: through its folder where the engine can share that, and else by the relay."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from agensh_core.runtimes.compose.engine import DockerError
from agensh_core.runtimes.compose.inside.relay import Line, join
from agensh_core.runtimes.compose.project import FILES
from agensh_core.runtimes.compose.yard import Yard
from agensh_core.tasks import alongside

SPARE_LINES = 8
REDIAL = 0.25
_PORT = 7000


@asynccontextmanager
async def open_door(yard: Yard, door: Path, settings: Mapping[str, object]) -> AsyncIterator[dict[str, str]]:
    """Yields the settings with which `worker.yaml` mounts it."""
    if not (yard.config.compose.relay or yard.engine.machine.is_virtual):
        # The folder above stays private, so only a container that mounts this one gains anything.
        await asyncio.to_thread(door.parent.chmod, 0o755)
        await asyncio.to_thread(door.chmod, 0o666)
        yield {"DOOR_TYPE": "bind", "DOOR": str(door.parent)}
        return
    yard.step("Starting the relay to the hub")
    secret = secrets.token_hex(32)
    await yard.project.do([FILES / "relay.yaml"], {**settings, "RELAY_SECRET": secret}, "up", "--detach")
    async with alongside(_Dialler(yard, door, secret.encode()).run()):
        yield {"DOOR_TYPE": "volume", "DOOR": "relay"}


class _Dialler:
    def __init__(self, yard: Yard, door: Path, secret: bytes) -> None:
        self._engine, self._container, self._door, self._secret = yard.engine, f"{yard.run}-relay-1", door, secret
        self._calls = asyncio.TaskGroup()

    async def run(self) -> None:
        async with self._calls:
            for _ in range(SPARE_LINES):
                self._calls.create_task(self._stand_by())

    async def _stand_by(self) -> None:
        while True:
            with suppress(OSError, DockerError, asyncio.IncompleteReadError):
                # A relay that has been restarted has a new port.
                for binding in await self._engine.call(self._engine.api.port, self._container, _PORT) or ():
                    while True:
                        self._calls.create_task(self._carry(await self._next_call(int(binding["HostPort"]))))
            await asyncio.sleep(REDIAL)

    async def _next_call(self, port: int) -> Line:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            writer.write(self._secret)
            await reader.readexactly(1)
        except BaseException:
            writer.close()
            raise
        return reader, writer

    async def _carry(self, line: Line) -> None:
        with closing(line[1]), suppress(OSError):
            await join(line, await asyncio.open_unix_connection(self._door))
