"""The board, the live claims on it, and the page of one entry."""

from collections.abc import Sequence

from rich.text import Text

from agensh_core import events as ev
from agensh_core.team.state import Claim
from agensh_core.text import one_line, plural, stopwatch
from agensh_tui import ink
from agensh_tui.panes import cells
from agensh_tui.panes.feed import FeedRows
from agensh_tui.source import Lens, Source
from agensh_tui.widgets.rows import Rows, Subject

_KINDS: dict[ev.Kind, tuple[str, str]] = {
    "OBSERVED": ("SEEN", "muted"),
    "FACT": ("FACT", "info"),
    "FAIL": ("FAIL", "bad"),
    "CLAIM": ("CLAIM", "warn"),
    "PATCH_SUMMARY": ("PATCH", "good"),
}


class BoardRows(FeedRows[ev.EntryWritten]):
    title = "Board"
    empty = "No entries yet."
    hints = ("open", "write_entry", "filter", "follow", "zoom", "copy")

    def __init__(self, lens: Lens) -> None:
        super().__init__(lens, ev.EntryWritten)

    def keeps(self, event: ev.EntryWritten) -> bool:
        return self.lens.follows(event.actor)

    def words(self, item: ev.EntryWritten) -> str:
        return "\n".join(filter(None, (f"[{item.id}] {item.kind} {item.actor}: {item.text}", *item.paths, item.detail)))

    def subject(self, item: ev.EntryWritten) -> Subject:
        state = self.source.state
        return Subject(
            item.actor if item.actor in state.workers else None, claim=item.id if item.id in state.claims else None
        )

    def summary(self) -> str:
        return plural(count, "entry", "entries") if (count := self.source.state.entries) else ""

    def draw(self, item: ev.EntryWritten, width: int) -> list[Text]:
        when, name = cells.clock(self.source, item.clock), cells.name(self.source, item.actor)
        text = ink.line(one_line(item.text[:1_000]), (" ▸", "muted") if item.detail else "")
        return ink.hang(ink.line(when, " ", name, " ", ink.fit(_KINDS[item.kind], 6)), [text], width, most=2)


class ClaimRows(Rows[Claim]):
    title = "Claims"
    empty = "Nothing is claimed."
    hints = ("open", "release", "message", "filter", "sort", "follow", "zoom")
    orders = ("age", "worker", "overlaps")

    def __init__(self, lens: Lens) -> None:
        self.lens, self.source = lens, lens.source

    def items(self) -> Sequence[Claim]:
        claims = [c for c in self.source.state.claims.values() if self.lens.follows(c.worker) and self.matches(c)]
        return sorted(claims, key=lambda claim: (claim.id, int(claim.worker[1:]), -len(claim.overlaps))[self.order])

    def key(self, item: Claim) -> int:
        return item.id

    def words(self, item: Claim) -> str:
        return " ".join((f"[{item.id}] {item.worker}: {item.text}", *item.paths))

    def subject(self, item: Claim) -> Subject:
        return Subject(item.worker, claim=item.id)

    def summary(self) -> str:
        return f"{count} live" if (count := len(self.source.state.claims)) else ""

    def draw(self, item: Claim, width: int) -> list[Text]:
        source = self.source
        rivals = dict.fromkeys(source.state.claims[other].worker for other in item.overlaps)
        note = (f"▲ overlaps {', '.join(rivals)}", "warn") if rivals else (", ".join(item.paths), "muted")
        age = ink.fit((stopwatch(source.now - item.clock), "muted"), len(stopwatch(source.now)) + 1, right=True)
        right = ink.line(ink.fit(note, min(width // 3, ink.line(note).cell_len)), age)
        return [ink.spread(ink.line(cells.name(source, item.worker), " ", one_line(item.text)), right, width)]


def entry_page(source: Source, entry_id: int) -> list[Text]:
    page = []
    for entry in source.latest(ev.EntryWritten, about=entry_id):
        page += [
            *ink.lines(entry.text, "strong"),
            Text(),
            cells.field("kind", (entry.kind, _KINDS[entry.kind][1])),
            cells.field("written", "by ", ink.who(entry.actor), f" at {stopwatch(entry.clock)}"),
        ]
        claims = source.state.claims
        if entry.kind == "CLAIM":
            page.append(cells.field("claim", "live" if entry_id in claims else "ended"))
        rivals = [claims[other] for other in claims[entry_id].overlaps] if entry_id in claims else []
        page += cells.section("Paths", [ink.line(path) for path in entry.paths])
        page += cells.section("Overlaps", [ink.line(ink.who(c.worker), f" [{c.id}] {c.text}") for c in rivals])
        page += cells.section("Detail", ink.lines(entry.detail) if entry.detail else [])
    return page
