"""The smaller screens: one for each kind of row that opens, and those for money, the run and the keys."""

from functools import partial
from itertools import groupby, zip_longest

from rich.text import Text
from textual.app import ComposeResult

from agensh_core import events as ev
from agensh_core.team.state import Claim, PullRequest, Worker
from agensh_tui import ink
from agensh_tui.background import Probe
from agensh_tui.controls import Controls
from agensh_tui.inspector.inbox import Mail
from agensh_tui.keys import STEERING
from agensh_tui.panes import money, services
from agensh_tui.panes.about import about_page
from agensh_tui.panes.board import entry_page
from agensh_tui.panes.channel import ThreadRows
from agensh_tui.panes.probed import Probed, diff_lines
from agensh_tui.panes.pulls import pr_page
from agensh_tui.screens.deck import Deck
from agensh_tui.screens.inspector import Inspector
from agensh_tui.source import Lens
from agensh_tui.widgets.canvas import Banner
from agensh_tui.widgets.pane import Pane
from agensh_tui.widgets.rows import Document, Subject

_HELP_COLUMN = 72
_GROUP_NOTES = {"Workers": "  the marked ones, or else the one under the cursor", "Replay": "  in agensh replay"}


def screen_of(item: object, lens: Lens, controls: Controls) -> Deck | None:
    match item:
        case Worker():
            return Inspector(lens, controls, item.id)
        case Mail():
            return screen_of(item.event, lens, controls)
        case ev.MessageSent():
            return ThreadScreen(lens, controls, item)
        case ev.EntryWritten() | Claim():
            author = item.worker if isinstance(item, Claim) else item.actor
            page = Document(f"Entry {item.id}", partial(entry_page, lens.source, item.id))
            about = Subject(
                author if author in lens.source.state.workers else None,
                claim=item.id if item.id in lens.source.state.claims else None,
            )
            return Deck(lens, controls, [Pane(page)], about)
        case PullRequest() | ev.PrEvent() if pr := lens.source.pr(item.number):
            page = Document(f"PR #{pr.number}", partial(pr_page, lens.source, pr.number))
            diff = Probed("Diff", Probe(partial(lens.source.run.pr_diff, pr.number), 5), diff_lines, "No changes.")
            page.hints = diff.hints = ("next_pane", "merge", "review", "close", "message", "filter", "copy")
            return Deck(lens, controls, [Pane(page), Pane(diff)], Subject(pr.author, pr=pr.number))
    return None


class ThreadScreen(Deck):
    def __init__(self, lens: Lens, controls: Controls, message: ev.MessageSent) -> None:
        super().__init__(lens, controls, [Pane(ThreadRows(lens, message))])
        self._seq = message.seq

    def on_mount(self) -> None:
        self.call_after_refresh(self.pane.list.seek, self._seq)

    def action_open(self) -> None:
        """Every word is already shown."""


class MoneyScreen(Deck):
    def __init__(self, lens: Lens, controls: Controls) -> None:
        super().__init__(lens, controls, [Pane(money.SpendRows(lens))])

    def body(self) -> ComposeResult:
        yield Banner(
            lambda width: money.overview(self.lens.source, width, max(2, self.app.size.height // 3 - 5)),
            classes="summary",
        )
        yield from super().body()


class AboutScreen(Deck):
    def __init__(self, lens: Lens, controls: Controls) -> None:
        page = Document("Run", partial(about_page, lens.source))
        page.hints = ("amend_goal", "team", "money", "copy", "leave")
        panes = [Pane(page)]
        if lens.source.state.config.runtime == "compose" and lens.source.alive and not lens.replaying:
            gauges = Probed("Containers", Probe(lens.source.run.gauges, 2), services.table, "None has started yet.")
            page.hints, gauges.hints = ("next_pane", *page.hints), ("next_pane", "filter", "copy")
            panes.append(Pane(gauges))
        super().__init__(lens, controls, panes)


class HelpScreen(Deck):
    def __init__(self, lens: Lens, controls: Controls) -> None:
        super().__init__(lens, controls, [Pane(Document("Keys", self._sheet))])

    def _sheet(self) -> list[Text]:
        looking: list[Text] = []
        steering: list[Text] = []
        for group, rows in groupby(self.lens.keys.sheet(), lambda row: row[0]):
            note = _GROUP_NOTES.get(group, "")
            column = steering if group in STEERING else looking
            column.append(ink.line((group, "heading"), (note, "muted")))
            column += [ink.line("  ", ink.fit((" ".join(names), "key"), 14), purpose) for *_, names, purpose in rows]
            column.append(Text())
        if self.lens.source.readonly:
            return looking
        if self.app.size.width < 2 * _HELP_COLUMN or self.pane.rows.needle:
            return [*steering, *looking]
        return [ink.line(ink.fit(a, _HELP_COLUMN), b) for a, b in zip_longest(looking, steering, fillvalue=Text())]
