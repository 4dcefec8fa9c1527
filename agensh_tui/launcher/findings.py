"""Lists what the doctor found, problems first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from agensh_tui import ink
from agensh_tui.widgets.rows import Rows

if TYPE_CHECKING:
    from agensh_core.launch.doctor import Finding

_LEVELS = {"problem": ("✗", "bad"), "warning": ("▲", "warn"), "ok": ("✓", "good")}


class FindingRows(Rows["Finding"]):
    title = "Doctor"
    empty = "Checking…"
    selectable = False
    findings: Sequence["Finding"] = ()

    def items(self) -> Sequence["Finding"]:
        # The findings on the model hold the most that the run can cost.
        return sorted(self.findings, key=lambda finding: (list(_LEVELS).index(finding.level), finding.topic != "model"))

    def key(self, item: "Finding") -> int:
        return hash(item)

    def words(self, item: "Finding") -> str:
        return item.text

    def draw(self, item: "Finding", width: int) -> list[Text]:
        lead = ink.line(_LEVELS[item.level], " ", ink.fit((item.topic, "muted"), 11))
        return ink.hang(lead, ink.lines(item.text), width)
