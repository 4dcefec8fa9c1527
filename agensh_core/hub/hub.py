"""Wires the hub's parts together."""

import asyncio
import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, closing

from agensh_core import events as ev
from agensh_core import garbage
from agensh_core.folder import HubAddress, RunFolder, home
from agensh_core.forge.branches import Branches
from agensh_core.forge.http import GitServer
from agensh_core.forge.queue import MergeQueue
from agensh_core.forge.repository import Repository
from agensh_core.harness.preset import load_presets
from agensh_core.hub.accounts import TeamAccounts
from agensh_core.hub.checks import Checks
from agensh_core.hub.control import control_app
from agensh_core.hub.course import Course
from agensh_core.hub.crew import Crew
from agensh_core.hub.door import door_app
from agensh_core.hub.gateways.opening import open_gateway
from agensh_core.hub.inspection import inspection_routes
from agensh_core.hub.notices import Notices
from agensh_core.hub.porch import Porch
from agensh_core.hub.post import PostOffice
from agensh_core.hub.runners import Runners
from agensh_core.hub.services import Services
from agensh_core.hub.serving import serving, unix_listener
from agensh_core.hub.shells import Shells
from agensh_core.hub.tools.board import board_tools
from agensh_core.hub.tools.chat import chat_tools
from agensh_core.hub.tools.pulls import pull_tools
from agensh_core.hub.tools.server import TeamServer
from agensh_core.hub.tools.team import team_tools
from agensh_core.hub.tunnel import Tunnels
from agensh_core.journal.journal import Journal
from agensh_core.journal.search import Search
from agensh_core.prompts import Prompts
from agensh_core.runtimes.base import Site
from agensh_core.runtimes.choose import runtime_for
from agensh_core.tasks import alongside


async def run_hub(
    folder: RunFolder, journal: Journal, address: HubAddress, environ: Mapping[str, str], on_up: Callable[[], None]
) -> None:
    state, config = journal.state, journal.state.config
    repository = Repository(folder.repository)
    branches = Branches(journal, repository)
    git = GitServer(repository, branches)
    post = PostOffice(journal, Notices(journal, Prompts(config.prompts)), _secret(folder))
    site = Site(
        config,
        folder,
        address.door,
        environ,
        state.scripted,
        step=lambda text: journal.record(ev.StepTaken(text=text)),
        warn=lambda text: journal.record(ev.Warned(text=text)),
    )
    runtime = await asyncio.to_thread(runtime_for, site, state)

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        search = stack.enter_context(closing(Search(folder.journal)))
        chores = journal.beat(), search.keep_up(journal), git.packer.run(), garbage.collect_by_the_clock()
        await enter(alongside(*chores))
        accounts = TeamAccounts(journal, post, environ, await _stand_in(stack) if state.scripted else None)
        runners = Runners(runtime)
        gateway, take_for_model = await enter(open_gateway(journal, accounts, runners, environ))
        services = Services(
            folder=folder,
            journal=journal,
            runners=runners,
            post=post,
            repository=repository,
            branches=branches,
            gateway=gateway,
            presets=load_presets(home() / "presets"),
            env={name: environ[name] for name in config.env if name in environ},
        )
        crew, checks = Crew(services), Checks(services)
        queue = MergeQueue(journal, repository, checks.check if config.check else None)
        tools = TeamServer(
            journal,
            post,
            [
                *board_tools(journal, post, search),
                *chat_tools(journal, post),
                *pull_tools(journal, post, repository, branches, queue),
                *team_tools(journal),
            ],
        )
        tunnels = Tunnels(journal, services.presets, environ)
        shells = Shells(crew, services.env)
        door = door_app(services, tools.app(), git, [tunnels.route, shells.door_route])
        control = control_app(journal, [*inspection_routes(crew, runtime), shells.control_route])
        await enter(tools.session_manager.run())
        porch = Porch(await enter(serving(door)), take_for_model, site.warn)
        await enter(alongside(porch.run(stack.enter_context(unix_listener(address.door)))))
        await enter(serving(control, unix_listener(address.control)))
        on_up()
        await Course(services, runtime, crew, checks, queue).run(environ)


async def _stand_in(stack: AsyncExitStack) -> str:
    from agensh_core.demo.model import serve_scripted_model

    return await stack.enter_async_context(serve_scripted_model())


def _secret(folder: RunFolder) -> bytes:
    if not folder.secret.exists():
        with os.fdopen(os.open(folder.secret, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(secrets.token_bytes(32))
    return folder.secret.read_bytes()
