"""Charts of what the team has merged and spent, and of the roles that were held, from the start of the run."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from agensh_core.insight.picture import Picture
from agensh_core.insight.roles import holders_at
from agensh_core.text import compact, dollars
from agensh_tui import ink
from agensh_tui.team import signs
from agensh_tui.team.lookout import PictureRows

HEIGHT = 7
_STACKED = 14
"""With this many lines the charts go one above the other, on the same time axis as the lanes."""
_GAP = "   "


class _Series(NamedTuple):
    title: Text
    values: Sequence[float]
    colour: str


class ChartRows(PictureRows[Picture]):
    title = "Over time"
    selectable = False
    hints = ("next_pane", "money", "zoom")
    height = HEIGHT

    def items(self) -> Sequence[Picture]:
        return [self.lookout.picture] if self.lookout.picture.curve else []

    def key(self, item: Picture) -> int:
        return 0

    def words(self, item: Picture) -> str:
        return ", ".join(series.title.plain for series in self._totals(item, 1))

    def draw(self, item: Picture, width: int) -> list[Text]:
        return self._stacked(item, width) if self.height >= _STACKED else self._side_by_side(item, width)

    def _stacked(self, picture: Picture, width: int) -> list[Text]:
        lead = signs.lead_width(self.source)
        room, levels = max(1, width - lead), (self.height - len(signs.ROLES) - 3) // 2
        lines = []
        for series in self._totals(picture, room):
            bars = enumerate(_area(series, levels))
            lines += [*(ink.line(ink.fit("" if y else series.title, lead), bar) for y, bar in bars), Text()]
        return [*lines, *self._roles(picture, lead, room), ink.line(" " * lead, signs.ruler(self.lookout.now, room))]

    def _side_by_side(self, picture: Picture, width: int) -> list[Text]:
        now, each = self.lookout.now, max(1, (width - 2 * len(_GAP)) // 3)
        room = max(1, each - signs.NAME_WIDTH)
        charts = [[one.title, *_area(one, HEIGHT - 2), signs.ruler(now, each)] for one in self._totals(picture, each)]
        roles, ruler = self._roles(picture, signs.NAME_WIDTH, room), ink.fit(signs.ruler(now, room), each, right=True)
        charts.append([ink.line(("roles held", "muted")), *roles, ruler])
        return [ink.join((ink.fit(line, each) for line in row), _GAP) for row in zip(*charts, strict=True)]

    def _times(self, count: int) -> list[float]:
        return [self.lookout.now * (column + 1) / count for column in range(count)]

    def _totals(self, picture: Picture, count: int) -> list[_Series]:
        curve, last = picture.curve, picture.curve[-1]
        points = [curve[max(0, bisect_right(curve, at, key=lambda p: p.clock) - 1)] for at in self._times(count)]
        merged = _Series(_title(f"{last.merged:,}", "merged"), [point.merged for point in points], "accent")
        if last.cost_usd is None:
            return [merged, _Series(_title(compact(last.tokens), "tokens"), [p.tokens or 0 for p in points], "info")]
        spent = _title(dollars(last.cost_usd), "simulated" if self.source.state.scripted else "spent")
        return [merged, _Series(spent, [point.cost_usd or 0 for point in points], "info")]

    def _roles(self, picture: Picture, lead: int, room: int) -> list[Text]:
        """How many held each role, a line for each."""
        lines = []
        for name, (_, colour) in signs.ROLES.items():
            roles = [role for role in picture.roles if role.name == name]
            counts = holders_at(roles, [min(at, picture.clock) for at in self._times(room)])
            peak = max(*counts, 2)
            bars = ((ink.BARS[round(5 * n / peak)], colour) if n else (ink.BARS[0], "faint") for n in counts)
            lines.append(ink.line(ink.fit(signs.role(name), lead), signs.strip(bars)))
        return lines


def _title(figure: str, words: str) -> Text:
    return ink.line((figure, "strong"), (f" {words}", "muted"))


def _area(series: _Series, levels: int) -> list[Text]:
    peak, lines = max(series.values) or 1, []
    for level in reversed(range(levels)):
        eighths = (max(0, min(8, round((value / peak * levels - level) * 8))) for value in series.values)
        lines.append(ink.line(("".join(f" {ink.BARS}"[eighth] for eighth in eighths), series.colour)))
    return lines
