"""Keeps the journal in step with workers' branches, and turns their checkpoints into branches."""

import asyncio
from collections import defaultdict

from agensh_core import events as ev
from agensh_core.errors import GitError
from agensh_core.forge.repository import Repository
from agensh_core.journal.journal import Journal

SAVED = "refs/saved"
"""Under it, `wN/worktree` is a worker's files as they were, and `wN/heads/*` and `wN/stash-*` its local refs.
`wN/contents` is a blob that `clone.sh` reads to restore them."""
HEADS = "refs/heads/"


class Branches:
    def __init__(self, journal: Journal, repository: Repository) -> None:
        self._journal = journal
        self._repository = repository
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def may_push(self, caller: str) -> bool:
        return caller in self._journal.state.workers

    async def head(self, branch: str) -> str | None:
        return (await self._repository.refs(HEADS + branch)).get(HEADS + branch)

    async def note(self, worker: str, actor: str | None = None) -> None:
        """Journal what has changed among a worker's branches, and in the PRs that are open for them."""
        state, actor = self._journal.state, actor or worker
        async with self._locks[worker]:
            refs = await self._repository.refs(f"{HEADS}{worker}/", unmerged=True)
            now = {ref.removeprefix(HEADS): commit for ref, commit in refs.items()}
            before = state.workers[worker].branches
            changed = [branch for branch in before | now if before.get(branch) != now.get(branch)]
            self._journal.record(*(ev.BranchPushed(actor=actor, branch=b, commit=now.get(b)) for b in changed))
            for pr in [pr for pr in state.prs.values() if now.get(pr.branch, pr.head) != pr.head]:
                try:
                    added, removed = await self._repository.size(now[pr.branch])
                except GitError:  # It shares no history with main, which the merge will tell its author.
                    added = removed = 0
                if pr.state == "open":
                    head = now[pr.branch]
                    self._journal.record(
                        ev.PrUpdated(actor=actor, number=pr.number, head=head, added=added, removed=removed)
                    )
        await self._journal.sync()

    async def publish(self, worker: str) -> None:
        """Give a branch to each checkpoint of a worker that holds something which no branch does."""
        saved = await self._repository.refs(f"{SAVED}/{worker}/", unmerged=True)
        # The worktree sorts last and usually contains the rest, so it goes first.
        for ref, commit in sorted(saved.items(), reverse=True):
            if await self._repository.git("for-each-ref", "--count=1", f"--contains={commit}", HEADS):
                continue
            part = ref.removeprefix(f"{SAVED}/{worker}/").removeprefix("heads/").removeprefix(f"{worker}/")
            name = "unfinished" if part == "worktree" else f"unfinished-{part.replace('/', '-')[:50].replace('.', '-')}"
            if await self._repository.refs(f"{HEADS}{worker}/{name}"):
                name += f"-{commit:.7}"
            await self._repository.set_ref(f"{HEADS}{worker}/{name}", commit)
        await self.note(worker, ev.HUB)

    async def unfinished(self) -> tuple[ev.Unfinished, ...]:
        refs = await self._repository.refs(HEADS, unmerged=True)
        return tuple(
            [
                ev.Unfinished(
                    branch=ref.removeprefix(HEADS), commit=commit, commits=await self._repository.commits_ahead(commit)
                )
                for ref, commit in refs.items()
            ]
        )
