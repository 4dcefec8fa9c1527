"""Joins the cluster, sets up each node, and starts and stops runners there."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from agensh_core.bridges.base import Access
from agensh_core.errors import AgenshError, WorkerError
from agensh_core.probes import Gauge
from agensh_core.runtimes.base import Exit, Site
from agensh_core.runtimes.ray import cluster
from agensh_core.runtimes.ray.cluster import Member, Outpost
from agensh_core.runtimes.ray.gate import open_gate
from agensh_core.runtimes.ray.node import Briefing
from agensh_core.runtimes.ray.seating import Seating
from agensh_core.runtimes.ray.survey import knock
from agensh_core.runtimes.ray.threads import TIMEOUT
from agensh_core.team.state import State
from agensh_core.text import plural

MOST_PROBLEMS = 3


class RayRuntime:
    def __init__(self, site: Site, state: State) -> None:
        self._site, self._state, self._seating = site, state, Seating(state)
        self._outposts: dict[Member, Outpost] = {}
        self._opening = defaultdict[Member, asyncio.Lock](asyncio.Lock)
        self._own_node: Member
        self._briefing: Briefing

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Mapping[str, Access]]:
        site, settings = self._site, self._site.config.ray
        site.step(f"Joining the Ray cluster at {settings.address}")
        await asyncio.to_thread(knock, settings.address)
        async with AsyncExitStack() as stack:
            self._own_node = await cluster.join(settings.address)
            stack.push_async_callback(cluster.leave)
            host = settings.hub_address or self._own_node.address
            gate = open_gate(site.door, host, settings.hub_port, site.door.parent.with_name("gate.pem"))
            # A name can be given to a new run, which must not find the old one's clones.
            run = f"{self._state.name}-{self._state.created * 1000:.0f}"
            self._briefing = Briefing.of(run, site.config, await stack.enter_async_context(gate))
            stack.push_async_callback(self._close_nodes)
            await self._open_nodes()
            yield {}

    async def gauges(self) -> list[Gauge]:
        return []

    def node_of(self, name: str) -> str | None:
        return seat.node.name if (seat := self._seating.seats.get(name)) else None

    @asynccontextmanager
    async def runner(self, name: str, token: str) -> AsyncIterator[Awaitable[Exit]]:
        """`setup` and `check` run on the hub's node, and take no worker's seat."""
        node = await self._seating.node_for(name) if name in self._state.workers else self._own_node
        outpost = await self._outpost(node)
        life = asyncio.create_task(_live(outpost, name, token))
        try:
            yield life
        finally:
            if not life.done():
                with suppress(WorkerError):
                    await outpost.call("stop", token)
                if not (await asyncio.wait([life], timeout=TIMEOUT))[0]:
                    life.cancel()
                    await outpost.abandon()  # The next life must not share its clone with this one.

    async def _open_nodes(self) -> None:
        nodes = [node for node in await cluster.members() if node.takes_workers]
        if not self._state.ending:  # A hub that only saves work makes do with whatever nodes there are.
            self._seating.check_size(nodes)
        self._site.step(f"Setting up {plural(len(nodes), 'node')}")
        outcomes = await asyncio.gather(*map(self._outpost, nodes), return_exceptions=True)
        problems = sorted(str(outcome) for outcome in outcomes if not isinstance(outcome, Outpost))
        if problems and not self._state.ending:
            more = [f"{len(problems) - MOST_PROBLEMS} more cannot either."] * (len(problems) > MOST_PROBLEMS)
            raise AgenshError("\n".join(problems[:MOST_PROBLEMS] + more))
        await self._seating.take_back(nodes)

    async def _outpost(self, node: Member) -> Outpost:
        """A node that joins later is set up when it is first needed, and so is one whose actor has died."""
        async with self._opening[node]:
            if not (outpost := self._outposts.get(node)) or outpost.lost:
                outpost = self._outposts[node] = Outpost(node)
                try:
                    await outpost.open(self._briefing)
                except BaseException:
                    self._seating.unfit.add(node)
                    await outpost.abandon()
                    raise
            return outpost

    async def _close_nodes(self) -> None:
        unsaved = {worker.id for worker in self._state.workers.values() if worker.unsaved and worker.turns}

        async def close(outpost: Outpost) -> None:
            with suppress(WorkerError):  # Its runners have lost their hub, which ends them too.
                await outpost.call("close", unsaved)
            await outpost.abandon()

        await asyncio.gather(*(close(outpost) for outpost in self._outposts.values() if not outpost.lost))


async def _live(outpost: Outpost, name: str, token: str) -> Exit:
    try:
        ending: Exit = await outpost.call("run", name, token, timeout=None)
    except WorkerError as error:
        return Exit(str(error))
    return ending
