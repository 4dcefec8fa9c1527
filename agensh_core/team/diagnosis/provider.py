"""Rules for trouble between a worker and its model."""

from agensh_core.events import Diagnosis
from agensh_core.team import billing
from agensh_core.team.diagnosis.case import Case
from agensh_core.text import over, plural

EMPTY_TURNS = 3


def refused(case: Case) -> Diagnosis | None:
    if not (trouble := billing.trouble(case.state, case.worker)):
        return None
    return Diagnosis(
        rule="refused",
        state="waiting",
        reason=trouble.problem,
        evidence=(trouble.evidence,),
        remedy="Fix the account and resume. For a new key, stop the run and resume it with the key exported.",
    )


def rate_limit(case: Case) -> Diagnosis | None:
    call = case.worker.last_fault
    limited = call is not None and call.fault == "rate_limit"
    # A request that waits although nobody has been limited waits for a busy hub, and the provider is not to blame.
    faults = (worker.last_fault for worker in case.state.workers.values())
    if not (limited or (case.vitals.held and any(one and one.fault == "rate_limit" for one in faults))):
        return None
    return Diagnosis(
        rule="rate_limit",
        state="waiting",
        reason="rate limited by the provider",
        evidence=(f"HTTP {call.status} × {case.worker.streaks.faults}: {call.error}",) if call and limited else (),
        remedy="It retries by itself. If this lasts, run fewer workers.",
    )


def stalled_stream(case: Case) -> Diagnosis | None:
    silent = case.vitals.stream_silent
    if silent is None or silent < case.patience:
        return None
    return Diagnosis(
        rule="stalled_stream",
        state="stuck",
        reason="the model's reply has stalled",
        since=case.now - silent,
        evidence=(f"no byte from the provider for {over(silent)}",),
        remedy="Wake it, which cuts the request and starts a new turn.",
        cure="interrupt",
    )


def provider_errors(case: Case) -> Diagnosis | None:
    call = case.worker.last_fault
    if not call or case.worker.streaks.faults < 2 or 400 <= call.status < 500:
        return None
    return Diagnosis(
        rule="provider_errors",
        state="waiting",
        reason=f"the provider keeps failing: {call.error}",
        evidence=(f"{plural(case.worker.streaks.faults, 'request')} in a row, the last with status {call.status}",),
        remedy="It retries by itself. Check the provider's status and your network.",
    )


def empty_turns(case: Case) -> Diagnosis | None:
    worker = case.worker
    if worker.streaks.empty < EMPTY_TURNS or (worker.turn and worker.turn.calls):
        return None
    return Diagnosis(
        rule="empty_turns",
        state="waiting",
        reason=f'only says "{worker.last_words}"' if worker.last_words else "ends its turns without a word",
        evidence=(f"{worker.streaks.empty} quick turns in a row with no tool call",),
        remedy="A usage limit often looks like this. Wake it when that has passed.",
        cure="wake",
    )
