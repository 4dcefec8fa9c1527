"""The cells that several panes draw alike."""

from rich.text import Text

from agensh_core.team import status
from agensh_core.team.state import State, Worker
from agensh_core.text import compact, dollars, stopwatch
from agensh_tui import ink
from agensh_tui.source import Source


def clock(source: Source, at: float) -> Text:
    return ink.fit((stopwatch(at), "muted"), len(stopwatch(source.now)), right=True)


def name(source: Source, who: str) -> Text:
    return ink.fit(ink.who(who), name_width(source))


def name_width(source: Source) -> int:
    return max(len("you"), len(f"w{len(source.state.workers)}"))


def tokens(state: State, worker: Worker | None = None) -> str:
    """With a `~` when some of them are a guess."""
    used = status.tokens_of(state, worker)
    return "~" * (worker or state).spend.estimated + compact(used.total) if used else compact(None)


def cost(state: State, worker: Worker | None = None) -> str:
    return dollars(status.cost_of(state, worker))


def field(label: str, *value: ink.Part) -> Text:
    """One line of a page of facts."""
    return ink.line(ink.fit((label, "muted"), 12), *value)


def section(title: str, body: list[Text]) -> list[Text]:
    return [Text(), ink.line((title, "heading")), *(ink.line("  ", text) for text in body)] if body else []
