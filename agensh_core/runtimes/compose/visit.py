"""What the command line does with a run's containers when no hub does: show a service again, and remove them."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from agensh_core.client import Run, View
from agensh_core.config import Config
from agensh_core.errors import InputError
from agensh_core.folder import RunFolder
from agensh_core.runtimes.compose import services
from agensh_core.runtimes.compose.engine import Engine, run_id
from agensh_core.runtimes.compose.logins import Login
from agensh_core.runtimes.compose.threads import uninterrupted
from agensh_core.runtimes.compose.yard import open_yard


@dataclass(frozen=True)
class Visit:
    url: str
    login: Login | None
    """None for a server that the user runs."""


def open_service(run: Run, name: str, environ: Mapping[str, str], step: Callable[[str], None]) -> Visit:
    """Where a service shows the run. If the run is not live, this starts the service, until `take_down`."""
    state = View(run).state
    settings, page = state.config.services[name], known.url if (known := state.services.get(name)) else ""
    if settings.enabled and settings.url:
        return Visit(page or settings.url, None)
    if state.config.runtime != "compose" or not settings.enabled:
        why = "It is switched off." if not settings.enabled else "A run with --runtime compose gets one."
        raise InputError(f"{run.name} has no {name}. {why}")
    if not ((login := Login.read(run.folder.compose, name)) and login.token):
        raise InputError(f"{name} is not up yet." if run.alive else f"{run.name} ended before its {name} was up.")
    if not run.alive:
        login = asyncio.run(_bring_up(state.config, run.folder, name, environ, step)) or login
    return Visit(login.url + urlsplit(page).path, login)


def take_down(folder: RunFolder, environ: Mapping[str, str], *, volumes: bool) -> None:
    """The caller holds the run's lock, so no hub is using any of it."""
    if folder.compose.exists():
        with closing(Engine.find(environ)) as engine:
            asyncio.run(engine.clear(run_id(folder), volumes=volumes))


async def _bring_up(
    config: Config, folder: RunFolder, name: str, environ: Mapping[str, str], step: Callable[[str], None]
) -> Login | None:
    async with open_yard(config, folder, environ, step) as yard:
        summaries = await yard.engine.containers(yard.run)
        running = {each["Names"][0].lstrip("/") for each in summaries.values() if each["State"] == "running"}
        containers = [services.container_of(yard.run, part) for part in services.KINDS[name].parts]
        if not running.issuperset(containers):
            try:
                await asyncio.gather(*map(yard.engine.remove, containers))
                await services.start(yard, [name])
            except BaseException:
                await uninterrupted(yard.engine.clear(yard.run, volumes=False))
                raise
        return Login.read(yard.files, name)
