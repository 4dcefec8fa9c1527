"""Changes of state that several kinds of event share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from agensh_core import events as ev
from agensh_core.team.state import Letter, State, Streaks, Worker


def add_workers(state: State, count: int) -> None:
    for number in range(len(state.workers) + 1, len(state.workers) + count + 1):
        state.workers[f"w{number}"] = Worker(f"w{number}", state.seq, budget=state.config.worker_budget)


def post(
    state: State, event: ev.Event, to: Iterable[str], wakes: Literal["nobody", "idle", "done"], hops: int = 0
) -> None:
    """Put an event in some inboxes, once in each. Of two postings, the first says whom it wakes."""
    for name in to:
        worker = state.workers.get(name)
        if worker and not (worker.inbox and worker.inbox[-1].seq == event.seq):
            worker.inbox.append(Letter(event.seq, event.clock, wakes, hops))


def rouse(state: State, event: ev.Event) -> None:
    """News for the whole team wakes the worker that has been idle longest. The rest read it later."""
    readers = [worker for worker in state.workers.values() if worker.phase == "ready" and worker.id != event.actor]
    if state.config.delivery == "budget":
        idle = (worker for worker in readers if not (worker.turn or worker.done or worker.paused))
        readers = sorted(idle, key=lambda worker: (worker.roused_at is None, worker.since))[:1]
    for worker in readers:
        worker.roused_at = worker.roused_at or event.clock


def credit(state: State, name: str, *, built: bool = True) -> None:
    """Note that a worker made progress: a commit, an entry, a review or a merge."""
    if worker := state.workers.get(name):
        worker.streaks = Streaks(calls=worker.streaks.calls, rejections=worker.streaks.rejections)
        worker.progress_at, worker.wrote_to = state.clock, None
        if worker.turn:
            worker.turn.progress, worker.turn.hops = True, 0
            worker.turn.built |= built


def end_life(state: State, worker: Worker) -> None:
    again = (replace(letter, offered=True) for letter in worker.in_doubt)
    worker.inbox = sorted((*again, *worker.inbox), key=lambda letter: letter.seq)
    worker.in_doubt = []
    if worker.turn:
        cut_short(worker)
        worker.last_turn = worker.turn
    worker.phase, worker.since, worker.turn = "down", state.clock, None
    worker.restarting = worker.killing = False
    worker.permission = None


def cut_short(worker: Worker) -> None:
    running = worker.turn.running.values() if worker.turn else ()
    worker.cut_short = "; ".join(call.title for call in running)
