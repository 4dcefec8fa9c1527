"""Gives each prompt template the values that it may use."""

from collections.abc import Sequence

from agensh_core import events as ev
from agensh_core.journal.journal import Journal
from agensh_core.prompts import Prompts
from agensh_core.team import news, paths
from agensh_core.team.state import Letter, Worker

_BASELINE = {"briefing": "baseline", "turn": "baseline-turn", "notice": "baseline-notice"}


class Notices:
    def __init__(self, journal: Journal, prompts: Prompts) -> None:
        self._journal, self._state, self._prompts = journal, journal.state, prompts

    def briefing(self, worker: Worker, marker: str) -> str:
        state = self._state
        prs = state.prs_of(worker.id)
        return self._render(
            "briefing",
            worker,
            marker=marker,
            goal=state.config.goal.strip(),
            amendments=state.amendments,
            team_size=sum(not peer.retired for peer in state.workers.values()),
            check=state.config.check,
            approvals=state.config.merge.approvals,
            claims=state.claims_of(worker.id),
            prs=prs,
            branches=[branch for branch in worker.branches if all(pr.branch != branch for pr in prs)],
        )

    def turn(self, worker: Worker, cause: ev.TurnCause) -> str:
        return self._render(
            "turn", worker, cause=cause, claims=self._state.claims_of(worker.id), prs=self._state.prs_of(worker.id)
        )

    def news(self, worker: Worker, items: Sequence[news.Item], letters: Sequence[Letter], left_out: int) -> str:
        return self._render(
            "news",
            worker,
            entries=[item.line for item in items if item.kind],
            posts=[item.line for item in items if not item.kind],
            notices=self.letters(worker, letters),
            left_out=left_out,
        )

    def letters(self, worker: Worker, letters: Sequence[Letter]) -> list[str]:
        events = self._journal.history.at(letter.seq for letter in letters) if letters else []
        return [self._letter(worker, event, letter) for event, letter in zip(events, letters, strict=True)]

    def _letter(self, worker: Worker, event: ev.Event, letter: Letter) -> str:
        history = self._journal.history
        values: dict[str, object] = {"event": event, "who": news.speaker(event.actor), "repeat": letter.offered}
        if isinstance(event, ev.PrEvent):
            values["pr"] = self._state.prs.get(event.number) or history.prs(event.number)[0]
        if isinstance(event, ev.PrMerged):
            claimed = (pattern for claim in self._state.claims_of(worker.id) for pattern in claim.paths)
            values["touched"] = paths.covered(claimed, event.files)
        if isinstance(event, ev.EntryWritten) and event.overlaps:
            (first,) = history.latest(ev.EntryWritten, about=event.overlaps[0])
            values["first"] = f"Yours, [{first.id}]," if first.actor == worker.id else f"[{first.id}] of {first.actor}"
        return self._render("notice", worker, **values)

    def _render(self, template: str, worker: Worker, **values: object) -> str:
        if self._state.config.baseline:
            template = _BASELINE.get(template, template)
        time_left = self._state.deadline - self._journal.now
        wrapping_up = self._state.wrap_up.cause is not None
        return self._prompts.render(template, me=worker, time_left=time_left, wrapping_up=wrapping_up, **values)
