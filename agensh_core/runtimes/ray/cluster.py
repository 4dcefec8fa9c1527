"""Every call to Ray, each with a timeout and off the hub's loop."""

import asyncio
import logging
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

# Under `uv run`, Ray would upload the working directory to every node, and the hub's holds the journal.
os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"

import ray
from ray.exceptions import RayError
from ray.util.placement_group import PlacementGroup, placement_group, placement_group_table, remove_placement_group

from agensh_core.config.schema import MOST_WORKERS
from agensh_core.errors import AgenshError, WorkerError
from agensh_core.runtimes.ray.node import Briefing, Node
from agensh_core.runtimes.ray.threads import TIMEOUT, off_loop
from agensh_core.text import one_line

DISTRIBUTION = "agensh-tui"
NODE_ID = "ray.io/node-id"
SEAT = {"CPU": 0.01}
"""Workers mostly wait for their model. This much makes Ray prefer the emptiest node, and skip one with no CPU."""
SEAT_TIMEOUT = 30


@dataclass(frozen=True)
class Member:
    """A living node."""

    id: str
    name: str
    address: str
    takes_workers: bool


@dataclass(frozen=True)
class Seat:
    """A worker's place on a node. Ray frees it when the hub ends."""

    node: Member
    reservation: PlacementGroup


async def join(address: str) -> Member:
    """Returns the hub's own node. Given an address, Ray never starts a cluster."""

    def connect() -> str:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        return str(ray.get_runtime_context().get_node_id())

    try:
        own = await off_loop(connect)
    except Exception as error:  # Ray has no one class for these.
        raise AgenshError(
            f"The Ray cluster at {address} cannot be joined: {one_line(str(error), 400).rstrip('.') or 'no answer'}."
            " Start Agensh on one of its nodes, with the same Python, Ray and token."
        ) from error
    return next(member for member in await members() if member.id == own)


async def leave() -> None:
    with suppress(TimeoutError):
        await off_loop(ray.shutdown)


async def members() -> list[Member]:
    return [
        Member(node["NodeID"], node["NodeName"], node["NodeManagerAddress"], "CPU" in node["Resources"])
        for node in await off_loop(ray.nodes)
        if node["Alive"]
    ]


async def reserve(among: Collection[Member]) -> Seat | None:
    """Have Ray choose one of these nodes."""
    by_id = {member.id: member for member in among}

    def ask() -> Seat | None:
        group = placement_group([SEAT], "SPREAD", bundle_label_selector=[{NODE_ID: f"in({','.join(by_id)})"}])
        if group.wait(SEAT_TIMEOUT) and (node := by_id.get(placement_group_table(group)["bundles_to_node_id"][0])):
            return Seat(node, group)
        remove_placement_group(group)
        return None

    return await off_loop(ask) if by_id else None


async def release(seat: Seat) -> None:
    await off_loop(lambda: remove_placement_group(seat.reservation))


class Outpost:
    """The hub's handle on a `Node`. Its errors say which node it is."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.lost = False
        self._actor: Any = None

    async def open(self, briefing: Briefing) -> None:
        def installed() -> str | None:
            """Nested, so that Ray sends its code, and it runs where Agensh is missing."""
            try:
                from agensh_core.runtimes.ray.node import Node  # noqa: F401

                return version(DISTRIBUTION)
            except ImportError:
                return None

        here = {"num_cpus": 0, "label_selector": {NODE_ID: self.member.id}}
        probe = ray.remote(installed).options(max_retries=0, **here)
        if (found := await self._await(probe.remote, TIMEOUT)) != (ours := version(DISTRIBUTION)):
            has = f"has Agensh {found}" if found else "lacks Agensh"
            problem = f"It {has}. Install {DISTRIBUTION}[ray] {ours} in the Python that runs Ray there."
        else:
            actor = ray.remote(Node).options(max_concurrency=2 * MOST_WORKERS, **here)
            self._actor = await off_loop(lambda: actor.remote(self.member.name, briefing))
            problem = await self.call("open")
        if problem:
            raise WorkerError(f"The node {self.member.name} cannot run workers. {problem}")

    async def call(self, method: str, *args: object, timeout: float | None = TIMEOUT) -> Any:
        return await self._await(lambda: getattr(self._actor, method).remote(*args), timeout)

    async def abandon(self) -> None:
        """End the actor, and with it every runner that it has."""
        self.lost = True
        if actor := self._actor:
            with suppress(TimeoutError):
                await off_loop(lambda: ray.kill(actor))

    async def _await(self, submit: Callable[[], Any], timeout: float | None) -> Any:
        try:
            result = await off_loop(lambda: submit().future())
            # Shielded, because Ray fails on setting the result of a future that was cancelled.
            return await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(result)), timeout)
        except (RayError, TimeoutError) as error:
            await self.abandon()
            why = one_line(str(error).strip().rpartition("\n")[2], 200) or "no answer"
            raise WorkerError(f"the node {self.member.name} is lost ({why})") from error
