"""What the operator can ask of a live run. An empty `workers` means all of them."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from agensh_core import events as ev
from agensh_core.config.schema import MOST_WORKERS
from agensh_core.config.units import Budget, Count, Duration


class _Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Say(_Command):
    do: Literal["say"] = "say"
    text: str
    to: tuple[str, ...] = ()
    """Empty for the channel."""
    interrupt: bool = False
    origin: str | None = None


class Pause(_Command):
    do: Literal["pause"] = "pause"
    workers: tuple[str, ...] = ()


class Resume(_Command):
    do: Literal["resume"] = "resume"
    workers: tuple[str, ...] = ()


class Wake(_Command):
    """Interrupts a worker in mid-turn only if it is named or stuck."""

    do: Literal["wake"] = "wake"
    workers: tuple[str, ...] = ()


class Restart(_Command):
    do: Literal["restart"] = "restart"
    workers: tuple[str, ...] = ()
    fresh: bool = False


class Kill(_Command):
    """Ends the commands that workers are running, and lets their turns go on."""

    do: Literal["kill"] = "kill"
    workers: tuple[str, ...] = ()


class Retire(_Command):
    do: Literal["retire"] = "retire"
    workers: tuple[str, ...] = ()


class Permit(_Command):
    do: Literal["permit"] = "permit"
    workers: tuple[str, ...] = ()
    allow: bool = True


class Scale(_Command):
    do: Literal["scale"] = "scale"
    workers: int = Field(ge=1, le=MOST_WORKERS)


class SetBudget(_Command):
    """Sets the team's budget, or that of each named worker. None lifts it."""

    do: Literal["budget"] = "budget"
    dollars: Budget
    workers: tuple[str, ...] = ()


class SetTokenBudget(_Command):
    do: Literal["token_budget"] = "token_budget"
    tokens: Count


class StartWrapUp(_Command):
    do: Literal["wrap_up"] = "wrap_up"


class CancelWrapUp(_Command):
    do: Literal["cancel_wrap_up"] = "cancel_wrap_up"


class Extend(_Command):
    do: Literal["extend"] = "extend"
    by: Duration = Field(gt=0)


class AmendGoal(_Command):
    do: Literal["amend_goal"] = "amend_goal"
    text: str


class WriteEntry(_Command):
    do: Literal["write_entry"] = "write_entry"
    kind: ev.Kind = "FACT"
    text: str
    detail: str = ""


class ReleaseClaim(_Command):
    do: Literal["release_claim"] = "release_claim"
    id: int


class ReviewPr(_Command):
    do: Literal["review_pr"] = "review_pr"
    number: int
    verdict: ev.Verdict
    body: str = ""
    origin: str | None = None


class MergePr(_Command):
    do: Literal["merge_pr"] = "merge_pr"
    number: int


class ClosePr(_Command):
    do: Literal["close_pr"] = "close_pr"
    number: int


class Stop(_Command):
    do: Literal["stop"] = "stop"


WorkerCommand: TypeAlias = Pause | Resume | Wake | Restart | Kill | Retire | Permit | Scale
RunCommand: TypeAlias = SetBudget | SetTokenBudget | StartWrapUp | CancelWrapUp | Extend | Stop
TalkCommand: TypeAlias = Say | AmendGoal | WriteEntry | ReleaseClaim | ReviewPr | MergePr | ClosePr
Command: TypeAlias = Annotated[WorkerCommand | RunCommand | TalkCommand, Field(discriminator="do")]
