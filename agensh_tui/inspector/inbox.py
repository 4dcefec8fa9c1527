"""A worker's inbox: what it has been given, and below that what still waits."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from agensh_core import events as ev
from agensh_core.journal.history import END
from agensh_core.text import one_line
from agensh_tui import ink
from agensh_tui.panes import cells, pulls
from agensh_tui.panes.channel import delivered
from agensh_tui.panes.feed import Feed
from agensh_tui.source import Source
from agensh_tui.widgets.rows import Place, Rows, turn_pages


class Mail(NamedTuple):
    event: ev.Event
    read: ev.NewsRead | None


class InboxRows(Rows[Mail]):
    title = "Inbox"
    empty = "Nothing has come for this worker."
    tail = True
    hints = ("open", "message", "interrupt", "filter", "copy")

    def __init__(self, source: Source, worker: str) -> None:
        self._source, self._worker = source, worker
        self._reads = Feed(source, ev.NewsRead, worker, lambda read: bool(read.letters))
        self._events: dict[int, ev.Event] = {}

    def poll(self, place: Place) -> bool:
        return turn_pages(self._reads, place)

    def items(self) -> Sequence[Mail]:
        letters: dict[int, ev.NewsRead | None] = {s: read for read in self._reads.events for s in sorted(read.letters)}
        letters |= {letter.seq: None for letter in self._source.state.workers[self._worker].inbox}
        known = self._events | {e.seq: e for e in self._source.at([seq for seq in letters if seq not in self._events])}
        self._events = {seq: known[seq] for seq in letters}
        return list(filter(self.matches, (Mail(known[seq], read) for seq, read in letters.items())))

    def key(self, item: Mail) -> int:
        return (item.read.seq if item.read else END) * END + item.event.seq

    def words(self, item: Mail) -> str:
        return f"{item.event.actor}: {_gist(item.event)}"

    def summary(self) -> str:
        return f"{len(self._source.state.workers[self._worker].inbox)} queued"

    def draw(self, item: Mail, width: int) -> list[Text]:
        lead = ink.line(
            cells.clock(self._source, item.event.clock), " ", cells.name(self._source, item.event.actor), " "
        )
        receipt = (delivered(item.read), "muted") if item.read else ("○ queued", "warn")
        return ink.trail(ink.hang(lead, [ink.line(one_line(_gist(item.event)))], width, most=3), receipt, width)


def _gist(event: ev.Event) -> str:
    match event:
        case ev.MessageSent():
            return event.text
        case ev.EntryWritten():
            return f"{event.kind} [{event.id}] {event.text}"
        case ev.PrEvent():
            deed, log = pulls.happening(event)
            return f"PR #{event.number}: {ink.line(deed).plain}. {log}"
        case ev.ClaimEnded():
            return f"claim [{event.id}] {event.cause}: {event.text}"
        case ev.GoalAmended():
            return f"amended the goal: {event.text}"
        case ev.WorkerOrdered():
            return f"{event.order} {event.reason}"
    return event.type.replace("wrap_up", "wrap-up").replace("_", " ")
