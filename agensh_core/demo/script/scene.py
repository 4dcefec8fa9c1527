"""How things stand, as a worker reads it from the team tools and from git."""

import re
from dataclasses import dataclass

from agensh_core.demo import task
from agensh_core.demo.script.desk import Desk
from agensh_core.demo.script.voice import Voice
from agensh_core.demo.task import Piece

_CLAIM = re.compile(r"^\[(\d+)\] (w\d+), [^:]+: (\w+):", re.MULTILINE)
_PR = re.compile(r'^#(\d+) (w\d+) ".*" \(w\d+/(\w+), \+\d+ -\d+\) (\w+)(.*)$', re.MULTILINE)
_BRANCH = re.compile(r"^((?:origin/)?w\d+/\S+) (\w+) (.*)$", re.MULTILINE)
_AWAY = ("done", "stopped", "failed")


@dataclass(frozen=True)
class Claim:
    id: int
    worker: str
    piece: Piece


@dataclass(frozen=True)
class Branch:
    name: str
    head: str
    subject: str

    @property
    def draft(self) -> bool:
        return self.subject.startswith("Draft ")


@dataclass(frozen=True)
class Pull:
    number: int
    author: str
    piece: Piece
    status: str
    verdicts: dict[str, str]
    branch: Branch

    @property
    def queued(self) -> bool:
        return self.status in ("queued", "checking")


@dataclass(frozen=True)
class Scene:
    wrapping_up: bool
    peers: int
    """How many others are still at work."""
    claims: list[Claim]
    pulls: list[Pull]
    missing: list[Piece]
    """What the specification asks for and main lacks."""
    branches: dict[str, Branch]

    @property
    def free(self) -> list[Piece]:
        return [piece for piece in self.missing if all(claim.piece != piece for claim in self.claims)]

    def is_replaced(self, pull: Pull) -> bool:
        return any(other.piece == pull.piece and other.number > pull.number for other in self.pulls)

    def begun(self, piece: Piece) -> Branch | None:
        """A pushed branch with work on the piece. Every commit's subject ends in the name of its piece."""
        pushed = (branch for name, branch in self.branches.items() if name.startswith("origin/"))
        return next((branch for branch in pushed if branch.subject.endswith(f" {piece.name}")), None)


def look(voice: Voice, desk: Desk) -> Scene:
    """Git goes last, so that it knows the branch of every PR and the merge behind every ended claim."""
    known, team = task.pieces(), voice.call("team").text
    listed = "" if "PRs: 0 open" in team else voice.call("pr_list").text
    survey = desk.survey()
    branches = {name: Branch(name, head, subject) for name, head, subject in _BRANCH.findall(survey)}
    pulls = [
        Pull(int(number), author, known[name], status, dict(re.findall(r"; (\w+): (\w+)", rest)), branch)
        for number, author, name, status, rest in _PR.findall(listed)
        if name in known and (branch := branches.get(f"origin/{author}/{name}"))
    ]
    return Scene(
        wrapping_up="Wrapping up." in team,
        peers=_peers(team),
        claims=claims_in(team),
        pulls=pulls,
        missing=[piece for piece in desk.wanted() if f"{piece.name}.py" not in survey.split()],
        branches=branches,
    )


def claims_in(team: str) -> list[Claim]:
    known = task.pieces()
    return [Claim(int(entry), who, known[name]) for entry, who, name in _CLAIM.findall(team) if name in known]


def _peers(team: str) -> int:
    """A small team is listed as `w1 idle, w2 done`, and a large one as `30 idle, 4 done`."""
    line = team.partition("Workers: ")[2].partition(".\n")[0]
    groups = [(words[0], words[-1]) for words in map(str.split, line.split(", ")) if "(you)" not in words]
    active = sum(int(who) if who.isdigit() else 1 for who, state in groups if state not in _AWAY)
    return active if "(you)" in line else active - 1
