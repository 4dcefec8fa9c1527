"""Brings Gitea up to a point in the journal: first the PRs, and then every branch."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from agensh_core import events as ev
from agensh_core.bridges.gitea.attempts import Attempts
from agensh_core.bridges.gitea.ledger import Ledger
from agensh_core.bridges.gitea.pulls import Pulls
from agensh_core.bridges.gitea.refs import Refs, clash
from agensh_core.bridges.gitea.stretch import Stretch
from agensh_core.journal.journal import Journal

MAIN_PACE = 2.0
"""Each push of main costs Gitea work for every open PR, so merges get this long to gather."""
_UNSHOWN = (ev.PrQueued, ev.PrChecking)


@dataclass
class Mirror:
    journal: Journal
    ledger: Ledger
    refs: Refs
    pulls: Pulls
    attempts: Attempts
    _next_landing: float = 0.0

    async def advance(self, until: int) -> None:
        progress = self.ledger.progress
        unseen = list(self.journal.history.events(after=progress.shown, until=until))
        events = [event for event in unseen if isinstance(event, ev.PrEvent) and not isinstance(event, _UNSHOWN)]
        if not events and not any(isinstance(event, ev.BranchPushed | ev.RunEnding) for event in unseen):
            progress.shown = max(progress.shown, until)
            return
        if any(isinstance(event, ev.PrMerged) for event in events):
            await asyncio.sleep(self._next_landing - time.monotonic())
            self._next_landing = time.monotonic() + MAIN_PACE
        await self.journal.sync()
        await self.attempts.insist(self.refs.survey)
        await self._push_new_branches()
        stretch = Stretch(self.journal.history, progress.pinned, self.refs, self.pulls, self.attempts, events)
        await stretch.show()
        await self._match_branches(until)
        progress.shown = until
        self.ledger.save()

    async def _push_new_branches(self) -> None:
        """They move no PR, so they can go ahead of the PRs and side by side, which shortens a catch-up."""
        here, there = await self.refs.here(), self.refs.there
        new = (branch for branch in here if branch not in there and not any(clash(branch, old) for old in there))
        await self._push({branch: here[branch] for branch in new})

    async def _match_branches(self, until: int) -> None:
        """Also undoes whatever was pushed in Gitea. The branch of an open PR stays, or Gitea would close the PR."""
        pinned = self.ledger.progress.pinned
        merges = self.journal.history.latest(ev.PrMerged, before=until + 1, limit=1)
        main = merges[-1].commit if merges else self.journal.state.base
        wanted = await self.refs.here() | pinned | {"main": main}
        for branch in sorted(self.refs.there.keys() - wanted.keys()):
            await self.attempts.at(f"delete {branch}", partial(self.refs.delete, branch))
        missing = wanted.keys() - self.refs.there.keys() - pinned.keys()
        blocked = {branch for branch in missing if any(clash(branch, held) for held in pinned)}
        await self._push({branch: commit for branch, commit in wanted.items() if branch not in blocked})

    async def _push(self, branches: Mapping[str, str]) -> None:
        moved = ((branch, commit) for branch, commit in branches.items() if self.refs.there.get(branch) != commit)
        await self.attempts.at_each({f"push {b} at {c:.7}": partial(self.refs.push, b, c) for b, c in moved})
