"""Folds the events in the life of a worker."""

from agensh_core import events as ev
from agensh_core.team import news
from agensh_core.team.fold.effects import add_workers, credit, cut_short, end_life, post
from agensh_core.team.spend import RATE_WINDOW, SLOT
from agensh_core.team.state import Call, PastCall, State, Turn, Worker

CALLS_KEPT = 12
QUICK_TURN = 60.0
STABLE_LIFE = 600.0


def apply(state: State, event: ev.Event) -> None:
    match event:
        case ev.ToolCalled() | ev.ToolFinished():
            _use_tool(state.workers[event.worker], event)
        case ev.ModelCalled():
            _count(state, state.workers[event.worker], event)
        case ev.WorkerEvent():
            _live(state, state.workers[event.worker], event)
        case ev.WorkersAdded():
            add_workers(state, event.count)
        case ev.WaveStarted():
            state.wave, state.wave_at = event.workers, event.clock
            for name in event.workers:
                state.workers[name].called = True


def _live(state: State, worker: Worker, event: ev.WorkerEvent) -> None:
    match event:
        case ev.TurnStarted():
            hops = max((letter.hops + 1 for letter in worker.inbox), default=0)
            worker.turn = Turn(event.cause, event.clock, hops=hops if event.cause == "news" else 0)
            worker.turns += 1
            for letter in worker.inbox:
                letter.offered = True
            worker.since, worker.woken, worker.roused_at = event.clock, False, None
        case ev.TurnEnded() if worker.turn:
            state.has_worked |= not (event.cancelled or event.error)
            _end_turn(worker, worker.turn, event)
        case ev.Committed():
            worker.commit = event.commit
            credit(state, worker.id)
        case ev.ContextMeasured():
            worker.context = (event.used, event.size)
        case ev.ContextCompacted():
            worker.briefed, worker.context = False, None
        case ev.Diagnosed():
            if not (worker.diagnosis and event.diagnosis and worker.diagnosis.rule == event.diagnosis.rule):
                worker.heal_from = event.clock
            worker.diagnosis = event.diagnosis
        case ev.WorkerStarted():
            worker.life, worker.phase, worker.since = event.life, "starting", event.clock
            worker.has_tools, worker.unsaved = False, True
        case ev.WorkerReady():
            worker.phase, worker.since, worker.session = "ready", event.clock, event.session
            worker.ready_at, worker.node = event.clock, event.node
            if event.fresh:
                worker.briefed, worker.context = False, None
        case ev.ToolsConnected():
            worker.has_tools = True
        case ev.WorkerExited():
            if event.error is not None:
                stable = worker.phase == "ready" and event.clock - worker.ready_at > STABLE_LIFE
                worker.streaks.crashes = 1 if stable else worker.streaks.crashes + 1
                worker.last_error, worker.out_of_memory = event.error, event.out_of_memory
                if worker.phase == "starting" and worker.streaks.crashes >= 3:
                    worker.session = None  # Loading it may be what kills the harness.
            worker.unsaved = not event.saved
            end_life(state, worker)
        case ev.WorkerFailed():
            worker.failure = event.reason
        case ev.WorkerPaused():
            worker.paused = event.reason
        case ev.WorkerResumed():
            worker.paused = None
        case ev.WorkerOrdered():
            _obey(state, worker, event)
        case ev.CommandKilled():
            worker.killing = False
        case ev.WorkerDone():
            worker.done = event.reason
            if worker.turn:
                worker.turn.said_done = True
        case ev.PermissionAsked():
            worker.permission = event.title
        case ev.PermissionAnswered():
            worker.permission, worker.permitted = None, event.allowed


def _end_turn(worker: Worker, turn: Turn, event: ev.TurnEnded) -> None:
    if turn.progress and not turn.said_done:
        worker.done = None
    worker.musings = 0 if turn.built else worker.musings + turn.progress
    streaks = worker.streaks
    worker.cut_short = None
    if event.cancelled:
        cut_short(worker)
    elif event.error is not None:
        streaks.errors += 1
        worker.last_error, worker.wants_login = event.error, event.wants_login
    else:
        streaks.errors = streaks.crashes = 0
        worker.out_of_memory, worker.in_doubt = False, []
        if not turn.progress:
            streaks.fruitless += 1
            streaks.idle_wakes += turn.cause == "idle"
            empty = not turn.calls and event.clock - turn.started < QUICK_TURN
            streaks.empty = streaks.empty + 1 if empty else 0
    worker.turn, worker.last_turn, worker.since = None, turn, event.clock
    worker.last_words, worker.permission = event.last_words, None


def _obey(state: State, worker: Worker, event: ev.WorkerOrdered) -> None:
    worker.heal_from = event.clock
    worker.streaks.calls = []
    worker.streaks.tokens = worker.streaks.requests = worker.streaks.rejections = 0
    if event.actor == ev.HUB:
        worker.streaks.heals += 1
    match event.order:
        case "retire":
            worker.retired = True
            return
        case "kill":
            worker.killing = worker.phase == "ready"
        case "interrupt" if worker.turn:
            worker.turn.interrupted = True
        case "restart" | "reset":
            worker.restarting, worker.retired = worker.phase != "down", False
            if event.order == "reset":
                worker.session = None
    if event.order != "kill":
        worker.called = True
        worker.woken = event.order != "wake" or not worker.turn
        worker.done = worker.failure = worker.wrote_to = None
        worker.streaks.empty = 0
        if event.actor != ev.HUB:
            worker.streaks.crashes = worker.streaks.errors = 0
    if event.reason or event.order == "kill":
        post(state, event, [worker.id], "nobody")


def _use_tool(worker: Worker, event: ev.ToolCalled | ev.ToolFinished) -> None:
    if not (turn := worker.turn):
        return
    if isinstance(event, ev.ToolCalled):
        known = turn.running.get(event.id)
        turn.calls += known is None
        started = known.started if known else event.clock
        turn.running[event.id] = Call(event.title, event.shell, started)
    elif call := turn.running.pop(event.id, None):
        turn.last_result = event.clock
        _remember(worker, call, event.fingerprint, event.error)


def _remember(worker: Worker, call: Call, fingerprint: str, error: str | None = None) -> None:
    worker.streaks.calls = [*worker.streaks.calls, PastCall(call.title, fingerprint, error)][-CALLS_KEPT:]


def _count(state: State, worker: Worker, call: ev.ModelCalled) -> None:
    state.spend.add(call)
    worker.spend.add(call, keep=RATE_WINDOW // SLOT)
    worker.streaks.tokens += call.tokens.total - call.tokens.cached
    worker.streaks.requests += call.fault is None
    if not call.side:
        worker.last_fault = call if call.fault else None
        worker.streaks.faults = worker.streaks.faults + 1 if call.fault else 0
    state.has_worked |= call.answered
    if news.proves_receipt(call, call.clock, worker.doubt_since):
        worker.in_doubt = []
    if worker.turn and not call.side:
        # Some harnesses never report the end of a tool call, but a later request proves it.
        running = worker.turn.running
        for key in [key for key, tool in running.items() if tool.started < call.clock - call.seconds]:
            _remember(worker, running.pop(key), fingerprint=key)
