"""Shows one stretch of the journal's PR events in Gitea, in their order.

Each PR is shown with the head that it has at the end of the stretch. So a second try moves no branch back, and a
PR can be opened when its branch is long gone from the hub. Merges wait for one push of main at the end, or for a
PR that needs them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from agensh_core import events as ev
from agensh_core.bridges.gitea import words
from agensh_core.bridges.gitea.attempts import Attempts
from agensh_core.bridges.gitea.pulls import Pulls
from agensh_core.bridges.gitea.refs import Refs, clash
from agensh_core.journal.history import History

MERGES_PER_PUSH = 8
"""Soon after a push of main Gitea compares the open PRs with it, and one not yet marked as merged loses its diff."""


@dataclass
class Story:
    """One PR, as of the end of the stretch."""

    opened: ev.PrOpened
    head: str
    closed: bool
    index: int | None = None
    """Its number in Gitea. None if it has already ended there, or Gitea refused it."""


@dataclass
class Stretch:
    history: History
    pinned: dict[str, str]
    refs: Refs
    pulls: Pulls
    attempts: Attempts
    events: Sequence[ev.PrEvent]
    _stories: dict[int, Story] = field(default_factory=dict)
    _merges: list[ev.PrMerged] = field(default_factory=list)

    async def show(self) -> None:
        for event in self.events:
            story = self._stories.get(event.number) or await self._take_up(event.number)
            if story.index:
                await self._tell(story, story.index, event)
            if isinstance(event, ev.PrMerged | ev.PrClosed):
                self.pinned.pop(story.opened.branch, None)
            if isinstance(event, ev.PrMerged):
                self._merges.append(event)
            if len(self._merges) == MERGES_PER_PUSH:
                await self._land()
        await self._land()

    async def _take_up(self, number: int) -> Story:
        opened, *rest = self.history.latest(ev.PrEvent, about=number, before=self.events[-1].seq + 1)
        assert isinstance(opened, ev.PrOpened)
        heads = [event.head for event in (opened, *rest) if isinstance(event, ev.PrOpened | ev.PrUpdated | ev.PrMerged)]
        story = self._stories[number] = Story(opened, heads[-1], any(isinstance(e, ev.PrClosed) for e in rest))
        if await self._needs_merges(story):
            await self._land()
        story.index = await self.attempts.at(f"show PR #{number} at {story.head:.7}", partial(self._open, story))
        self.pinned[opened.branch] = story.head
        return story

    async def _needs_merges(self, story: Story) -> bool:
        """Whether a PR takes the branch of a waiting merge, or builds on one and would show its work as its own."""
        if any(clash(story.opened.branch, self._stories[merge.number].opened.branch) for merge in self._merges):
            return True
        return bool(self._merges) and await self.refs.contains(story.head, self._merges[0].commit)

    async def _open(self, story: Story) -> int | None:
        pull, branch = await self.pulls.find(story.opened), story.opened.branch
        if pull and (pull.pull_request.merged or (story.closed and pull.state == "closed")):
            return None
        for stale in [other for other in self.refs.there if other != branch and clash(other, branch)]:
            if stale not in self.pinned:
                await self.refs.delete(stale)
        await self.refs.push(branch, story.head)
        if pull and pull.state == "closed":
            await self.pulls.reopen(pull.number)
        return (pull or await self.pulls.open(story.opened)).number

    async def _tell(self, story: Story, index: int, event: ev.PrEvent) -> None:
        key, on = f"event:{event.seq}", f"PR #{event.number}"
        if text := words.remark(event):
            if isinstance(event, ev.PrReviewed):
                post = partial(self.pulls.review, index, key, event, text)
            else:
                post = partial(self.pulls.comment, index, key, ev.HUB, text)
            await self.attempts.at(f"show event {event.seq} on {on}", post)
        if isinstance(event, ev.PrMerged | ev.PrClosed):
            await self.attempts.at(f"read the head of {on}", partial(self.pulls.wait_for_head, index, story.head))
        if isinstance(event, ev.PrClosed):
            await self.attempts.at(f"close {on}", partial(self.pulls.close, index, event.actor))

    async def _land(self) -> None:
        merges, self._merges = self._merges, []
        waiting = [(index, merge) for merge in merges if (index := self._stories[merge.number].index)]
        if not waiting:
            return
        main = merges[-1].commit
        await self.attempts.at(f"push main at {main:.7}", partial(self.refs.push, "main", main))
        if self.refs.there.get("main") != main:
            return
        mark = self.pulls.mark_merged
        await self.attempts.at_each({f"mark PR #{m.number} as merged": partial(mark, i, m) for i, m in waiting})
