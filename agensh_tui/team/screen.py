"""Arranges the team's panes, and opens their rows."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from agensh_core import events as ev
from agensh_core.insight.lanes import Lane
from agensh_core.insight.observations import Moment
from agensh_core.insight.roles import Role
from agensh_core.insight.ties import Tie
from agensh_tui.controls import Controls
from agensh_tui.screens.deck import Deck
from agensh_tui.source import Lens
from agensh_tui.team import charts, scores
from agensh_tui.team.lanes import Group, LaneRows
from agensh_tui.team.lookout import Lookout
from agensh_tui.team.organisation import EvidenceRows, MomentRows, RoleRows, TieRows
from agensh_tui.widgets.canvas import Banner
from agensh_tui.widgets.pane import Pane

_ROOMY = (120, 30)
_FRAME = 2


def place_of(item: object) -> int | None:
    """The event that a row stands for."""
    if isinstance(item, Role):
        return item.evidence[-1]
    return item.seq if isinstance(item, Moment | ev.Event) else None


class LaneScreen(Deck):
    """A screen whose first pane is lanes."""

    def __init__(self, lens: Lens, controls: Controls, lanes: LaneRows, *others: Pane) -> None:
        super().__init__(lens, controls, [Pane(lanes), *others])
        self.lanes = lanes

    def action_open(self) -> None:
        lens, lookout = self.lens, self.lanes.lookout
        match item := self.pane.list.selected:
            case Lane() | Tie():
                self.post_message(self.Open(self, lens.source.state.workers[item.worker]))
            case Group():
                lanes = LaneRows(lens, lookout, set(item.workers))
                lanes.title = item.name.capitalize()
                self.app.push_screen(LaneScreen(lens, self.controls, lanes))
            case Role() | Moment():
                evidence = EvidenceRows(lens.source, item, lookout.picture.window)
                self.app.push_screen(Deck(lens, self.controls, [Pane(evidence)]))


class TeamScreen(LaneScreen):
    DEFAULT_CSS = """
    TeamScreen .wide { width: 4fr; }
    TeamScreen .narrow { width: 3fr; }
    """

    def __init__(self, lens: Lens, controls: Controls, lookout: Lookout) -> None:
        self._charts = charts.ChartRows(lens, lookout)
        others = [Pane(rows(lens, lookout)) for rows in (RoleRows, MomentRows, TieRows)]
        self._over_time = [Pane(self._charts)]
        self._scores = scores.ScoreRows(lens, lookout)
        if lens.source.state.config.score or lens.source.run.history.latest(ev.Scored, limit=1):
            self._over_time.append(Pane(self._scores))
        super().__init__(lens, controls, LaneRows(lens, lookout), *others, *self._over_time)

    def body(self) -> ComposeResult:
        lanes, roles, moments, ties, *over_time = self.panes
        yield Banner(self.tabs, classes="tabs")
        yield Horizontal(
            Vertical(lanes, *over_time, classes="group wide"), Vertical(roles, moments, ties, classes="group narrow")
        )

    @property
    def tabbed(self) -> bool:
        width, height = self.app.size
        return self.zoomed or width < _ROOMY[0] or height < _ROOMY[1]

    def tick(self, *, changed: bool = True) -> None:
        """The charts take the lines that the lanes leave, and a small team has two lines for each lane."""
        tabbed, team = self.tabbed, len(self.lens.source.state.workers)
        room = self.query_one(Horizontal).size.height - _FRAME
        for_lanes = room if tabbed else room - len(self._over_time) * (charts.HEIGHT + _FRAME)
        airy = 2 * team < for_lanes
        spare = 0 if self.lanes.order else max(0, for_lanes - team * (1 + airy) - 1)
        height = max(charts.HEIGHT, room if tabbed else charts.HEIGHT + spare // len(self._over_time))
        changed |= (airy, height) != (self.lanes.airy, self._charts.height)
        self.lanes.airy, self._charts.height, self._scores.height = airy, height, height
        for pane in self._over_time:
            pane.styles.height = "1fr" if tabbed else height + _FRAME
        for group in self.query(".group"):
            group.display = not tabbed or group in self.pane.ancestors
        super().tick(changed=changed)
