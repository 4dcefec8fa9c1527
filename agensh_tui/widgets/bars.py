"""Draws the line of tabs and the line of hints, each to fit the width that there is."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from agensh_tui import ink
from agensh_tui.keys import Keymap
from agensh_tui.widgets.pane import Pane


def tabs(panes: Sequence[Pane], current: Pane, width: int) -> Text:
    def tab(pane: Pane, *, named: bool) -> Text:
        label = ink.line((str(pane.number), "key"), (f" {pane.rows.title}" if named else "", "muted"))
        if pane is current:
            label = ink.line((f" {pane.number} {pane.rows.title} ", "badge"))
        return ink.clickable(label, f"screen.pane({pane.number})")

    for gap in ("   ", "  ", " "):
        if (row := ink.join((tab(pane, named=True) for pane in panes), gap)).cell_len <= width:
            return row
    return ink.join(tab(pane, named=False) for pane in panes)


def hints(keymap: Keymap, wanted: Iterable[str], always: Iterable[str], width: int) -> Text:
    """As many of the wanted keys as fit, from the first on."""
    left, right = list(map(keymap.hint, wanted)), ink.join(map(keymap.hint, always))
    while left and ink.join([*left, right]).cell_len > width:
        left.pop()
    return ink.spread(ink.join(left), right, width)
