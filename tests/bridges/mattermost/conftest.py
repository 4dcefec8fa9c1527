import asyncio
import itertools
import os
from contextlib import AsyncExitStack

import pytest

from agensh_core.bridges.mattermost.bootstrap import first_admin, settings
from tests.bridges.mattermost.bench import ADMIN, Bench
from tests.support.mattermost import StandIn
from tests.support.mattermost.person import Person


@pytest.fixture
def stand_in(tmp_path):
    with StandIn(tmp_path / "mattermost", settings(workers=3)) as server:
        yield server


@pytest.fixture
def url(request):
    """A real server if one is named, unless the test needs the stand-in's controls."""
    real = os.environ.get("AGENSH_TEST_MATTERMOST_URL", "").rstrip("/")
    return real if real and "stand_in" not in request.fixturenames else request.getfixturevalue("stand_in").url


@pytest.fixture
async def operator(url):
    return await asyncio.to_thread(Person, url, await first_admin(url, *ADMIN))


@pytest.fixture
async def benches(tmp_path, operator):
    """Makes runs that have the same name, three workers and no hub."""
    numbers = itertools.count()
    async with AsyncExitStack() as stack:
        yield lambda: stack.enter_async_context(Bench(tmp_path / f"run{next(numbers)}/Test_run", operator))


@pytest.fixture
async def bench(benches):
    return await benches()
