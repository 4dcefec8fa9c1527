"""What the hub asks of a runtime."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agensh_core.bridges.base import Access
from agensh_core.config import Config
from agensh_core.folder import RunFolder
from agensh_core.probes import Gauge

SETUP = "setup"
"""The runner that tries `setup` and `check` before the run starts. Its HOME, with the caches that they
filled, is the seed of every other runner's, so that a team downloads its dependencies once."""
CHECK = "check"
"""The runner of the merge gate."""
SCORE = "score"
"""The runner of the score command. No other runner ever sees its workspace or its HOME."""
CHORES = (SETUP, CHECK, SCORE)
"""The runners that are no worker's."""


@dataclass(frozen=True)
class Site:
    """What a runtime is given."""

    config: Config
    folder: RunFolder
    door: Path
    """The hub's socket for workers."""
    environ: Mapping[str, str]
    scripted: bool
    step: Callable[[str], None]
    """Tells the operator what is being done to start."""
    warn: Callable[[str], None]


@dataclass(frozen=True)
class Exit:
    """How a runner ended when nobody asked it to."""

    reason: str
    out_of_memory: bool = False


class Runtime(Protocol):
    def open(self) -> AbstractAsyncContextManager[Mapping[str, Access]]:
        """Prepare what runners need, and clear away what an earlier hub left running. Undo it on leaving.

        Yields the services that it started, by name, for the hub to bridge to.
        """

    async def gauges(self) -> list[Gauge]:
        """The state of whatever it runs, where it knows more than the journal."""

    def runner(self, name: str, token: str) -> AbstractAsyncContextManager[Awaitable[Exit]]:
        """Start a runner, and yield a future of its end. Leaving ends it and all that it started.

        A name keeps its workspace and its HOME from one runner to the next.
        """
