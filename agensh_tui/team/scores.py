"""Charts of the score, against the run's time and against its money."""

from bisect import bisect_right
from collections.abc import Sequence

from rich.text import Text

from agensh_core.insight.picture import Picture
from agensh_core.insight.scores import Mark, Scale
from agensh_core.text import dollars, one_line
from agensh_tui import ink
from agensh_tui.team import signs
from agensh_tui.team.lookout import PictureRows

HEIGHT = 7
_GAP = "   "


class ScoreRows(PictureRows[Picture]):
    title = "Score"
    selectable = False
    hints = ("next_pane", "money", "zoom")
    nothing = "Main has not been scored yet."
    height = HEIGHT

    def items(self) -> Sequence[Picture]:
        return [self.lookout.picture] if self.lookout.picture.scores else []

    def key(self, item: Picture) -> int:
        return 0

    def words(self, item: Picture) -> str:
        return _latest(item.scores).plain

    def draw(self, item: Picture, width: int) -> list[Text]:
        marks, now, spent = item.scores, self.lookout.now, item.curve[-1].cost_usd
        each = max(1, (width - len(_GAP)) // 2) if spent else width
        charts = [[*self._area(marks, [mark.clock / now for mark in marks], each), signs.ruler(now, each)]]
        if spent:
            end = f"{dollars(spent)}{' simulated' * self.source.state.scripted}"
            area = self._area(marks, [(mark.cost_usd or 0) / spent for mark in marks], each)
            charts.append([*area, ink.spread((dollars(0), "muted"), (end, "muted"), each)])
        rows = (ink.line(_GAP).join(ink.fit(line, each) for line in row) for row in zip(*charts, strict=True))
        return [ink.fit(_latest(marks), width), *rows]

    def _area(self, marks: Sequence[Mark], places: Sequence[float], width: int) -> list[Text]:
        """`places` say how far along each mark is, from 0 to 1."""
        known = [0.0, *(mark.value for mark in marks if mark.value is not None)]
        low, span, levels = min(known), max(known) - min(known) or 1, self.height - 2
        values = [marks[max(0, bisect_right(places, (column + 1) / width) - 1)].value for column in range(width)]

        def sign(value: float | None, level: int) -> tuple[str, str]:
            if value is None:
                return "·", "faint"
            eighths = round(((value - low) / span * levels - level) * 8)
            return f" {ink.BARS}"[max(level == 0, min(8, eighths))], "good"

        return [signs.strip(sign(value, level) for value in values) for level in reversed(range(levels))]


def _latest(marks: Sequence[Mark]) -> Text:
    last, scale = marks[-1], Scale.of(mark.value for mark in marks)
    if last.value is None:
        return ink.line(("no score", "warn"), (f" {one_line(last.note)}", "muted"))
    return ink.line((scale.label(last.value), "strong"), (" on main, against time and money", "muted"))
