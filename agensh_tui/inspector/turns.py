"""The tokens and the cost of each of a worker's turns."""

from rich.text import Text

from agensh_core import events as ev
from agensh_core.journal.history import END
from agensh_core.team.spend import Spend
from agensh_core.text import compact, dollars, stopwatch
from agensh_tui import ink
from agensh_tui.panes.feed import FeedRows
from agensh_tui.source import Lens

_TITLES = ("began", "cause", "requests", "input", "cached", "output", "cost")


class TurnRows(FeedRows[ev.TurnStarted]):
    title = "Tokens"
    empty = "This worker has had no turn."
    hints = ("worker_budget", "reset", "filter", "copy")

    def __init__(self, lens: Lens, worker: str) -> None:
        self._worker = worker
        self._past: dict[int, Spend] = {}
        super().__init__(lens, ev.TurnStarted, worker)

    def keeps(self, event: ev.TurnStarted) -> bool:
        return True

    def words(self, item: ev.TurnStarted) -> str:
        return " ".join(self._figures(item))

    def heading(self, width: int) -> list[Text]:
        return [ink.line(*(ink.fit((title, "muted"), 9, right=True) for title in _TITLES))]

    def draw(self, item: ev.TurnStarted, width: int) -> list[Text]:
        row = ink.line(*(ink.fit(figure, 9, right=True) for figure in self._figures(item)))
        share = self._spend(item).tokens.total / max(1, self.source.state.workers[self._worker].spend.tokens.total)
        return [ink.line(row, "  ", ink.gauge(share, max(0, min(40, width - row.cell_len - 2))))]

    def _figures(self, turn: ev.TurnStarted) -> list[str]:
        spend, login = self._spend(turn), self.source.state.config.auth == "login"
        counts = (spend.requests, spend.tokens.input, spend.tokens.cached, spend.tokens.output)
        return [
            stopwatch(turn.clock),
            turn.cause,
            *(compact(None if login and not spend.requests else count) for count in counts),
            dollars(None if login or spend.unpriced else spend.dollars),
        ]

    def _spend(self, turn: ev.TurnStarted) -> Spend:
        if turn.seq in self._past:
            return self._past[turn.seq]
        following = next(self.source.forward(ev.TurnStarted, about=self._worker, after=turn.seq), None)
        spend, end = Spend(), following.seq if following else END
        for call in self.source.latest(ev.ModelCalled, about=self._worker, after=turn.seq, before=end):
            spend.add(call, keep=1)
        if following:
            self._past[turn.seq] = spend
        return spend
