"""The rules of the board: what an entry may hold, and how claims overlap and end."""

from collections.abc import Sequence
from typing import Literal

from agensh_core import events as ev
from agensh_core.errors import InputError
from agensh_core.team import limits
from agensh_core.team.paths import overlap, tidy
from agensh_core.team.state import Claim, State
from agensh_core.text import one_line


def write(
    state: State, author: str, kind: ev.Kind, text: str, detail: str = "", paths: Sequence[str] = ()
) -> ev.EntryWritten:
    limit = limits.PATCH_HEADLINE if kind == "PATCH_SUMMARY" else limits.HEADLINE
    advice = "Nothing was written. Keep the point in `text` and move the rest to `detail`."
    text = limits.within(one_line(text), limit, "headline", advice=advice)
    detail = limits.within(detail, limits.DETAIL, "detail", optional=True)
    if len(paths) > limits.PATHS:
        raise InputError(f"An entry can name {limits.PATHS} paths. Use folders or globs.")
    tidied = tuple(dict.fromkeys(tidy(limits.within(one_line(path), limits.PATH, "path")) for path in paths))
    overlaps: tuple[int, ...] = ()
    if kind == "CLAIM":
        _may_claim(state, author)
        rivals = (claim for claim in state.claims.values() if claim.worker != author)
        overlaps = tuple(claim.id for claim in rivals if _overlaps(claim, text, tidied))
    return ev.EntryWritten(
        actor=author,
        id=state.entries + 1,
        kind=kind,
        text=text,
        detail=detail,
        paths=tidied,
        overlaps=overlaps,
    )


def release(state: State, actor: str, claim_id: int | None) -> ev.ClaimEnded:
    """A worker releases a claim of its own, by default its only one. The operator releases any."""
    own = list(state.claims.values()) if actor == ev.OPERATOR else state.claims_of(actor)
    chosen = [claim for claim in own if claim_id in (None, claim.id)]
    if len(chosen) == 1:
        return end(chosen[0], "released", actor)
    if actor == ev.OPERATOR:
        raise InputError(f"No live claim has the id {claim_id}.")
    if not own:
        raise InputError("You hold no live claim. A merge ends the claims of its PR.")
    raise InputError(f"Give the id of one of your live claims: {listed(own)}.")


def leave(state: State, worker: str) -> list[ev.ClaimEnded]:
    """End the claims of a worker that has stopped working, and offer what it began to the team.

    One that is merely done keeps the claims of its open PRs, which their merge will end.
    """
    owner = state.workers[worker]
    if owner.gone:
        return [end(claim, "abandoned", branches=list(owner.branches)) for claim in state.claims_of(worker)]
    in_review = {claim for pr in state.prs.values() for claim in pr.claims}
    return [end(claim, "released", worker) for claim in state.claims_of(worker) if claim.id not in in_review]


def end(
    claim: Claim,
    cause: Literal["merged", "released", "abandoned"],
    actor: str = ev.HUB,
    branches: Sequence[str] = (),
) -> ev.ClaimEnded:
    return ev.ClaimEnded(
        actor=actor, id=claim.id, worker=claim.worker, text=claim.text, cause=cause, branches=tuple(branches)
    )


def listed(claims: Sequence[Claim]) -> str:
    return "; ".join(f"[{claim.id}] {claim.text}" for claim in claims)


def _may_claim(state: State, author: str) -> None:
    if author not in state.workers:
        raise InputError("Only a worker can claim. Post a FACT, or amend the goal.")
    if len(state.claims_of(author)) >= limits.CLAIMS_PER_WORKER:
        raise InputError(f"You hold {limits.CLAIMS_PER_WORKER} claims. Finish or release some first.")


def _overlaps(claim: Claim, text: str, paths: Sequence[str]) -> bool:
    if claim.text.casefold() == text.casefold():
        return True
    return any(overlap(theirs, ours) for theirs in claim.paths for ours in paths)
