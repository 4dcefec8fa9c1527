"""The channel with all direct messages, one thread of it, and the line to write on."""

import re

from rich.text import Text

from agensh_core import events as ev
from agensh_core.team import chat
from agensh_core.team.commands import Say
from agensh_core.text import one_line, stopwatch
from agensh_tui import ink
from agensh_tui.panes import cells, services
from agensh_tui.panes.feed import FeedRows
from agensh_tui.source import Lens, Source
from agensh_tui.widgets.rows import Subject

_ADDRESS = re.compile(r"(?:@w\d+(?:[\s,:]+|$))+", re.IGNORECASE)
_MOST_LINES = 3


def addressed(typed: str) -> Say:
    """`@w2 @w3 text` goes to those workers, and anything else to the channel."""
    address = found[0] if (found := _ADDRESS.match(typed)) else ""
    return Say(text=typed[len(address) :], to=tuple(sorted(chat.mentions(address))))


class ChannelRows(FeedRows[ev.MessageSent]):
    title = "Channel"
    empty = "No messages yet."
    hints: tuple[str, ...] = ("open", "chat", "message", "filter", "follow", "zoom", "copy")

    def __init__(self, lens: Lens, about: list[str] | None = None) -> None:
        super().__init__(lens, ev.MessageSent, about)

    def keeps(self, event: ev.MessageSent) -> bool:
        return self.lens.follows(event.actor, event.to, *chat.mentions(event.text))

    def words(self, item: ev.MessageSent) -> str:
        return f"{item.actor}{f' → {item.to}' if item.to else ''}: {item.text}"

    def summary(self) -> str:
        return services.note(self.lens, "mattermost")

    def subject(self, item: ev.MessageSent) -> Subject:
        return Subject(next((name for name in (item.actor, item.to) if name in self.source.state.workers), None))

    def draw(self, item: ev.MessageSent, width: int) -> list[Text]:
        lead = ink.line(cells.clock(self.source, item.clock), " ", cells.name(self.source, item.actor), " ")
        to = ink.line(("→ ", "muted"), ink.who(item.to), " ") if item.to else ""
        body = ink.line(to, (one_line(item.text[:1_000]), "strong" if item.to == ev.OPERATOR else ""))
        return ink.trail(ink.hang(lead, [body], width, _MOST_LINES), _receipt(self.source, item), width)


class ThreadRows(ChannelRows):
    """Every word between the two people of a direct message, or in the channel."""

    hints = ("message", "filter", "copy")

    def __init__(self, lens: Lens, message: ev.MessageSent) -> None:
        self._people = [message.actor, message.to] if message.to else []
        self._deliveries: dict[int, ev.NewsRead | None] = {}
        self.title = " and ".join(ink.who(name).plain for name in self._people) or "Channel"
        super().__init__(lens, self._people or ["channel"])

    def keeps(self, event: ev.MessageSent) -> bool:
        return not self._people or event.actor in self._people

    def draw(self, item: ev.MessageSent, width: int) -> list[Text]:
        to = ink.line((" → ", "muted"), ink.who(item.to)) if item.to else ""
        head = ink.line(cells.clock(self.source, item.clock), " ", ink.who(item.actor), to)
        receipt = _receipt(self.source, item)
        if read := self._delivery(item):
            receipt = ink.line((delivered(read), "muted"))
        return [ink.spread(head, receipt, width), *ink.hang("  ", ink.lines(item.text), width)]

    def _delivery(self, message: ev.MessageSent) -> ev.NewsRead | None:
        if message.to not in self.source.state.workers or _waits_for(self.source, message):
            return None
        if message.seq not in self._deliveries:
            reads = self.source.forward(ev.NewsRead, about=message.to, after=message.seq)
            self._deliveries[message.seq] = next((read for read in reads if message.seq in read.letters), None)
        return self._deliveries[message.seq]


def delivered(read: ev.NewsRead) -> str:
    return f"✓ delivered {'with a turn' if read.via == 'turn' else 'in mid-turn'} at {stopwatch(read.clock)}"


def _waits_for(source: Source, message: ev.MessageSent) -> int:
    """How many workers still have the message in their inbox."""
    workers = source.state.workers
    readers = [workers[message.to]] if message.to in workers else workers.values()
    return sum(any(letter.seq == message.seq for letter in reader.inbox) for reader in readers)


def _receipt(source: Source, message: ev.MessageSent) -> Text:
    """The operator sees whether their own words have arrived, and which of the workers' still wait."""
    own = message.actor == ev.OPERATOR
    if not own and message.to not in source.state.workers:
        return Text()
    if waiting := _waits_for(source, message):
        return ink.line(("○ queued" if message.to else f"○ queued for {waiting}", "warn" if own else "muted"))
    return ink.line(("✓ delivered", "good")) if own else Text()
