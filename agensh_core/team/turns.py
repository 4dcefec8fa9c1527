"""Says when a worker's next turn or next life is due, and why."""

from typing import NamedTuple

from agensh_core import events as ev
from agensh_core.team.budget import overspent
from agensh_core.team.state import State, Worker
from agensh_core.text import dollars

SETTLE = 1.5
"""News wakes a worker once none has come for this long, so that a burst makes one turn."""
LONGEST_SETTLE = 10.0
LONGEST_RETRY = 300.0
LONGEST_LULL = 60.0
LONGEST_IDLE = 8
"""In multiples of `idle_wake`."""
MOST_CRASHES = 5
MOST_MUSINGS = 10
"""After this many turns that only wrote entries, such as "still waiting", a worker rests between turns."""


class Due(NamedTuple):
    at: float
    cause: ev.TurnCause


def held(state: State, worker: Worker) -> str | None:
    """Why the worker may not work now. The gateway refuses its requests with this."""
    if state.ending:
        return "The run is ending."
    if state.pause:
        return state.pause.reason
    if worker.retired:
        return "This worker is retired."
    return worker.paused or overspent(state) or over_own_budget(worker)


def leaving(state: State, worker: Worker) -> bool:
    """Whether the worker's present life is to end."""
    return state.ending is not None or worker.gone or worker.restarting


def over_own_budget(worker: Worker) -> str | None:
    if worker.budget is not None and worker.spend.dollars >= worker.budget:
        return f"Its budget of {dollars(worker.budget)} is spent."
    return None


def next_life(state: State, worker: Worker) -> float | None:
    """A held worker is not started, because some harnesses resume a turn as soon as they load it."""
    if not (state.started and worker.called) or worker.gone or held(state, worker):
        return None
    if worker.done and next_turn(state, worker) is None:
        return None
    crashes = worker.streaks.crashes
    return worker.since + (backoff(crashes, first=1) if crashes else 0)


def next_turn(state: State, worker: Worker) -> Due | None:
    if worker.turn or worker.gone or held(state, worker):
        return None
    streaks, rested = worker.streaks, worker.since
    if worker.woken:
        return Due(rested, "wake")
    news = _news_due(worker)
    if worker.done and not worker.interrupted:
        return news
    if streaks.errors:
        return Due(rested + backoff(streaks.errors, first=2), "retry")
    if worker.cut_short is not None:
        return Due(rested, "resume")
    if not worker.last_turn:
        return Due(rested, "start")
    if state.config.baseline:
        # Counted from the start of its last turn, so that it waits only after quick ones that changed nothing.
        pace = backoff(streaks.fruitless, first=2, longest=LONGEST_LULL) if streaks.fruitless else 0
        again = Due(max(rested, worker.last_turn.started + pace), "continue")
        return min(news, again) if news else again
    idle_wake = state.config.schedule.idle_wake
    idle = Due(rested + idle_wake * min(2**streaks.idle_wakes, LONGEST_IDLE), "idle")
    if worker.last_turn.progress:
        if worker.musings <= MOST_MUSINGS:
            return Due(rested, "continue")
        idle = Due(rested + backoff(worker.musings - MOST_MUSINGS, first=10, longest=idle_wake), "idle")
    elif streaks.fruitless == 1 and worker.last_turn.cause != "news":
        return Due(rested, "nudge")
    return min(news, idle) if news else idle


def backoff(failures: int, *, first: float, longest: float = LONGEST_RETRY) -> float:
    return min(longest, first * 2.0 ** min(failures - 1, 20))


def _news_due(worker: Worker) -> Due | None:
    waking = ("done",) if worker.done else ("done", "idle")
    arrivals = [letter.clock for letter in worker.inbox if letter.wakes in waking]
    if worker.roused_at is not None and not worker.done:
        arrivals.append(worker.roused_at)
    if not arrivals:
        return None
    return Due(min(max(arrivals) + SETTLE, min(arrivals) + LONGEST_SETTLE), "news")
