"""Offers the hub's door as a socket in the engine's machine: `python -m ...relay SOCKET PORT`.

The hub keeps a few spare lines open to PORT, each begun with the secret. When a runner connects to SOCKET, the
relay sends CALL down a spare line and joins the two. Because the hub dials in, it opens no port of its own.
"""

import asyncio
import hmac
import os
import sys
from contextlib import suppress
from pathlib import Path

CALL = b"!"
PATIENCE = 60
Line = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def join(one: Line, other: Line) -> None:
    """Carry bytes both ways until either side hangs up."""
    await asyncio.gather(_copy(one[0], other[1]), _copy(other[0], one[1]))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()


async def serve(door: Path, port: int, secret: bytes) -> None:
    spares: asyncio.Queue[Line] = asyncio.Queue(64)

    async def from_hub(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.QueueFull):
            if hmac.compare_digest(await asyncio.wait_for(reader.readexactly(len(secret)), PATIENCE), secret):
                spares.put_nowait((reader, writer))
                return
        writer.close()

    async def from_runner(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(TimeoutError):
            while (spare := await asyncio.wait_for(spares.get(), PATIENCE))[0].at_eof():
                spare[1].close()
            spare[1].write(CALL)
            await join((reader, writer), spare)
        writer.close()

    os.umask(0)
    async with await asyncio.start_unix_server(from_runner, door, backlog=4096):
        await (await asyncio.start_server(from_hub, "0.0.0.0", port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2]), os.environ["AGENSH_RELAY_SECRET"].encode()))
