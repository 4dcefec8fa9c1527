"""Draws the line of tabs and the line of hints, each to fit the width that there is."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from agensh_tui import ink
from agensh_tui.keys import Keymap
from agensh_tui.widgets.pane import Pane


def tabs(panes: Sequence[Pane], current: Pane, width: int) -> Text:
    def tab(pane: Pane, pad: str, named: bool) -> Text:
        label = ink.line(pad, (str(pane.number), "key"), (f" {pane.rows.title}" if named else "", "muted"), pad)
        if pane is current:
            label = ink.line((f"{pad}{pane.number} {pane.rows.title}{pad}", "badge"))
        return ink.clickable(label, f"screen.pane({pane.number})")

    for pad, named in ((" ", True), ("", True), ("", False)):
        if (row := ink.join((tab(pane, pad, named) for pane in panes), " ")).cell_len <= width:
            break
    return row


def hints(keymap: Keymap, wanted: Iterable[str], always: Iterable[str], width: int) -> Text:
    """As many of the wanted keys as fit, from the first on."""
    left, right = list(map(keymap.hint, wanted)), ink.join(map(keymap.hint, always))
    while left and ink.join([*left, right]).cell_len > width:
        left.pop()
    return ink.spread(ink.join(left), right, width)
