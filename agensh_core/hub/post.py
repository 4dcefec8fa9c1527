"""Delivers news: in a turn's prompt, on a team tool's result, or through the gateway on any tool's result."""

import hmac
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agensh_core import events as ev
from agensh_core.hub.notices import Notices
from agensh_core.hub.unread import Unread
from agensh_core.journal.journal import Journal
from agensh_core.team import news, turns
from agensh_core.team.state import Turn, Worker
from agensh_core.throttle import Bucket

MOST_LETTERS = 100
NOTES_AFTER_COMPACTION = 30
"""A fresh or compacted context has lost its old tool results, but some harnesses keep the newest."""
_OWN_TAG = "\0"
"""Stands for the marker in a stored note, since the journal holds no secrets. No worker's text can carry it."""


@dataclass
class _Box:
    """What the post office remembers of one worker, and can afford to lose."""

    allowance: Bucket
    offered: ev.NewsRead | None = None
    """What the prompt of this turn held, until the harness is known to have taken it."""
    left_out: int = 0
    passed: int = 0
    """The entries up to this id have been weighed for it. Where none was sent, that is not worth an event."""
    notes: dict[str, str] | None = None
    echo: Callable[[str], None] = field(default=lambda text: None)


class PostOffice:
    def __init__(self, journal: Journal, notices: Notices, secret: bytes) -> None:
        self._journal, self._state, self._notices, self._secret = journal, journal.state, notices, secret
        self._unread = Unread(journal)
        size = journal.state.config.news_tokens
        self._boxes = defaultdict[str, _Box](lambda: _Box(Bucket(size, size / news.REFILL)))

    def marker(self, worker: str) -> str:
        """The tag around a worker's news. Neither a file nor a peer knows it, so neither can forge news."""
        return "news-" + hmac.new(self._secret, worker.encode(), "sha256").hexdigest()[:12]

    def copy_to(self, worker: str, echo: Callable[[str], None]) -> None:
        """Have all that a worker is told in mid-turn also passed to `echo`, for its transcript."""
        self._boxes[worker].echo = echo

    def prompt(self, worker: Worker, cause: ev.TurnCause) -> str:
        """The text that starts a turn. Its news stays unread until `confirm`."""
        text, receipt = self._collect(worker, "turn")
        self._boxes[worker.id].offered = receipt
        briefing = "" if worker.briefed else self._notices.briefing(worker, self.marker(worker.id))
        return "\n\n".join(filter(None, (briefing, self._wrap(worker.id, text), self._notices.turn(worker, cause))))

    def confirm(self, worker: str) -> None:
        """The harness has shown that it took this turn's prompt."""
        box = self._boxes[worker]
        if (receipt := box.offered) and self._state.workers[worker].turn:
            box.offered = None
            self._file(receipt)

    def for_tool(self, worker: Worker, turn: Turn | None) -> str:
        """The news to add to the result of a team tool that was called in this turn."""
        return self._wrap(worker.id, self._deliver(worker, "tool")) if self._listens(worker, turn) else ""

    def for_gateway(self, worker: Worker, fresh_call: str | None) -> Mapping[str, str]:
        """All notes on a worker's tool results by call id, with a new one on `fresh_call` if there is news."""
        box = self._boxes[worker.id]
        if box.notes is None:
            stored = self._journal.history.latest(ev.NoteAttached, about=worker.id)
            box.notes = {note.call: self._wrap(worker.id, note.text) for note in stored}
        may_note = fresh_call not in box.notes and self._listens(worker, worker.turn)
        if fresh_call and may_note and (text := self._deliver(worker, "gateway", fresh_call)):
            box.notes[fresh_call] = self._wrap(worker.id, text)
        return box.notes

    def hand_over(self, worker: Worker, turn: Turn | None, seq: int) -> str | None:
        """One letter by itself, for the tool whose answer it is. None when it is not in the inbox, or must stay."""
        letters = [letter for letter in worker.inbox if letter.seq == seq]
        if not (letters and self._listens(worker, turn)):
            return None
        text = self._notices.letters(worker, letters)[0]
        self.shown(worker, letters=[seq])
        return text

    def shown(self, worker: Worker, *, letters: Sequence[int] = (), board: int = 0, channel: int = 0) -> None:
        """A tool has shown the worker these, so they are no longer news."""
        if self._listens(worker, worker.turn):
            unread = tuple(letter.seq for letter in worker.inbox if letter.seq in letters)
            self._file(ev.NewsRead(worker=worker.id, via="tool", letters=unread, board=board, channel=channel))

    def _listens(self, worker: Worker, turn: Turn | None) -> bool:
        """Whether news can go into this turn. Were it over or about to be cut, the news would go with it."""
        if turn is None or turn is not worker.turn or turn.interrupted or worker.restarting:
            return False
        return not (self._boxes[worker.id].offered or turns.held(self._state, worker))

    def _deliver(self, worker: Worker, via: Literal["tool", "gateway"], call: str | None = None) -> str:
        box = self._boxes[worker.id]
        text, receipt = self._collect(worker, via)
        if receipt.briefing:
            text = f"{self._notices.briefing(worker, _OWN_TAG)}\n\n{text}".strip()
        note = [ev.NoteAttached(worker=worker.id, call=call, text=text)] if call and text else []
        box.passed = max(box.passed, receipt.board)
        if text:
            self._file(receipt, *note)
            box.echo(text)
        return text

    def _collect(self, worker: Worker, via: Literal["turn", "tool", "gateway"]) -> tuple[str, ev.NewsRead]:
        state, box, fresh = self._state, self._boxes[worker.id], not worker.briefed
        letters = worker.inbox[:MOST_LETTERS]
        entries = self._unread.entries(0 if fresh else max(worker.board_read, box.passed))
        # Posts wait for the next turn. Those that cannot wait are letters.
        posts = self._unread.posts(0 if fresh else worker.channel_read) if via == "turn" else []
        waiting = {letter.seq for letter in worker.inbox}
        items = [
            item
            for item in sorted((*entries, *posts), key=lambda item: item.seq)
            if item.seq not in waiting and (fresh or not item.known_to(worker))
        ]
        chosen = self._choose(worker, box, items, via)
        box.left_out += len(items) - len(chosen)
        text = ""
        if chosen or letters or (box.left_out and via == "turn"):
            text = self._notices.news(worker, chosen, letters, box.left_out)
            box.left_out = 0
        receipt = ev.NewsRead(
            worker=worker.id,
            via=via,
            letters=tuple(letter.seq for letter in letters),
            board=state.entries if items or letters else 0,
            channel=posts[-1].position if posts else 0,
            briefing=fresh,
        )
        return text, receipt

    def _choose(self, worker: Worker, box: _Box, items: list[news.Item], via: str) -> list[news.Item]:
        if self._state.config.delivery == "all":
            return items[-news.MOST_UNREAD :]
        now = self._journal.now
        allowance = box.allowance.size if not worker.briefed else box.allowance.level(now)
        if via != "turn" and allowance < box.allowance.size / 4 and sum(item.tokens for item in items) > allowance:
            allowance = 0  # A trickle on every tool result would cost more in framing than it tells.
        chosen = news.choose(items, worker.id, self._state.claims_of(worker.id), allowance)
        box.allowance.take(min(sum(item.tokens for item in chosen), max(0, box.allowance.level(now))), now)
        return chosen

    def _file(self, receipt: ev.NewsRead, *more: ev.Event) -> None:
        worker = self._state.workers[receipt.worker]
        moved = receipt.board > worker.board_read or receipt.channel > worker.channel_read
        if moved or receipt.letters or receipt.briefing or more:
            self._journal.record(*more, receipt)
        if receipt.briefing and (notes := self._boxes[worker.id].notes):
            for call in list(notes)[:-NOTES_AFTER_COMPACTION]:
                del notes[call]

    def _wrap(self, worker: str, text: str) -> str:
        if not text:
            return ""
        marker = self.marker(worker)
        return f"<{marker}>\n{text.replace(_OWN_TAG, marker)}\n</{marker}>"
