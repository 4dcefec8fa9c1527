"""What the hub asks of a runtime."""

from collections.abc import Awaitable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

SETUP = "setup"
"""The runner that tries `setup` and `check` before the run starts. Its HOME, with the caches that they
filled, is the seed of every other runner's, so that a team downloads its dependencies once."""
CHECK = "check"
"""The runner of the merge gate."""


@dataclass(frozen=True)
class Exit:
    """How a runner ended when nobody asked it to."""

    reason: str
    out_of_memory: bool = False


class Runtime(Protocol):
    def open(self) -> AbstractAsyncContextManager[None]:
        """Prepare what runners need, and clear away what an earlier hub left running. Undo it on leaving."""

    def runner(self, name: str, token: str) -> AbstractAsyncContextManager[Awaitable[Exit]]:
        """Start a runner, and yield a future of its end. Leaving ends it and all that it started.

        A name keeps its workspace and its HOME from one runner to the next.
        """
