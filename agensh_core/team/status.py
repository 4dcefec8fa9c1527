"""Names the state of a run and of each worker. The console, the CLI and the team tools all ask here."""

from typing import Literal, NamedTuple

from agensh_core import events as ev
from agensh_core.team import turns
from agensh_core.team.state import State, Worker
from agensh_core.text import one_line, stopwatch

RunState = Literal["starting", "running", "paused", "wrapping_up", "interrupted", "finished", "failed"]
WorkerState = Literal["starting", "working", "idle", "waiting", "paused", "stuck", "failed", "done", "stopped"]
PROBLEMS: tuple[WorkerState, ...] = ("failed", "stuck", "waiting")
"""The states that may need a person, worst first."""


class Activity(NamedTuple):
    state: WorkerState
    reason: str
    since: float | None = None
    """When this began, on the run's clock, where its age is worth showing."""


def run_state(state: State, *, alive: bool) -> RunState:
    if state.ended and state.ending:
        return "failed" if state.ending.reason == "failed" else "finished"
    if not alive:
        return "interrupted"
    if state.ending:
        return "wrapping_up"
    if state.pause:
        return "paused"
    if not state.started:
        return "starting"
    return "wrapping_up" if state.wrap_up.cause else "running"


def activity(state: State, worker: Worker, now: float, *, alive: bool = True) -> Activity:
    if worker.failure is not None:
        return Activity("failed", one_line(worker.failure))
    if worker.retired:
        return Activity("stopped", "retired")
    if worker.done is not None and not (worker.turn and alive):
        return Activity("done", one_line(worker.done))
    if state.ending or not alive:
        return Activity("stopped", "the run has ended" if state.ending else "the hub is gone")
    if reason := turns.held(state, worker):
        return Activity("paused", one_line(reason))
    if (diagnosis := worker.diagnosis) and diagnosis.state:
        return Activity(diagnosis.state, diagnosis.reason, diagnosis.since)
    if worker.phase != "ready":
        return _starting(state, worker)
    if worker.turn:
        if call := next(reversed(worker.turn.running.values()), None):
            return Activity("working", call.title, call.started)
        return Activity("working", "thinking", worker.turn.last_result or worker.turn.started)
    return _resting(worker, turns.next_turn(state, worker), now)


def tokens_of(state: State, worker: Worker | None = None) -> ev.Tokens | None:
    """What a worker or the team has used. Under a login that is unknown until a harness reports some."""
    spend = (worker or state).spend
    return None if state.config.auth == "login" and not spend.requests else spend.tokens


def cost_of(state: State, worker: Worker | None = None) -> float | None:
    spend = (worker or state).spend
    return None if state.config.auth == "login" or spend.unpriced else spend.dollars


def _starting(state: State, worker: Worker) -> Activity:
    if not state.started:
        return Activity("starting", state.step or "waits for the hub")
    if not worker.called:
        return Activity("starting", "waits for its wave")
    if worker.streaks.crashes:
        return Activity("starting", f"restarts after: {one_line(worker.last_error)}", worker.since)
    return Activity("starting", "starts its harness", worker.since)


def _resting(worker: Worker, due: turns.Due | None, now: float) -> Activity:
    if due and due.cause == "retry":
        return Activity("waiting", f"retries in {stopwatch(due.at - now)}: {one_line(worker.last_error)}")
    if due and due.cause == "idle":
        return Activity("idle", f"wakes in {stopwatch(due.at - now)}")
    return Activity("working", "starts its next turn")
