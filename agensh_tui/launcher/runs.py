"""Lists the stored runs, the live ones first."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from agensh_core.client import Run
from agensh_core.errors import AgenshError
from agensh_core.summary import Status
from agensh_core.text import dollars, one_line, stopwatch
from agensh_tui import ink
from agensh_tui.background import Probe
from agensh_tui.widgets.rows import Place, Rows


class Listed(NamedTuple):
    name: str
    status: Status | str
    """Or why the run cannot be read."""

    @property
    def live(self) -> bool:
        return isinstance(self.status, Status) and self.status.hub_pid is not None


class RunRows(Rows[Listed]):
    title = "Runs"
    empty = "Looking for runs…"

    def __init__(self) -> None:
        self._probe = Probe(self._list, every=1)

    def poll(self, place: Place) -> bool:
        if changed := self._probe.poll():
            self.empty = "There are no runs yet. Start one here, or watch a scripted team with: agensh demo"
        return changed

    def items(self) -> Sequence[Listed]:
        return self._probe.answer or ()

    def key(self, item: Listed) -> int:
        return hash(item.name)

    def words(self, item: Listed) -> str:
        return item.name

    def heading(self, width: int) -> list[Text]:
        heading = self._columns(width, "name", "state", "began", "time", "team", "cost", "goal")
        heading.stylize("muted")
        return [heading] if self.items() else []

    def draw(self, item: Listed, width: int) -> list[Text]:
        if isinstance(run := item.status, str):
            return ink.hang(ink.line(ink.fit(item.name, self._name_width), " "), [ink.line((run, "bad"))], width)
        return [
            self._columns(
                width,
                (item.name, "strong"),
                ink.state(run.state),
                (time.strftime("%b %d %H:%M", time.localtime(run.created)), "muted"),
                stopwatch(run.elapsed_seconds),
                str(len(run.workers)),
                ("scripted", "muted") if run.scripted else dollars(run.cost_usd),
                one_line(run.goal[:400]),
            )
        ]

    @property
    def _name_width(self) -> int:
        return min(24, max(len("name"), *(len(listed.name) for listed in self.items()), 0))

    def _columns(self, width: int, *parts: ink.Part) -> Text:
        name, state, began, clock, team, cost, goal = parts
        return ink.line(
            ink.fit(name, self._name_width),
            "  ",
            ink.fit(state, 14),
            ink.fit(began, 13 if width >= 100 else 0),
            *(ink.fit(part, cells, right=True) for part, cells in ((clock, 8), (team, 6), (cost, 10))),
            "  ",
            goal,
        )

    def _list(self) -> list[Listed]:
        # A run with no hub cannot change, so it is folded only once.
        settled = {listed.name: listed for listed in self.items() if not listed.live}
        runs = Run.all()[::-1]
        found = (settled[run.name] if run.name in settled and not run.alive else _read(run) for run in runs)
        return sorted(found, key=lambda listed: not listed.live)


def _read(run: Run) -> Listed:
    try:
        with run:
            return Listed(run.name, run.status())
    except AgenshError as error:
        return Listed(run.name, str(error))
