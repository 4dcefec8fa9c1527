"""Rules for a harness that has died, hangs or lacks something."""

from agensh_core.events import Diagnosis
from agensh_core.team.diagnosis.case import Case
from agensh_core.text import compact, one_line, over

TOOLS_GRACE = 60.0
FULL_CONTEXT = 0.9


def out_of_memory(case: Case) -> Diagnosis | None:
    worker = case.worker
    if not worker.out_of_memory:
        return None
    return Diagnosis(
        rule="out_of_memory",
        state="failed" if worker.failure else "stuck" if worker.phase != "ready" else None,
        reason="ran out of memory and was killed",
        evidence=(worker.last_error,),
        remedy="Tell it to run less at once, or start the run with a higher `memory`.",
        cure="restart" if worker.failure else None,
    )


def crash_loop(case: Case) -> Diagnosis | None:
    worker = case.worker
    recovered = worker.phase == "ready" and case.now - worker.ready_at > 30
    if not worker.failure and (worker.streaks.crashes < 2 or recovered):
        return None
    return Diagnosis(
        rule="crash_loop",
        state="failed" if worker.failure else "stuck",
        reason=f"crashed {worker.streaks.crashes} times in a row: {worker.last_error}",
        evidence=(worker.last_error, f"life {worker.life}"),
        remedy="Read its stderr, then restart it with a fresh context.",
        cure="reset",
    )


def permission(case: Case) -> Diagnosis | None:
    if case.worker.permission is None:
        return None
    return Diagnosis(
        rule="permission",
        state="waiting",
        reason=f"asks permission: {case.worker.permission}",
        remedy=f"Allow or deny it: agensh permit {case.worker.id}",
    )


def failing_turns(case: Case) -> Diagnosis | None:
    worker = case.worker
    if worker.streaks.errors < 3:
        return None
    return Diagnosis(
        rule="failing_turns",
        state="stuck",
        reason=f"{worker.streaks.errors} turns in a row failed: {worker.last_error}",
        evidence=(worker.last_error,),
        remedy="Restart it. If the error is about its history, use a fresh context.",
        cure="restart",
    )


def no_team_tools(case: Case) -> Diagnosis | None:
    worker = case.worker
    if worker.has_tools or worker.phase != "ready" or case.state.config.baseline:
        return None
    had_a_turn = worker.last_turn is not None and worker.last_turn.started >= worker.ready_at
    if not (had_a_turn or (worker.turn and case.now - worker.turn.started > TOOLS_GRACE)):
        return None
    return Diagnosis(
        rule="no_team_tools",
        state="stuck",
        reason="its harness never connected to the team tools",
        since=worker.ready_at,
        evidence=("no request has reached the MCP server `team` since the harness started",),
        remedy="Read its stderr and restart it. The harness must support MCP servers over HTTP.",
        cure="restart",
    )


def silent_command(case: Case) -> Diagnosis | None:
    turn, vitals = case.worker.turn, case.vitals
    call = next(iter(turn.running.values()), None) if turn else None
    if not call or vitals.stream_silent is not None or min(vitals.quiet, case.now - call.started) < case.patience:
        return None
    age = case.now - call.started
    cpu = "unknown CPU use" if vitals.cpu is None else f"{vitals.cpu:.0%} CPU"
    # Some harnesses give only the tool's name, such as "bash".
    title = one_line(vitals.command, 200) if vitals.command and " " not in call.title else call.title
    busy = vitals.cpu_quiet < case.patience
    if busy and age < 6 * case.patience:
        return None
    return Diagnosis(
        rule="long_command" if busy else "silent_command",
        state=None if busy else "stuck",
        reason=f"{'busy' if busy else 'silent'} for {over(age)} at {cpu}: {title}",
        since=call.started,
        evidence=(f"`{title}` has run for {over(age)}", f"no output for {over(vitals.quiet)}", cpu),
        remedy="Kill the command, or wake the worker." if call.shell else "Wake it, which interrupts the call.",
        cure="kill" if call.shell else "interrupt",
    )


def silent_harness(case: Case) -> Diagnosis | None:
    turn, vitals = case.worker.turn, case.vitals
    # Under a login the model's stream cannot be seen, so a long reply looks the same.
    limit = case.patience * (2 if case.state.config.auth == "login" else 1)
    if not turn or turn.running or vitals.stream_silent is not None or min(vitals.quiet, vitals.cpu_quiet) < limit:
        return None
    return Diagnosis(
        rule="silent_harness",
        state="stuck",
        reason="its harness is silent, with no command and no model request",
        since=case.now - vitals.quiet,
        evidence=(f"nothing for {over(vitals.quiet)}",),
        remedy="Wake it. If it does not answer, it is restarted.",
        cure="interrupt",
    )


def full_context(case: Case) -> Diagnosis | None:
    used, size = case.worker.context or (0, 1)
    if used < FULL_CONTEXT * size:
        return None
    return Diagnosis(
        rule="full_context",
        state=None,
        reason=f"its context is {used / size:.0%} full",
        evidence=(f"{compact(used)} of {compact(size)} tokens",),
        remedy="Most harnesses compact by themselves. If this one does not, restart it with a fresh context.",
        cure="reset",
    )
