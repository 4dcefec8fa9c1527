"""Folds branches and pull requests, and tells the people involved."""

from agensh_core import events as ev
from agensh_core.team import chat, paths
from agensh_core.team.fold.effects import credit, post
from agensh_core.team.state import PullRequest, State
from agensh_core.text import one_line


def apply(state: State, event: ev.Event) -> None:
    match event:
        case ev.BranchPushed():
            branches = state.workers[event.branch.split("/")[0]].branches
            branches.pop(event.branch, None)
            if event.commit:
                branches[event.branch] = event.commit
        case ev.MainChecked():
            state.green, state.checked = event.passed, True
        case ev.SnapshotTaken():
            state.main = event.commit
            credit(state, event.actor)
        case ev.PrOpened():
            state.prs[event.number], state.last_pr = opened(event), event.number
            credit(state, event.actor)
            if replaced := state.prs.get(event.replaces or 0):
                post(state, event, {replaced.author} - {event.actor}, "done")
            post(state, event, chat.mentions(event.body) - {event.actor}, "idle")
        case ev.PrEvent():
            pr = state.prs[event.number]
            advance(pr, event)
            _tell(state, pr, event)
            _file(state, pr, event)


def opened(event: ev.PrOpened) -> PullRequest:
    return PullRequest(
        number=event.number,
        author=event.actor,
        branch=event.branch,
        head=event.head,
        title=event.title,
        clock=event.clock,
        claims=event.claims,
        replaces=event.replaces,
        added=event.added,
        removed=event.removed,
    )


def advance(pr: PullRequest, event: ev.PrEvent) -> None:
    """One PR's own fold, which also rebuilds closed PRs from history."""
    match event:
        case ev.PrUpdated():
            pr.head, pr.added, pr.removed = event.head, event.added, event.removed
            if pr.status in ("conflict", "failed"):
                pr.status, pr.problem = "ready", ""
        case ev.PrReviewed():
            if event.verdict != "comment" or event.actor not in pr.reviews:
                pr.reviews[event.actor] = event.verdict
        case ev.PrHeld():
            pr.held, pr.problem = True, event.reason
        case ev.PrQueued():
            pr.status, pr.problem, pr.held, pr.merger = "queued", "", False, event.actor
        case ev.PrChecking():
            pr.status = "checking"
        case ev.PrConflicted():
            pr.status, pr.problem = "conflict", one_line(", ".join(event.files), 200)
            pr.failures += 1
        case ev.PrFailed():
            pr.status, pr.problem = "failed", one_line(event.log.strip().rpartition("\n")[2], 200)
            pr.failures += 1
        case ev.PrMerged():
            pr.state = "merged"
        case ev.PrClosed():
            pr.state = "closed"


def _tell(state: State, pr: PullRequest, event: ev.PrEvent) -> None:
    author, reviewers = {pr.author} - {event.actor}, set(pr.reviews) - {event.actor}
    match event:
        case ev.PrUpdated():
            post(state, event, (name for name in reviewers if pr.reviews[name] == "request_changes"), "idle")
        case ev.PrReviewed() | ev.PrClosed():
            post(state, event, author, "done")
            post(state, event, reviewers, "nobody")
        case ev.PrConflicted() | ev.PrFailed():
            post(state, event, author, "done")
            post(state, event, [pr.merger or pr.author], "idle")
        case ev.PrMerged():
            post(state, event, [pr.author], "done")
            post(state, event, {event.actor, *reviewers}, "nobody")
            touched = (claim for claim in state.claims.values() if paths.covered(claim.paths, event.files))
            post(state, event, (claim.worker for claim in touched), "nobody")


def _file(state: State, pr: PullRequest, event: ev.PrEvent) -> None:
    match event:
        case ev.PrReviewed():
            credit(state, event.actor)
        case ev.PrQueued():
            state.queue[pr.number] = event.head
        case ev.PrConflicted() | ev.PrFailed():
            del state.queue[pr.number]
            state.workers[pr.author].streaks.rejections += 1
        case ev.PrMerged():
            state.main, state.merged = event.commit, state.merged + 1
            state.green |= bool(event.passed)
            state.workers[pr.author].streaks.rejections = 0
            credit(state, event.actor)
            branches = state.workers[pr.author].branches
            if branches.get(pr.branch) == event.head:
                del branches[pr.branch]
    if pr.state != "open":
        del state.prs[pr.number]
        state.queue.pop(pr.number, None)
