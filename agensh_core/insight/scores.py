"""Places each score at the time and the cost at which main became its commit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from agensh_core import events as ev
from agensh_core.team import status
from agensh_core.team.state import State


@dataclass(frozen=True, slots=True)
class Mark:
    clock: float
    cost_usd: float | None
    commit: str
    value: float | None
    """None for a gap."""
    note: str


@dataclass(frozen=True)
class Scale:
    """Scores that all lie between 0 and 1 are shares: they are written in per cent, and a point is one of those."""

    shares: bool

    @classmethod
    def of(cls, values: Iterable[float | None]) -> Self:
        return cls(all(0 <= value <= 1 for value in values if value is not None))

    def points(self, value: float) -> float:
        return 100 * value if self.shares else value

    def label(self, value: float | None) -> str:
        if value is None:
            return "none"
        return f"{round(100 * value, 2):g}%" if self.shares else f"{value:,.4f}".rstrip("0").rstrip(".")


class Scores:
    def __init__(self, state: State) -> None:
        self._landed = {state.main: (0.0, status.cost_of(state))}
        self._marks: dict[str, Mark] = {}
        self._command = ""

    def apply(self, state: State, event: ev.Event) -> None:
        if state.main not in self._landed:
            self._landed[state.main] = state.clock, status.cost_of(state)
        if isinstance(event, ev.Scored) and event.commit in self._landed:
            if event.command != self._command:  # Two measures do not belong on one chart.
                self._marks, self._command = {}, event.command
            self._marks[event.commit] = Mark(*self._landed[event.commit], event.commit, event.value, event.note)

    @property
    def marks(self) -> tuple[Mark, ...]:
        return tuple(self._marks[commit] for commit in self._landed if commit in self._marks)


def of_commit(marks: Sequence[Mark], commit: str) -> float | None:
    return next((mark.value for mark in marks if mark.commit == commit), None)
