"""Runs git for import and export. It blocks, so the hub never uses it."""

import re
import shutil
from pathlib import Path

from agensh_core.errors import GitError, InputError
from agensh_core.text import one_line

OLDEST = (2, 38)
"""The first version with `merge-tree --write-tree`, on which the merge queue stands."""
IDENTITY = ("-c", "user.name=Agensh", "-c", "user.email=agensh@localhost")
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
# Looking at the user's repository must neither write its index nor run its programs.
_HANDS_OFF = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
_ENV = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
_BY_COMMIT = ("-c", "protocol.version=2")
"""Older protocols fetch only what a ref points at."""


def git(folder: Path, *arguments: str | Path) -> str:
    """What the command prints. If it fails, a GitError holds git's own reason."""
    if not shutil.which("git"):
        raise InputError("git is not installed, or not on PATH. Install git 2.38 or later.")
    from git import Git  # GitPython is slow to import, and fails to where git is missing.

    command = ["git", "-C", str(folder), *_HANDS_OFF, *_BY_COMMIT, *map(str, arguments)]
    status, output, errors = Git().execute(command, with_extended_output=True, with_exceptions=False, env=_ENV)
    if status:
        reason = re.search(r"^(?:fatal|error): (.+)", errors, re.MULTILINE)
        raise GitError(one_line(reason[1] if reason else errors or f"git exited with {status}", 300).rstrip(".") + ".")
    return str(output)


def ask(folder: Path, *arguments: str | Path) -> str | None:
    """For a command whose failure is an answer: None."""
    try:
        return git(folder, *arguments)
    except GitError:
        return None


def checked_version() -> str:
    version = git(Path("/"), "version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise InputError(f"git {version} is too old to merge without a work tree. Install git 2.38 or later.")
    return version
