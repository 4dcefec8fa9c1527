"""What the gateway needs from the hub."""

from collections.abc import Mapping
from typing import Protocol

from agensh_core.events.workers import ModelCalled
from agensh_core.gateway.upstream import Upstream


class Accounts(Protocol):
    def upstream(self, worker: str) -> Upstream: ...

    def refusal(self, worker: str) -> str | None:
        """Why this worker may not call the model now. Asked several times for each request."""

    def count(self, call: ModelCalled) -> None:
        """Called once for each request that went upstream, before the reply's end reaches the harness."""

    def compacted(self, worker: str) -> None:
        """A compaction request was answered, so the worker's context is now a summary."""

    async def notes(self, worker: str, fresh_call: str | None) -> Mapping[str, str] | None:
        """The text to append to each tool result, by call id, or None when rewriting is off.

        No provider has seen the result of `fresh_call` yet, so a new note may be attached to it. The note
        must be stored before this returns, and never change: providers cache and check the prefix.
        """
