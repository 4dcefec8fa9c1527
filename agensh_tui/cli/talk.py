"""The commands with which the operator takes part in the work: the chat, the goal, the board and PRs."""

from collections.abc import Sequence
from typing import Annotated, Literal

from cyclopts import App, Parameter, Token

from agensh_core import events as ev
from agensh_core.client import Run, View
from agensh_core.errors import InputError
from agensh_core.team import commands as do
from agensh_tui.cli.options import RunName, Text, send
from agensh_tui.cli.terminal import show


def _number(_: type, tokens: Sequence[Token]) -> int:
    if not (digits := tokens[0].value.removeprefix("#")).isdecimal():
        raise ValueError("Give a number, as in 17.")
    return int(digits)


Number = Annotated[int, Parameter(converter=_number, help="Its number, as `agensh status` shows it.")]
board = App(name="board", help="Write to the board.")
claim = App(name="claim", help="Release a claim.")
pr = App(name="pr", help="Merge, close or review a pull request.")


def say(
    text: Text,
    /,
    *,
    to: Annotated[list[str] | None, Parameter(metavar="WORKER")] = None,
    interrupt: bool = False,
    run: RunName = None,
) -> None:
    """Speak to the team in the channel, or to a worker by DM.

    Args:
        text: The message.
        to: Send it to this worker. Repeat it for more.
        interrupt: Cut the readers' turns short, so that they read it at once.
    """
    send(run, do.Say(text=text, to=tuple(to or ()), interrupt=interrupt))


def goal(*, add: Text | None = None, run: RunName = None) -> None:
    """Show the goal, or amend it.

    Args:
        add: Amend the goal with this, for every present and future context.
    """
    if add is not None:
        send(run, do.AmendGoal(text=add))
        return
    with Run.find(run) as found:
        state = View(found).state
    show(state.config.goal, *(f"\nAmended: {amendment}" for amendment in state.amendments))


@board.command
def post(
    text: Text, /, *, kind: Literal["OBSERVED", "FACT", "FAIL"] = "FACT", detail: Text = "", run: RunName = None
) -> None:
    """Write an entry that every worker reads.

    Args:
        text: The entry, in one short line.
        kind: What sort of entry it is. Default: `FACT`.
        detail: More, for those who unfold the entry.
    """
    send(run, do.WriteEntry(kind=kind, text=text, detail=detail))


@claim.command
def release(claim: Number, /, *, run: RunName = None) -> None:
    """End a worker's claim, so that another can take up the work."""
    send(run, do.ReleaseClaim(id=claim))


@pr.command
def merge(pr: Number, /, *, run: RunName = None) -> None:
    """Put a pull request in the merge queue."""
    send(run, do.MergePr(number=pr))


@pr.command
def close(pr: Number, /, *, run: RunName = None) -> None:
    """Close a pull request without merging it."""
    send(run, do.ClosePr(number=pr))


@pr.command
def review(
    pr: Number,
    text: Text = "",
    /,
    *,
    approve: bool = False,
    request_changes: bool = False,
    run: RunName = None,
) -> None:
    """Review a pull request. With neither flag the review is a comment.

    Args:
        text: What you have to say.
        approve: Approve it.
        request_changes: Ask its author for changes.
    """
    if approve and request_changes:
        raise InputError("Give --approve or --request-changes, not both.")
    verdict: ev.Verdict = "approve" if approve else "request_changes" if request_changes else "comment"
    send(run, do.ReviewPr(number=pr, verdict=verdict, body=text))
