"""Opens a run's bridges, and lets them catch up before they close."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from agensh_core import events as ev
from agensh_core.bridges.base import Access, Bridge, Shore
from agensh_core.bridges.follower import Follower
from agensh_core.config import Config
from agensh_core.folder import RunFolder
from agensh_core.forge.repository import Repository
from agensh_core.journal.journal import Journal
from agensh_core.tasks import alongside

LAST_CATCH_UP = 60.0


def configured(config: Config, environ: Mapping[str, str]) -> dict[str, Access]:
    """The servers that the user runs."""
    return {
        name: Access(service.url.rstrip("/"), environ[service.token_env].strip())
        for name, service in config.services.items()
        if service.enabled and service.url and service.token_env and service.token_env in environ
    }


@asynccontextmanager
async def bridged(
    services: Mapping[str, Access], journal: Journal, repository: Repository, folder: RunFolder
) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        followers = []
        for name, access in services.items():
            shore = Shore(journal, repository, folder.bridge(name))
            shore.folder.mkdir(parents=True, exist_ok=True)
            bridge = await stack.enter_async_context(aclosing(_bridge(name, access, shore)))
            followers.append(Follower(name, access.url, bridge, journal, folder))
        await stack.enter_async_context(alongside(*(follower.run() for follower in followers)))
        yield
        if followers:
            journal.record(ev.StepTaken(text=f"Bringing {' and '.join(services)} up to date"))
            await asyncio.gather(*(follower.catch_up(LAST_CATCH_UP) for follower in followers))


def _bridge(name: str, access: Access, shore: Shore) -> Bridge:
    # Most runs have no bridge, and need not wait for these imports.
    if name == "gitea":
        from agensh_core.bridges.gitea import GiteaBridge

        return GiteaBridge(access, shore)
    from agensh_core.bridges.mattermost import MattermostBridge

    return MattermostBridge(access, shore)
