"""Keeps the repository packed. Git reads a file for each loose ref and object, so each push would slow the next."""

import asyncio
import logging
import time

from agensh_core.errors import GitError
from agensh_core.forge.repository import Repository

log = logging.getLogger(__name__)
PUSHES_PER_PACKING = 16
SHARE_OF_TIME = 0.1
_STEPS = (
    ("pack-refs", "--all"),
    # Unlike `gc`, this keeps what no ref points to, and leaves the large packs alone.
    ("repack", "--geometric=2", "-d", "-n", "-q"),
    ("commit-graph", "write", "--reachable", "--split"),
)


class Packer:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._pushes = 0
        self._due = asyncio.Event()

    def count_push(self) -> None:
        self._pushes += 1
        if self._pushes >= PUSHES_PER_PACKING:
            self._due.set()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            self._pushes, began = 0, time.monotonic()
            await self.pack()
            await asyncio.sleep((time.monotonic() - began) * (1 / SHARE_OF_TIME - 1))

    async def pack(self) -> None:
        for step in _STEPS:
            try:
                self._hold_folders()
                await self._repository.git(*step)
            except (GitError, OSError) as error:
                log.warning("The repository is whole, but may grow slow: %s", error)

    def _hold_folders(self) -> None:
        """`repack` removes each folder of objects that it finds empty, even one that a push or a merge has just made.

        That git would then fail. So each folder gets a file, under a name that `git fsck` does not complain of.
        """
        for number in range(256):
            if not (holder := self._repository.path / f"objects/{number:02x}/tmp_obj_holder").exists():
                holder.parent.mkdir(exist_ok=True)
                holder.touch()
