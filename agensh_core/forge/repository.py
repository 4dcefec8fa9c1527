"""Runs git's plumbing on the bare repository. Nothing here checks a file out or runs a worker's code."""

import asyncio
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agensh_core.errors import GitError
from agensh_core.text import one_line

MAIN = "refs/heads/main"
BASE = "refs/base"
"""Names the starting commit. Without it, a clone that knows no other ref would push the imported history again."""
LARGEST_PUSH = 2 * 1024**3
TIMEOUT = 600
AT_ONCE = 16
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "core.fsync": "committed,reference",
    # Packing locks refs for a moment, which on a busy machine can outlast git's own patience.
    "core.filesRefLockTimeout": "10000",
    "core.packedRefsTimeout": "10000",
    # Nothing is ever pruned: a commit that was pushed once stays, whatever happens to its branch.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "receive.autogc": "false",
    "receive.fsckObjects": "true",
    "receive.maxInputSize": str(LARGEST_PUSH),
}


@dataclass(frozen=True)
class Conflict:
    files: tuple[str, ...]


def email(name: str) -> str:
    return f"{name}@agensh.invalid"


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def refs(self, *patterns: str, unmerged: bool = False) -> dict[str, str]:
        """Commits by ref name. A pattern is a ref, or a folder of them."""
        options = [f"--no-merged={MAIN}"] if unmerged else []
        listing = await self.git("for-each-ref", "--format=%(refname) %(objectname)", *options, *patterns)
        return dict(line.split(" ") for line in listing.split("\n") if line)

    async def set_ref(self, ref: str, commit: str) -> None:
        await self.git("update-ref", ref, commit)

    async def merge(self, base: str, head: str, message: str, author: str) -> str | Conflict:
        """Make a merge commit that no ref points to yet."""
        code, output = await self._run(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head, ok=1
        )
        tree, *conflicts = filter(None, output.split("\0"))
        if code:  # A folder that was renamed in two ways is a conflict in no one file.
            return Conflict(tuple(conflicts) or ("a folder that was moved",))
        identity = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": email(author)}
        return (await self.git("commit-tree", tree, "-p", base, "-p", head, "-m", message, env=identity)).strip()

    async def changes(self, base: str, head: str) -> dict[str, tuple[int, int]]:
        """Lines added and removed in each file that `head` changed since it left `base`."""
        output = await self.git("diff", "--numstat", "--no-renames", "-z", f"{base}...{head}")
        rows = (row.split("\t", 2) for row in output.split("\0") if row)
        return {path: (int(added.strip("-") or 0), int(removed.strip("-") or 0)) for added, removed, path in rows}

    async def size(self, head: str) -> tuple[int, int]:
        changes = (await self.changes(MAIN, head)).values()
        return sum(added for added, _ in changes), sum(removed for _, removed in changes)

    async def commits_ahead(self, head: str, paths: Sequence[str] = ()) -> int:
        """How many commits of `head` main lacks; with paths, how many of them touch one."""
        return int(await self.git("rev-list", "--count", "--full-history", f"{MAIN}..{head}", "--", *paths))

    async def diff(self, base: str, head: str, limit: int) -> str:
        async with self.process("diff", "--stat", "--patch", f"{base}...{head}") as process:
            assert process.stdout
            try:
                start = await process.stdout.readexactly(limit)
            except asyncio.IncompleteReadError as whole:
                return whole.partial.decode(errors="replace")
        return f"{start.decode(errors='replace')}\n[The diff goes on. See all of it: git diff origin/main...{head:.12}]"

    def drop_stale_locks(self) -> None:
        """A git that died with an earlier hub may have left a lock that would block its ref for good."""
        for pattern in ("refs/**/*.lock", "objects/info/**/*.lock", "*.lock", "packed-refs.new"):
            for lock in list(self.path.glob(pattern)):
                lock.unlink(missing_ok=True)

    async def git(self, *args: str, env: Mapping[str, str] | None = None) -> str:
        return (await self._run(*args, env=env))[1]

    async def _run(self, *args: str, env: Mapping[str, str] | None = None, ok: int = 0) -> tuple[int, str]:
        """The exit code and the output. `ok` is the highest code that is no failure."""
        async with self._slots, self.process(*args, env=env) as process:
            try:
                output, complaint = await asyncio.wait_for(process.communicate(), TIMEOUT)
            except TimeoutError:
                raise GitError(f"git {args[0]} took more than {TIMEOUT} s.") from None
        if process.returncode and not (0 < process.returncode <= ok and output):
            raise GitError(f"git {args[0]} failed: {one_line(complaint.decode(errors='replace'), 300)}")
        return process.returncode or 0, output.decode(errors="replace")

    @asynccontextmanager
    async def process(
        self, *args: str, env: Mapping[str, str] | None = None, stdin: IO[bytes] | int = subprocess.DEVNULL
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """A running git, which the user's own git settings do not reach. Leaving ends it."""
        process = await asyncio.create_subprocess_exec(
            "git",
            *(f for key, value in _SETTINGS.items() for f in ("-c", f"{key}={value}")),
            *args,
            cwd=self.path,
            env={
                "PATH": os.environ.get("PATH", os.defpath),
                "GIT_DIR": ".",
                "GIT_CONFIG_NOSYSTEM": "1",
                "GIT_CONFIG_GLOBAL": os.devnull,
                "GIT_COMMITTER_NAME": "Agensh",
                "GIT_COMMITTER_EMAIL": email("hub"),
                **(env or {}),
            },
            # Ours all close on exec. Some builds of Python would close thousands one by one, and hold up the loop.
            close_fds=False,
            process_group=0,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGTERM)  # Its children do the heavy work, and hold our pipes.
                await asyncio.shield(process.communicate())
