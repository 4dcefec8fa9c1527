"""Runs runners as processes on the hub's own machine."""

import asyncio
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agensh_core.config import Config
from agensh_core.folder import RunFolder
from agensh_core.runtimes.base import Exit
from agensh_core.text import one_line


class LocalRuntime:
    def __init__(self, config: Config, folder: RunFolder, door: Path, environ: Mapping[str, str]) -> None:
        self._config, self._folder, self._door, self._environ = config, folder, door, environ

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        if self._config.sandbox:
            raise NotImplementedError("sandbox")
        yield

    @asynccontextmanager
    async def runner(self, name: str, token: str) -> AsyncIterator[Awaitable[Exit]]:
        workplace = self._folder.workplace(name)
        workspace, home = workplace / "repo", workplace / "home"
        for folder in (workspace, home):
            folder.mkdir(parents=True, exist_ok=True)
        env = {"PATH": self._environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "AGENSH_TOKEN": token}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "agensh_core.runner", str(self._door), str(workspace), str(home)),
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

        async def ended() -> Exit:
            _, log = await process.communicate()
            return Exit(f"its runner ended with code {process.returncode}. {one_line(log.decode()[-300:])}")

        watch = asyncio.create_task(ended())
        try:
            yield watch
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await watch
