"""Wires the hub's parts together, and takes a run from its start to its end."""

import logging
import os
import secrets
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from typing import Any

from agensh_core import events as ev
from agensh_core.errors import AgenshError
from agensh_core.folder import HubAddress, RunFolder, home
from agensh_core.forge.branches import Branches
from agensh_core.forge.http import GitServer
from agensh_core.forge.queue import MergeQueue
from agensh_core.forge.repository import MAIN, Repository
from agensh_core.gateway.app import Gateway
from agensh_core.harness.preset import load_presets
from agensh_core.hub import clockwork
from agensh_core.hub.accounts import TeamAccounts
from agensh_core.hub.checks import Checks
from agensh_core.hub.control import control_app
from agensh_core.hub.crew import Crew
from agensh_core.hub.door import door_app
from agensh_core.hub.inspection import inspection_routes
from agensh_core.hub.notices import Notices
from agensh_core.hub.post import PostOffice
from agensh_core.hub.runners import Runners
from agensh_core.hub.services import Services
from agensh_core.hub.serving import serving, unix_listener
from agensh_core.hub.tools.board import board_tools
from agensh_core.hub.tools.chat import chat_tools
from agensh_core.hub.tools.pulls import pull_tools
from agensh_core.hub.tools.server import TeamServer
from agensh_core.hub.tools.team import team_tools
from agensh_core.journal.journal import Journal
from agensh_core.prompts import Prompts
from agensh_core.runtimes.base import Runtime
from agensh_core.runtimes.local import LocalRuntime
from agensh_core.tasks import alongside, first

log = logging.getLogger(__name__)
LAST_REPLIES = 10.0
"""How long the end of a run waits for replies in flight, so that they are counted exactly."""


async def run_hub(
    folder: RunFolder, journal: Journal, address: HubAddress, environ: Mapping[str, str], on_up: Callable[[], None]
) -> None:
    state, config = journal.state, journal.state.config
    repository = Repository(folder.repository)
    branches = Branches(journal, repository)
    post = PostOffice(journal, Notices(journal, Prompts(config.prompts)), _secret(folder))
    runtime: Runtime = LocalRuntime(config, folder, address.door, environ)

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        await enter(alongside(journal.beat()))
        accounts = TeamAccounts(journal, post, environ, await _stand_in(stack) if state.scripted else None)
        services = Services(
            folder=folder,
            journal=journal,
            runners=Runners(runtime),
            post=post,
            branches=branches,
            gateway=await enter(Gateway(accounts, environ=environ)),
            presets=load_presets(home() / "presets"),
            env={name: environ[name] for name in config.env if name in environ},
        )
        crew, checks = Crew(services), Checks(services, repository)
        queue = MergeQueue(journal, repository, checks.check if config.check else None)
        tools = TeamServer(
            journal,
            post,
            [
                *board_tools(journal, post),
                *chat_tools(journal, post),
                *pull_tools(journal, post, repository, branches, queue),
                *team_tools(journal),
            ],
        )
        door = door_app(services, tools.app(), GitServer(repository, branches))
        await enter(tools.session_manager.run())
        await enter(serving(door, unix_listener(address.door)))
        await enter(serving(control_app(journal, inspection_routes(crew)), unix_listener(address.control)))
        on_up()

        async def work() -> None:
            await checks.rehearse()
            if not state.ending:
                journal.record(ev.RunStarted())
            await first(
                queue.run(),
                crew.examine(),
                clockwork.keep_schedule(journal),
                clockwork.watch_host(journal, folder.path),
            )

        async def live() -> None:
            await _recover(journal, repository, branches)
            async with (
                runtime.open(),
                alongside(_essential(folder, journal, first(work(), journal.until(lambda: state.ending)))),
            ):
                await crew.run()

        await _essential(folder, journal, live())
        await services.gateway.drain(LAST_REPLIES)
        await repository.set_ref(MAIN, state.main)
        diffstat = await repository.git("diff", "--stat=100", "--stat-count=40", state.base, state.main)
        journal.record(ev.RunEnded(diffstat=diffstat.rstrip(), unfinished=await branches.unfinished()))
        await journal.sync()


async def _essential(folder: RunFolder, journal: Journal, work: Coroutine[Any, Any, None]) -> None:
    """The run cannot go on without this work. If it breaks, the run ends in order, with all work saved."""
    try:
        await work
    except Exception as error:
        log.exception("The hub cannot go on")
        known = isinstance(error, AgenshError)
        detail = str(error) if known else f"The hub met an unexpected error: {error!r}. See {folder.log}."
        journal.record(ev.Warned(text=detail) if journal.state.ending else ev.RunEnding(reason="failed", detail=detail))


async def _recover(journal: Journal, repository: Repository, branches: Branches) -> None:
    """An earlier hub may have died between git and the journal. The journal decides main, and git the branches."""
    repository.drop_stale_locks()
    await repository.set_ref(MAIN, journal.state.main)
    for worker in journal.state.workers.values():
        if worker.unsaved:
            await branches.note(worker.id)


async def _stand_in(stack: AsyncExitStack) -> str:
    from agensh_core.demo.model import serve_scripted_model

    return await stack.enter_async_context(serve_scripted_model())


def _secret(folder: RunFolder) -> bytes:
    if not folder.secret.exists():
        with os.fdopen(os.open(folder.secret, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(secrets.token_bytes(32))
    return folder.secret.read_bytes()
