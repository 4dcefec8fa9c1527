"""Unsticks a worker when nobody is watching: a nudge, then an interruption, then a restart, ever more slowly."""

from agensh_core import events as ev
from agensh_core.team import turns
from agensh_core.team.state import State, Worker

LADDER: tuple[ev.Order, ...] = ("wake", "interrupt", "restart", "reset")
LONGEST_WAIT = 12
"""In multiples of `patience`."""


def next_step(state: State, worker: Worker) -> tuple[float, ev.WorkerOrdered] | None:
    """When the hub will act on a stuck worker, and how. A crash loop has a back-off of its own."""
    diagnosis = worker.diagnosis
    if not (state.config.heal and diagnosis and diagnosis.state == "stuck" and diagnosis.cure):
        return None
    if worker.phase != "ready" or diagnosis.rule == "crash_loop" or turns.held(state, worker):
        return None
    # The ladder starts at the mildest order that can help: a nudge cannot reach a worker inside a silent command.
    ladder = ("kill", *LADDER[1:]) if diagnosis.cure == "kill" else LADDER[LADDER.index(diagnosis.cure) :]
    heals, patience = worker.streaks.heals, state.config.schedule.patience
    wait = turns.backoff(heals + 1, first=patience, longest=LONGEST_WAIT * patience)
    order = ev.WorkerOrdered(worker=worker.id, order=ladder[min(heals, len(ladder) - 1)], reason=diagnosis.reason)
    return worker.heal_from + wait, order
