"""Folds the events in the life of a run."""

from agensh_core import events as ev
from agensh_core.team.fold.effects import add_workers, end_life, post
from agensh_core.team.state import State, WrapUp

WARNINGS_KEPT = 20


def begin(created: ev.RunCreated) -> State:
    config = created.config
    state = State(
        name=created.name,
        config=config,
        scripted=created.scripted,
        created=created.time,
        empty=created.empty,
        base=created.base,
        main=created.base,
        deadline=config.time,
        wrap_up=WrapUp(planned=config.time),
        budget=config.budget,
        token_budget=config.token_budget,
        seq=created.seq,
        time=created.time,
    )
    add_workers(state, config.workers)
    return state


def apply(state: State, event: ev.Event) -> None:
    match event:
        case ev.HubStarted():
            _take_over(state, event)
        case ev.StepTaken():
            state.step = event.text
        case ev.RunStarted():
            state.started, state.step = True, ""
        case ev.RunPaused():
            state.pause = event
        case ev.RunResumed():
            _resume(state)
        case ev.WrapUpStarted():
            state.deadline, state.wrap_up.cause = event.deadline, event.cause
            post(state, event, state.workers, "done" if event.actor == ev.OPERATOR else "idle")
        case ev.LastCall():
            state.wrap_up.last_call, state.wrap_up.cause = True, state.wrap_up.cause or "time"
            post(state, event, state.workers, "idle")
        case ev.WrapUpCancelled():
            _carry_on(state, event, state.wrap_up.planned, armed=event.rearm)
        case ev.DeadlineExtended():
            _carry_on(state, event, event.deadline, armed=True)
        case ev.BudgetChanged(worker=None):
            state.budget, state.token_budget = event.dollars, event.tokens
        case ev.BudgetChanged(worker=str(name)):
            state.workers[name].budget = event.dollars
        case ev.GoalAmended():
            state.amendments.append(event.text)
            _reopen(state, event)
        case ev.Warned():
            state.warnings = [*state.warnings, event.text][-WARNINGS_KEPT:]
        case ev.ServiceChanged():
            state.services[event.service] = event
        case ev.RunEnding():
            state.ending = event
        case ev.RunEnded():
            state.ended, state.step = event, ""


def _take_over(state: State, event: ev.HubStarted) -> None:
    revived = state.ended is not None
    state.headless, state.started = event.headless, False
    state.ending = state.ended = None
    if revived or event.headless or (state.pause and state.pause.cause != "operator"):
        state.pause = None
    for worker in state.workers.values():
        end_life(state, worker)
        worker.streaks.crashes = worker.streaks.errors = 0
        worker.failure = worker.diagnosis = worker.last_fault = None
        if revived:
            worker.done, worker.woken = None, worker.turns > 0
    for number in state.queue:
        state.prs[number].status = "queued"


def _resume(state: State) -> None:
    cause, state.pause = state.pause and state.pause.cause, None
    for worker in state.workers.values() if cause == "provider" else ():
        if worker.last_fault or worker.streaks.errors:
            # Some harnesses remember a refused key and never ask the model again.
            worker.restarting = worker.phase != "down"
            worker.last_fault, worker.streaks.errors = None, 0


def _carry_on(state: State, event: ev.Event, deadline: float, *, armed: bool) -> None:
    was_wrapping_up = state.wrap_up.cause is not None
    state.deadline = deadline
    left, lead = deadline - event.clock, state.config.leads[0]
    scale = left / 4 / lead if isinstance(event, ev.DeadlineExtended) and 0 < left <= lead else 1.0
    state.wrap_up = WrapUp(planned=max(deadline, state.wrap_up.planned), armed=armed, scale=scale)
    if was_wrapping_up:
        _reopen(state, event)
    else:
        post(state, event, state.workers, "nobody")


def _reopen(state: State, event: ev.Event) -> None:
    """There is more to do than the team thought, so nobody counts as done."""
    post(state, event, state.workers, "done")
    for worker in state.workers.values():
        worker.done = None
