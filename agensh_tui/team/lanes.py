"""The team at a glance: a lane for each worker over time, or for a large team a grid of cells in groups."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.text import Text

from agensh_core.insight.lanes import Lane, columns
from agensh_core.insight.observations import RoleName
from agensh_core.team.status import WorkerState
from agensh_core.text import plural
from agensh_tui import ink
from agensh_tui.panes import cells
from agensh_tui.source import Lens
from agensh_tui.team import signs
from agensh_tui.team.lookout import Lookout, PictureRows
from agensh_tui.widgets.rows import Subject

MOST_LANES = 64
"""A larger team opens as a grid."""
_SPACED_CELLS = 400
_MERGE, _BLANK = ("●", "strong"), (" ", "")
_TRACK: dict[WorkerState | None, tuple[str, str]] = {
    "working": ("━", "good"),
    "idle": ("─", "muted"),
    "waiting": ("◆", "warn"),
    "stuck": ("▲", "bad"),
    "failed": ("✗", "bad"),
    "paused": ("‖", "warn"),
    "done": ("·", "faint"),
}
_IN_LEGEND: tuple[WorkerState, ...] = ("working", "idle", "waiting", "stuck", "done")


class Group(NamedTuple):
    name: str
    colour: str
    workers: list[str]


class LaneRows(PictureRows[Lane | Group]):
    title = "Team"
    hints = ("open", "sort", "next_pane", "filter", "follow", "zoom")
    orders = ("lanes", "role", "state")

    def __init__(self, lens: Lens, lookout: Lookout, only: Collection[str] | None = None) -> None:
        super().__init__(lens, lookout)
        self._only = only
        self._roles: dict[str, RoleName] = {}
        self.order = int(only is None and len(lens.source.state.workers) > MOST_LANES)
        self.airy = False
        """Whether there is room for a second line in each lane, which shows its roles over time."""

    def items(self) -> Sequence[Lane | Group]:
        self._roles = self.lookout.leading_roles()
        wanted = (lane for lane in self.lookout.picture.lanes if self._only is None or lane.worker in self._only)
        lanes = list(filter(self.matches, wanted))
        return self._groups([lane.worker for lane in lanes]) if self.order else lanes

    def key(self, item: Lane | Group) -> int:
        return int(item.worker[1:]) if isinstance(item, Lane) else hash(item.name)

    def words(self, item: Lane | Group) -> str:
        if isinstance(item, Group):
            return f"{item.name}: {' '.join(item.workers)}"
        return f"{item.worker} {self.source.activities[item.worker].state} {self._roles.get(item.worker, '')}".strip()

    def subject(self, item: Lane | Group) -> Subject:
        return Subject(item.worker if isinstance(item, Lane) else None)

    def summary(self) -> str:
        if self.order == 2:
            legend = [f"{letter} {name}" for name, (letter, _) in signs.ROLES.items()]
        elif self.order == 1:
            legend = [f"{ink.STATES[state][0]} {state}" for state in _IN_LEGEND]
        else:
            legend = [*(f"{_TRACK[s][0]} {s}" for s in _IN_LEGEND), f"{_MERGE[0]} merge"]
        return self.lookout.progress or "  ".join(legend)

    def heading(self, width: int) -> list[Text]:
        lead = self._lead_width
        return [] if self.order else [ink.line(" " * lead, signs.ruler(self.lookout.now, max(1, width - lead)))]

    def draw(self, item: Lane | Group, width: int) -> list[Text]:
        return self._lane(item, width) if isinstance(item, Lane) else self._grid(item, width)

    @property
    def _lead_width(self) -> int:
        return signs.lead_width(self.source)

    def _lane(self, lane: Lane, width: int) -> list[Text]:
        now, count = self.lookout.now, max(1, width - self._lead_width)
        track = [_TRACK.get(state, _BLANK) for state in columns(lane, now, count)]
        for clock in lane.merges:
            track[min(count - 1, int(clock / now * count))] = _MERGE
        name, sign = cells.name(self.source, lane.worker), ink.STATES[self.source.activities[lane.worker].state]
        drawn = ink.line(name, " ", sign, " ", signs.role(self._roles.get(lane.worker)), signs.strip(track))
        if not self.airy:
            return [drawn]
        band = [_BLANK] * count
        for role in (role for role in reversed(self.lookout.picture.roles) if role.worker == lane.worker):
            for start, end in signs.spells(role, now, count):
                band[start:end] = [(sign, signs.ROLES[role.name][1]) for sign in _labelled(role.name, end - start)]
        return [drawn, ink.line(" " * self._lead_width, signs.strip(band))]

    def _groups(self, workers: Sequence[str]) -> list[Group]:
        members = defaultdict[str, list[str]](list)
        for name in workers:
            group = self._roles.get(name, "no role") if self.order == 1 else self.source.activities[name].state
            members[group].append(name)
        known = (*signs.ROLES.items(), ("no role", ("", "muted")), *ink.STATES.items())
        return [Group(name, colour, members[name]) for name, (_, colour) in known if name in members]

    def _grid(self, group: Group, width: int) -> list[Text]:
        gap = " " * (len(self.source.state.workers) <= _SPACED_CELLS)
        across = max(1, width // len(f"x{gap}"))
        rows = [group.workers[start : start + across] for start in range(0, len(group.workers), across)]
        title = ink.line((group.name, group.colour), (f"  {plural(len(group.workers), 'worker')}", "muted"))
        grid = (signs.strip((sign + gap, colour) for sign, colour in map(self._cell, row)) for row in rows)
        return [title, *grid, Text()]

    def _cell(self, worker: str) -> tuple[str, str]:
        """Each cell tells what its group does not."""
        if self.order == 1:
            return ink.STATES[self.source.activities[worker].state]
        return signs.ROLES[self._roles[worker]] if worker in self._roles else ("·", "muted")


def _labelled(name: str, width: int) -> str:
    label = f"╰ {name} "
    return (label if width >= len(label) - 1 else "╰").ljust(width, "┄")[:width]
