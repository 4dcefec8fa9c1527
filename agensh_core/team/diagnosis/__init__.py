"""Says why a worker is not getting on. Each rule is a pure function, and the first that fires is the answer."""

from agensh_core.events import Diagnosis
from agensh_core.team.diagnosis import harness, provider, work
from agensh_core.team.diagnosis.case import Case, Vitals
from agensh_core.team.state import State, Worker

RULES = (
    harness.out_of_memory,
    harness.crash_loop,
    provider.refused,
    harness.permission,
    provider.rate_limit,
    provider.stalled_stream,
    provider.provider_errors,
    harness.failing_turns,
    harness.no_team_tools,
    harness.silent_command,
    harness.silent_harness,
    work.repeating,
    work.failing_pr,
    work.burning,
    work.mutual_wait,
    provider.empty_turns,
    harness.full_context,
)


def diagnose(state: State, worker: Worker, vitals: Vitals, now: float) -> Diagnosis | None:
    """A rule that changes the worker's state goes before one that only warns."""
    if worker.retired or (worker.done and not worker.turn):
        return None
    case = Case(state, worker, vitals, now)
    found = [diagnosis for rule in RULES if (diagnosis := rule(case))]
    return next((diagnosis for diagnosis in found if diagnosis.state), found[0] if found else None)
