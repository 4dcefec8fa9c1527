"""A page of something that only the hub can tell, such as a diff."""

from collections.abc import Callable
from typing import Generic, TypeVar

from rich.text import Text

from agensh_tui import ink
from agensh_tui.background import Probe
from agensh_tui.widgets.rows import Document, Place

T = TypeVar("T")
_LONGEST_DIFF = 500_000


class Probed(Document, Generic[T]):
    empty = "Asking…"

    def __init__(self, title: str, probe: Probe[T], write: Callable[[T], list[Text]], nothing: str) -> None:
        super().__init__(title, lambda: self._lines)
        self._probe, self._write_answer, self._nothing = probe, write, nothing
        self._lines: list[Text] = []

    def poll(self, place: Place) -> bool:
        if changed := self._probe.poll():
            answer = self._probe.answer
            self._lines = self._write_answer(answer) if answer else []
            self.empty = self._probe.error or self._nothing
        return changed


def diff_lines(diff: str) -> list[Text]:
    rest = len(diff) - _LONGEST_DIFF
    return ink.diff(diff[:_LONGEST_DIFF]) + [ink.line((f"{rest:,} more characters are left out.", "warn"))] * (rest > 0)
