"""Keeps each worker on its node while that lives, and holds every node to `workers_per_node`. Ray picks the node."""

import asyncio
from collections import Counter

from agensh_core.errors import AgenshError, WorkerError
from agensh_core.runtimes.ray import cluster
from agensh_core.runtimes.ray.cluster import Member, Seat
from agensh_core.team.state import State
from agensh_core.text import plural


class Seating:
    def __init__(self, state: State) -> None:
        self.seats: dict[str, Seat] = {}
        self.unfit: set[Member] = set()
        self._state, self._limit = state, state.config.workers_per_node
        self._one_at_a_time = asyncio.Lock()

    def check_size(self, nodes: list[Member]) -> None:
        team = sum(not worker.gone for worker in self._state.workers.values())
        if team > (room := len(nodes) * self._limit):
            raise AgenshError(
                f"The Ray cluster is too small for {plural(team, 'worker')}: with {plural(len(nodes), 'node')} and"
                f" {self._limit} on each, it has room for {room}. Add nodes, raise workers_per_node, or start fewer."
            )

    async def take_back(self, nodes: list[Member]) -> None:
        """Seat an earlier hub's workers where their clones are, before others fill those nodes."""
        for worker in self._state.workers.values():
            if seat := await cluster.reserve([node for node in self._with_room(nodes) if node.name == worker.node]):
                self.seats[worker.id] = seat

    async def node_for(self, name: str) -> Member:
        async with self._one_at_a_time:
            nodes = [node for node in await cluster.members() if node not in self.unfit]
            for holder, held in list(self.seats.items()):
                worker = self._state.workers[holder]
                if held.node not in nodes or (worker.gone and not worker.unsaved):
                    await cluster.release(self.seats.pop(holder))
            if not (seat := self.seats.get(name) or await cluster.reserve(self._with_room(nodes))):
                raise WorkerError(f"no node has room for it, with {self._limit} workers on each. Add a node")
            self.seats[name] = seat
            return seat.node

    def _with_room(self, nodes: list[Member]) -> list[Member]:
        taken = Counter(seat.node for seat in self.seats.values())
        return [node for node in nodes if node.takes_workers and taken[node] < self._limit]
