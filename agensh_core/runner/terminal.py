"""An interactive shell for the operator, inside the worker's sandbox or container."""

import asyncio
import fcntl
import json
import os
import shutil
import signal
import struct
import termios
from contextlib import suppress
from pathlib import Path

from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection


async def run_shell(socket: ClientConnection, workspace: Path, env: dict[str, str]) -> None:
    """Binary frames are the terminal's bytes. A text frame is `[rows, columns]` inwards and the exit code outwards."""
    outer, inner = os.openpty()
    with os.fdopen(outer, "rb", buffering=0) as terminal:
        try:
            shell = await asyncio.create_subprocess_exec(
                shutil.which("bash") or "sh",
                cwd=workspace,
                env=os.environ | env,
                pass_fds=[inner],
                preexec_fn=lambda: os.login_tty(inner),
            )
        finally:
            os.close(inner)
        screen = asyncio.StreamReader()
        reading, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(screen), terminal
        )
        typing = asyncio.create_task(_type(socket, outer, shell.pid))
        try:
            with suppress(ConnectionClosed):
                with suppress(OSError):  # Linux ends a terminal's output with EIO.
                    while data := await screen.read(65536):
                        await socket.send(data)
                await socket.send(str(await shell.wait()))
        finally:
            typing.cancel()
            reading.close()


async def _type(socket: ClientConnection, terminal: int, shell: int) -> None:
    with suppress(ConnectionClosed, OSError):
        async for frame in socket:
            if isinstance(frame, str):
                fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", *json.loads(frame), 0, 0))
                continue
            while frame:
                try:
                    frame = frame[os.write(terminal, frame) :]
                except BlockingIOError:
                    await asyncio.sleep(0.01)
    with suppress(ProcessLookupError):
        os.killpg(shell, signal.SIGHUP)
