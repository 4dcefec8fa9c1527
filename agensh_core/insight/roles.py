"""Says who has which role, from the deeds in a window that slides along the run's clock."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from agensh_core.insight.observations import Deed, RoleName
from agensh_core.text import span

SHORTEST_WINDOW, LONGEST_WINDOW = 300.0, 3600.0
LOOKS = 60
"""How often roles are judged in the length of one window."""
TIMES_ITS_SHARE = 2
CHANCE = 0.02
"""How often a team that shares a kind of deed at random may seem to have a specialist, at one look."""
_DEEDS_KEPT, _EVIDENCE_KEPT, _SPELLS_KEPT = 50_000, 12, 12


@dataclass(frozen=True)
class Rule:
    deed: str
    """What one deed is, in the plural."""
    meaning: str
    least: int = 3
    specialist: bool = True


RULES: dict[RoleName, Rule] = {
    "reviewer": Rule("PRs reviewed", "Reviews the PRs of others."),
    "integrator": Rule("PRs landed for others", "Merges the PRs of others, or lands a PR that replaces one."),
    "scout": Rule("findings used by peers", "Writes findings that peers cite or unfold."),
    "rescuer": Rule("claims taken over", "Takes up work that a peer abandoned, or released unfinished."),
    "builder": Rule("PRs on main", "Gets its own PRs onto main, whoever merges them.", least=2, specialist=False),
}


@dataclass(frozen=True, slots=True)
class Role:
    worker: str
    name: RoleName
    held: bool
    spells: tuple[tuple[float, float], ...]
    """From when to when it was held, on the run's clock."""
    deeds: int
    """In the latest window in which it was held."""
    team_deeds: int
    evidence: tuple[int, ...]
    """The events of the latest of those deeds."""

    @property
    def tally(self) -> str:
        rule = RULES[self.name]
        return f"{self.deeds:,} {rule.deed}" + (f", of the team's {self.team_deeds:,}" if rule.specialist else "")


def standard(name: RoleName, window: float) -> str:
    """What it takes to have a role, in words."""
    rule = RULES[name]
    more = f", {TIMES_ITS_SHARE}× the mean of the other active workers, and more than chance explains"
    return f"It takes {rule.least} {rule.deed} within {span(window)}{more * rule.specialist}."


def holders_at(roles: Iterable[Role], times: Iterable[float]) -> list[int]:
    """How many of the roles were held at each time."""
    spells = [spell for role in roles for spell in role.spells]
    starts, ends = sorted(start for start, _ in spells), sorted(end for _, end in spells)
    return [bisect_right(starts, time) - bisect_left(ends, time) for time in times]


def window_of(planned: float) -> float:
    return min(max(planned / 6, SHORTEST_WINDOW), LONGEST_WINDOW)


class Roles:
    def __init__(self, window: float) -> None:
        self.window = window
        self._deeds: deque[Deed] = deque(maxlen=_DEEDS_KEPT)
        self._active: dict[str, float] = {}
        self._roles: dict[tuple[str, RoleName], Role] = {}
        self._looks = 0

    def pass_time(self, now: float) -> None:
        """Looks fall on fixed times, so the result does not depend on which other events are seen."""
        while (look := (self._looks + 1) * self.window / LOOKS) < now:
            self._looks += 1
            while self._deeds and self._deeds[0].clock <= look - self.window:
                self._deeds.popleft()
            self._roles = self._judged(look)

    def note_activity(self, worker: str, now: float) -> None:
        self._active[worker] = now

    def add(self, deed: Deed) -> None:
        self._deeds.append(deed)
        self.note_activity(deed.worker, deed.clock)

    def at(self, now: float) -> tuple[Role, ...]:
        """Every role that has been held so far: specialists first, and among equals the busiest."""
        self.pass_time(now)
        ranks = list(RULES)
        roles = self._judged(now).values()
        return tuple(sorted(roles, key=lambda role: (ranks.index(role.name), -role.deeds, int(role.worker[1:]))))

    def _judged(self, now: float) -> dict[tuple[str, RoleName], Role]:
        roles = {key: replace(role, held=False) if role.held else role for key, role in self._roles.items()}
        for worker, name, deeds, total in self._holders(now):
            before = self._roles.get((worker, name))
            spells = before.spells if before else ()
            spells = (*spells[:-1], (spells[-1][0], now)) if before and before.held else (*spells, (now, now))
            evidence = tuple(sorted({seq for deed in deeds[-_EVIDENCE_KEPT:] for seq in deed.evidence}))
            roles[worker, name] = Role(worker, name, True, spells[-_SPELLS_KEPT:], len(deeds), total, evidence)
        return roles

    def _holders(self, now: float) -> Iterator[tuple[str, RoleName, list[Deed], int]]:
        start = now - self.window
        team = sum(clock > start for clock in self._active.values())
        done: defaultdict[RoleName, defaultdict[str, dict[int, Deed]]] = defaultdict(lambda: defaultdict(dict))
        for deed in self._deeds:
            if deed.clock > start:
                # One subject counts once, or a single popular finding would make a scout.
                done[deed.role][deed.worker][deed.subject] = deed
        for name, by_worker in done.items():
            total = sum(map(len, by_worker.values()))
            for worker, deeds in by_worker.items():
                before = self._roles.get((worker, name))
                if _qualifies(RULES[name], len(deeds), total, team, held=bool(before and before.held)):
                    yield worker, name, list(deeds.values()), total


def _qualifies(rule: Rule, count: int, total: int, team: int, *, held: bool) -> bool:
    """Keeping a role takes less than gaining it, so that one on the edge does not flicker."""
    if count < rule.least or not rule.specialist:
        return count >= rule.least
    stands_out = team > 1 and count >= TIMES_ITS_SHARE * (total - count) / (team - 1)
    return stands_out and (held or team * _luck(count, total, team) < CHANCE)


def _luck(count: int, total: int, team: int) -> float:
    """The chance that a given worker gets `count` or more of `total` deeds that are dealt out at random."""

    def exactly(k: int) -> float:
        ways = math.lgamma(total + 1) - math.lgamma(k + 1) - math.lgamma(total - k + 1)
        return math.exp(ways - k * math.log(team) + (total - k) * math.log1p(-1 / team))

    # Above twice the mean, each term is at most about half of the last.
    return sum(map(exactly, range(count, min(total, count + 20) + 1)))
