"""The tools of pull requests."""

import asyncio
import shlex

from agensh_core import events as ev
from agensh_core.errors import GitError, InputError
from agensh_core.forge.branches import Branches
from agensh_core.forge.queue import MergeQueue
from agensh_core.forge.repository import MAIN, Repository
from agensh_core.hub.post import PostOffice
from agensh_core.hub.tools.board import Id
from agensh_core.hub.tools.server import Tool, caller
from agensh_core.journal.journal import Journal
from agensh_core.tasks import first
from agensh_core.team import news, pulls
from agensh_core.team.state import PullRequest
from agensh_core.text import one_line

VERDICT_WAIT = 5.0
LISTED = 100
LONGEST_DIFF = 20_000


def pull_tools(
    journal: Journal, post: PostOffice, repository: Repository, branches: Branches, queue: MergeQueue
) -> list[Tool]:
    state, history = journal.state, journal.history

    async def pr_open(
        branch: str, title: str, body: str | None = None, claims: list[Id] | None = None, replaces: Id | None = None
    ) -> str:
        """Open a pull request from a branch that you have pushed. Later pushes update it. `claims` are the ids
        that its merge ends, by default your only live claim. `replaces` is a peer's PR that this one repairs.
        """
        me = caller()
        branch = one_line(branch, 300).removeprefix("origin/")
        if not branch.startswith(f"{me.id}/"):
            raise InputError(f"Open a PR from a branch of your own, named {me.id}/TOPIC.")
        if not (head := await branches.head(branch)):
            raise InputError(f"{branch} is not on origin. Push it first: git push origin {shlex.quote(branch)}")
        if not await repository.commits_ahead(head):
            raise InputError(f"{branch} has no commit that main lacks. Commit your work and push again.")
        try:
            size = await repository.size(head)
        except GitError as error:
            raise InputError(f"{branch} cannot be compared with main. Start it from origin/main. {error}") from error
        opened = pulls.open_pr(
            state,
            me.id,
            branch=branch,
            head=head,
            title=title,
            body=body or "",
            claims=claims,
            replaces=replaces,
            size=size,
        )
        journal.record(opened)
        await branches.note(me.id)  # A push may have come while the PR was being measured.
        ends = ", ".join(f"[{claim}]" for claim in opened.claims)
        ending = f"Its merge ends your claim {ends}." if ends else "Its merge ends no claim."
        return f"Opened #{opened.number} (+{size[0]} -{size[1]}). {ending} Call pr_merge to land it."

    async def pr_list() -> str:
        """The open pull requests."""
        prs = list(state.prs.values())
        lines = [_line(pr) for pr in prs[:LISTED]] + [f"({len(prs) - LISTED} newer ones.)"] * (len(prs) > LISTED)
        return "\n".join(lines) or f"No PR is open. {state.merged} have been merged."

    async def pr_view(number: Id) -> str:
        """A pull request with its description, reviews and diff."""
        events = history.latest(ev.PrEvent, about=number)
        if not events:
            raise InputError(f"There is no PR #{number}.")
        (pr,) = history.prs(number)
        lines = [_line(pr), *filter(None, map(_remark, events[:1] + events[1:][-20:]))]
        base = f"{events[-1].commit}^" if isinstance(events[-1], ev.PrMerged) else MAIN
        return "\n".join([*lines, "", await repository.diff(base, pr.head, LONGEST_DIFF)]).strip()

    async def pr_review(number: Id, verdict: ev.Verdict, body: str | None = None) -> str:
        """Review a peer's pull request; its author is told. Say what you ran, and give a failing input if you
        found one. A later verdict replaces your earlier one.
        """
        journal.record(pulls.review(state, caller().id, number, verdict, body or ""))
        return f"Reviewed #{number}. {state.prs[number].author} has been told."

    async def pr_merge(number: Id) -> str:
        """Merge a pull request, yours or a peer's, as it was last pushed. If the verdict takes more than a few
        seconds it comes as news.
        """
        me, pr = caller(), pulls.find(state, number)
        head, turn = pr.head, me.turn
        files = list(await repository.changes(MAIN, head)) if state.config.merge.protected else []
        if pr.head != head:
            raise InputError(f"#{number} was pushed to just now. Call pr_merge again.")
        request = pulls.merge(state, me.id, number, files)
        journal.record(request)
        if isinstance(request, ev.PrHeld):
            return f"#{number} waits for the operator, because {request.reason}. Go on with other work."
        await first(queue.settled(number), asyncio.sleep(VERDICT_WAIT))
        if number in state.queue:
            return f"#{number} is queued. The verdict will come as news, so do not poll: go on with other work."
        (verdict,) = history.latest(ev.PrEvent, about=number, limit=1)
        text = post.hand_over(me, turn, verdict.seq) or _line(pr)
        if pr.state != "merged":
            raise InputError(text)
        return text

    async def pr_close(number: Id) -> str:
        """Close a pull request without merging it. Its branch is kept."""
        journal.record(pulls.close(state, caller().id, number))
        return f"Closed #{number}."

    return [pr_open, pr_list, pr_view, pr_review, pr_merge, pr_close]


def _line(pr: PullRequest) -> str:
    status = pr.state if pr.state != "open" else f"{pr.status}: {pr.problem}" if pr.problem else pr.status
    reviews = "".join(f"; {news.speaker(reviewer)}: {verdict}" for reviewer, verdict in pr.reviews.items())
    return f'#{pr.number} {pr.author} "{pr.title}" ({pr.branch}, +{pr.added} -{pr.removed}) {status}{reviews}'


def _remark(event: ev.PrEvent) -> str | None:
    match event:
        case ev.PrOpened() if event.body:
            return f"{event.actor}: {news.quoted(event.body)}"
        case ev.PrReviewed():
            return f"{news.speaker(event.actor)} ({event.verdict}): {news.quoted(event.body)}"
        case ev.PrFailed():
            return f"A merge failed: {news.quoted(event.log[-1000:])}"
    return None
