"""The open pull requests, and the page of one with its reviews and checks."""

from collections.abc import Sequence

from rich.text import Text

from agensh_core import events as ev
from agensh_core.team.state import PrStatus, PullRequest
from agensh_core.text import one_line
from agensh_tui import ink
from agensh_tui.panes import cells, services
from agensh_tui.source import Lens, Source
from agensh_tui.widgets.rows import Rows, Subject

_STATUSES: dict[PrStatus, tuple[str, str]] = {
    "conflict": ("▲ conflict", "bad"),
    "failed": ("✗ failed", "bad"),
    "checking": ("● checking", "info"),
    "queued": ("◌ queued", "info"),
    "ready": ("○ ready", "muted"),
}
_VERDICTS: dict[ev.Verdict, tuple[str, str]] = {
    "approve": ("approved", "good"),
    "request_changes": ("asked for changes", "warn"),
    "comment": ("commented", ""),
}


class PullRows(Rows[PullRequest]):
    title = "Pull requests"
    empty = "No open pull requests."
    hints = ("open", "merge", "review", "close", "filter", "sort", "follow", "zoom")
    orders = ("number", "status", "size")

    def __init__(self, lens: Lens) -> None:
        self.lens, self.source = lens, lens.source

    def items(self) -> Sequence[PullRequest]:
        prs = (pr for pr in self.source.state.prs.values() if self.lens.follows(pr.author, *pr.reviews))
        ranks = list(_STATUSES)
        return sorted(
            filter(self.matches, prs),
            key=lambda pr: (-pr.number, ranks.index(pr.status), -pr.added - pr.removed)[self.order],
        )

    def key(self, item: PullRequest) -> int:
        return item.number

    def words(self, item: PullRequest) -> str:
        return f"#{item.number} {item.author} {item.title} ({item.branch}) {item.status} {item.problem}".strip()

    def subject(self, item: PullRequest) -> Subject:
        return Subject(item.author, pr=item.number)

    def summary(self) -> str:
        state = self.source.state
        counts = f"{len(state.prs)} open · {state.merged} merged" if state.last_pr else ""
        return " · ".join(filter(None, (services.note(self.lens, "gitea"), counts)))

    def draw(self, item: PullRequest, width: int) -> list[Text]:
        number = ink.fit((f"#{item.number}", "muted"), len(f"#{self.source.state.last_pr}"))
        left = ink.line(number, " ", cells.name(self.source, item.author), " ", one_line(item.title))
        return [
            ink.spread(
                left, ink.line(ink.fit(_status(item), 11), ink.fit(_note(item), min(24, width * 3 // 11))), width
            )
        ]


def pr_page(source: Source, number: int) -> list[Text]:
    if not (pr := source.pr(number)):
        return []
    events = source.latest(ev.PrEvent, about=number)
    body = next((event.body for event in events if isinstance(event, ev.PrOpened)), "")
    story = []
    for event in events:
        deed, log = happening(event)
        story.append(ink.line(cells.clock(source, event.clock), " ", cells.name(source, event.actor), " ", deed))
        story += [ink.line(("      │ ", "faint"), text) for text in ink.lines(log.strip())] if log.strip() else []
    return [
        ink.line((pr.title, "strong")),
        Text(),
        cells.field("status", ink.join([_status(pr), (pr.problem if pr.state == "open" else "", "warn")])),
        cells.field("author", ink.who(pr.author)),
        cells.field("branch", pr.branch, (f" at {pr.head[:8]}", "muted")),
        cells.field("size", _size(pr)),
        *cells.section("Description", ink.lines(body) if body else []),
        *cells.section("Reviews and checks", story),
    ]


def happening(event: ev.PrEvent) -> tuple[ink.Part, str]:
    """What an event did to its PR, and the text that came with it."""
    match event:
        case ev.PrOpened():
            return "opened it" + (f" to replace #{event.replaces}" if event.replaces else ""), ""
        case ev.PrUpdated():
            return f"pushed {event.head[:8]}", ""
        case ev.PrReviewed():
            return _VERDICTS[event.verdict], event.body
        case ev.PrHeld():
            return (f"asked you to merge it: {event.reason}", "warn"), ""
        case ev.PrQueued():
            return "queued it", ""
        case ev.PrChecking():
            return "began the check", ""
        case ev.PrConflicted():
            return ("found a conflict with main", "bad"), "\n".join(event.files)
        case ev.PrFailed():
            return ("saw the check fail", "bad"), event.log
        case ev.PrMerged():
            return (f"merged it as {event.commit[:8]}", "good"), ""
        case ev.PrClosed():
            return "closed it", event.reason
    return event.type, ""


def _status(pr: PullRequest) -> ink.Part:
    if pr.state != "open":
        return ("✓ merged", "good") if pr.state == "merged" else ("■ closed", "muted")
    return ("◆ held", "warn") if pr.held else _STATUSES[pr.status]


def _note(pr: PullRequest) -> ink.Part:
    if pr.problem:
        return (pr.problem, "muted")
    if objectors := [ink.who(name).plain for name, verdict in pr.reviews.items() if verdict == "request_changes"]:
        return (f"changes asked by {', '.join(objectors)}", "warn")
    if pr.approvers:
        return (f"approved by {', '.join(ink.who(name).plain for name in pr.approvers)}", "good")
    return _size(pr)


def _size(pr: PullRequest) -> Text:
    return ink.line((f"+{pr.added}", "good"), " ", (f"−{pr.removed}", "bad"))
