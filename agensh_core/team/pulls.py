"""The rules of pull requests: who may open, review, merge and close them."""

from collections.abc import Sequence

from agensh_core import events as ev
from agensh_core.errors import InputError
from agensh_core.team import board, limits, paths
from agensh_core.team.state import PullRequest, State
from agensh_core.text import one_line, plural


def find(state: State, number: int) -> PullRequest:
    if pr := state.prs.get(number):
        return pr
    if 0 < number <= state.last_pr:
        raise InputError(f"PR #{number} is already merged or closed.")
    raise InputError(f"There is no PR #{number}.")


def open_pr(
    state: State,
    author: str,
    *,
    branch: str,
    head: str,
    title: str,
    body: str = "",
    claims: Sequence[int] | None = None,
    replaces: int | None = None,
    size: tuple[int, int] = (0, 0),
) -> ev.PrOpened:
    if twin := next((pr for pr in state.prs.values() if pr.branch == branch), None):
        raise InputError(f"PR #{twin.number} is already open for {branch}. A push to the branch updates it.")
    if len(state.prs_of(author)) >= limits.OPEN_PRS_PER_WORKER:
        raise InputError(f"You have {limits.OPEN_PRS_PER_WORKER} open PRs. Merge or close some first.")
    own = state.claims_of(author)
    if claims is None:
        free = {claim.id for claim in own} - {claim for pr in state.prs_of(author) for claim in pr.claims}
        claims = list(free) if len(free) == 1 else []
    elif strange := set(claims) - {claim.id for claim in own}:
        raise InputError(f"[{min(strange)}] is not a live claim of yours. Yours: {board.listed(own) or 'none'}.")
    if replaces is not None and not 0 < replaces <= state.last_pr:
        raise InputError(f"There is no PR #{replaces} to replace.")
    return ev.PrOpened(
        actor=author,
        number=state.last_pr + 1,
        branch=branch,
        head=head,
        title=limits.within(one_line(title), limits.TITLE, "title"),
        body=limits.within(body, limits.DETAIL, "body", optional=True),
        claims=tuple(claims),
        replaces=replaces,
        added=size[0],
        removed=size[1],
    )


def review(
    state: State, reviewer: str, number: int, verdict: ev.Verdict, body: str = "", origin: str | None = None
) -> ev.PrReviewed:
    if find(state, number).author == reviewer and verdict != "comment":
        raise InputError("You can only comment on your own PR. Ask a peer for a verdict.")
    body = limits.within(body, limits.DETAIL, "review's body", optional=verdict == "approve")
    return ev.PrReviewed(actor=reviewer, number=number, verdict=verdict, body=body, origin=origin)


def merge(state: State, actor: str, number: int, files: Sequence[str] = ()) -> ev.PrQueued | ev.PrHeld:
    """Ask for a merge of the PR's present head, which changes `files`. The operator needs no approval."""
    pr, rules = find(state, number), state.config.merge
    if number in state.queue:
        raise InputError(f"PR #{number} is already in the merge queue. Its verdict will come as news.")
    if actor != ev.OPERATOR:
        if (missing := rules.approvals - len(pr.approvers)) > 0:
            raise InputError(f"PR #{number} needs {plural(missing, 'more approval')}. DM a peer to ask for one.")
        if protected := paths.covered(rules.protected, files):
            return ev.PrHeld(actor=actor, number=number, reason=f"it changes protected {protected[0]}")
        if rules.operator:
            return ev.PrHeld(actor=actor, number=number, reason="every merge needs the operator")
    return ev.PrQueued(actor=actor, number=number, head=pr.head)


def close(state: State, actor: str, number: int) -> ev.PrClosed:
    return ev.PrClosed(actor=actor, number=find(state, number).number)


def land(state: State, merges: Sequence[ev.PrMerged]) -> list[ev.Event]:
    """Merges, with what they end: the PRs that they replace, and the claims of all of those."""
    landed = {merge.number: state.prs[merge.number] for merge in merges}
    replaced = {pr.replaces: pr for pr in landed.values() if pr.replaces in state.prs and pr.replaces not in landed}
    closings = [ev.PrClosed(number=old, reason=f"replaced by #{new.number}") for old, new in replaced.items() if old]
    numbers = [*landed, *(closing.number for closing in closings)]
    claims = {claim for number in numbers for claim in state.prs[number].claims} & state.claims.keys()
    return [*(board.end(state.claims[claim], "merged") for claim in sorted(claims)), *merges, *closings]
