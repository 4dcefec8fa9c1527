"""The colours and signs of roles and moments, and the small drawings that the team's panes share."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.text import Text

from agensh_core.insight.observations import MomentKind, RoleName
from agensh_core.insight.roles import Role
from agensh_core.text import stopwatch
from agensh_tui import ink
from agensh_tui.panes import cells
from agensh_tui.source import Source

ROLES: dict[RoleName, tuple[str, str]] = {
    "reviewer": ("R", "worker1"),
    "integrator": ("I", "worker3"),
    "scout": ("S", "worker2"),
    "rescuer": ("+", "worker4"),
    "builder": ("b", "worker0"),
}
"""The letter and the colour of each."""
MOMENTS: dict[MomentKind, str] = {
    "settled": "worker0",
    "withdrawn": "bad",
    "returned": "worker1",
    "repaired": "worker3",
    "rescued": "worker4",
    "cited": "worker2",
}
NAME_WIDTH = 11


def role(name: RoleName | None) -> Text:
    return ink.fit((name, ROLES[name][1]) if name else "", NAME_WIDTH)


def lead_width(source: Source) -> int:
    """The room to the left of the time axis: a name, a state's sign and a role."""
    return cells.name_width(source) + 3 + NAME_WIDTH


def strip(marks: Iterable[tuple[str, str]]) -> Text:
    """Signs with their colours, joined into as few spans as can be."""
    return ink.line(*((sign * len(list(alike)), colour) for (sign, colour), alike in groupby(marks)))


def ruler(now: float, width: int) -> Text:
    middle = stopwatch(now / 2).center(width // 2) if width >= 40 else ""
    return ink.spread((stopwatch(0).ljust(width // 4) + middle, "muted"), (stopwatch(now), "muted"), width)


def spells(of: Role, now: float, width: int) -> Iterator[tuple[int, int]]:
    """The first column and the end of each time that a role was held."""
    for index, (start, end) in enumerate(of.spells, 1):
        first = min(width - 1, int(start / now * width))
        lasts = of.held and index == len(of.spells)
        yield first, width if lasts else min(width, max(first + 1, round(end / now * width)))


def with_names(text: str) -> Text:
    """With each worker's name in its colour."""
    return ink.line(*(ink.who(part) if odd % 2 else part for odd, part in enumerate(re.split(r"\b(w[0-9]+)\b", text))))
