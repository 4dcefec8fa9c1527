"""Starts the gateway: in the hub for a small team, and as processes for a large one."""

import math
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from agensh_core.gateway.accounts import Accounts
from agensh_core.gateway.app import Gateway
from agensh_core.gateway.pacing import TeamPacer
from agensh_core.hub.gateways import Traffic
from agensh_core.hub.gateways.pool import Pool
from agensh_core.hub.gateways.route import model_app
from agensh_core.hub.runners import Runners
from agensh_core.hub.serving import serving
from agensh_core.journal.journal import Journal
from agensh_core.team.state import State

SMALL_TEAM, WORKERS_EACH = 128, 256
Take = Callable[[socket.socket, str], Awaitable[None]]
"""Serves a connection for the model, given the token with which it opened. The caller still closes its own copy."""


@asynccontextmanager
async def open_gateway(
    journal: Journal, accounts: Accounts, runners: Runners, environ: Mapping[str, str]
) -> AsyncIterator[tuple[Traffic, Take]]:
    async def worker_with(token: str) -> str | None:
        return name if (name := runners.holder(token)) in journal.state.workers else None

    if count := _processes(journal.state):
        async with Pool(journal, accounts, worker_with, environ).running(count) as pool:
            yield pool, pool.take
    else:
        async with (
            Gateway(accounts, TeamPacer(), environ=environ) as gateway,
            serving(model_app(gateway, worker_with)) as adopt,
        ):
            yield gateway, lambda connection, _: adopt(connection.dup())


def _processes(state: State) -> int:
    if state.config.gateway_processes is not None:
        return state.config.gateway_processes
    spare_cores = max(1, (os.cpu_count() or 1) - 1)
    return 0 if len(state.workers) <= SMALL_TEAM else min(math.ceil(len(state.workers) / WORKERS_EACH), spare_cores)
