"""A worker's own clone: branches, files, tests and commits."""

import re
import shlex
from contextlib import suppress

from agensh_core.demo import task
from agensh_core.demo.kit import Agent, Result
from agensh_core.demo.task import ALIASES, Piece

_MARKER = re.compile(r"^(?:<{7}|={7}|>{7}|\|{7}).*\n", re.MULTILINE)


class SetbackError(Exception):
    """A command failed that should not have, perhaps because it was killed. A fresh look will show what to do."""


class Desk:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def branch(self, piece: Piece) -> str:
        return f"{self._agent.name}/{piece.name}"

    def wanted(self) -> list[Piece]:
        return task.asked_for(self._read(task.SPEC))

    def run(self, command: str) -> str:
        ok, text = self._agent.shell(command)
        if not ok:
            raise SetbackError(f"`{command}` failed: {text[-300:]}")
        return text

    def unlock(self) -> None:
        """Remove what a killed git left behind."""
        for lock in [*self._agent.cwd.glob(".git/*.lock"), *self._agent.cwd.glob(".git/refs/**/*.lock")]:
            with suppress(FileNotFoundError):
                lock.unlink()

    def survey(self) -> str:
        """The tools on the latest main, and a line for each local or unmerged branch."""
        line = "--format='%(refname:short) %(objectname:short) %(subject)'"
        return self.run(
            "git fetch -q --prune && git ls-tree --name-only origin/main:gizmo/tools"
            f" && git branch {line} && git branch -r --no-merged origin/main {line}"
        )

    def has_landed(self, piece: Piece) -> bool:
        return bool(self.run(f"git fetch -q && git ls-tree --name-only origin/main {piece.path}"))

    def switch(self, *target: str) -> None:
        """Anything uncommitted is from a step that was cut short, and that step will be done again."""
        self.run(f"git checkout -qf {' '.join(target)} && git clean -qfd")

    def write(self, piece: Piece, *, slipped: bool = False) -> None:
        self._agent.write(piece.path, piece.source(slipped=slipped))
        self._agent.write(piece.test_path, piece.tests(slipped=slipped))
        line, aliases = f'    "{piece.alias}": "{piece.name}",\n', self._read(ALIASES)
        if piece.alias and line not in aliases:
            self._agent.write(ALIASES, aliases.replace("}", line + "}"))

    def test(self, piece: Piece) -> Result:
        return self._agent.shell(f"python -m unittest {piece.test_path}")

    def commit(self, verb: str, piece: Piece) -> None:
        """Only if the piece's tests pass."""
        self.run(f"python -m unittest {piece.test_path}")
        self.run(f"git add -A && git commit --allow-empty -m {shlex.quote(f'{verb} {piece.name}')}")

    def push(self, piece: Piece) -> None:
        self.run(f"git push -qf origin {self.branch(piece)}")

    def merge_main(self, piece: Piece) -> None:
        self._agent.think("Main has moved under this branch. I will merge it in.")
        if not self._agent.shell("git fetch -q && git merge --no-commit --no-ff origin/main").ok:
            self._agent.think(f"Both sides added a line to {ALIASES}, and both lines belong there.")
            self._agent.write(ALIASES, _MARKER.sub("", self._read(ALIASES)))
        self.run("python -m unittest -q")
        self.run(f"git add -A && git commit --allow-empty -m 'Merge main into {piece.name}'")

    def _read(self, path: str) -> str:
        return (self._agent.cwd / path).read_text(encoding="utf-8")
