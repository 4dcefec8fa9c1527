"""Compares what a team has spent with what it may spend."""

from dataclasses import dataclass

from agensh_core.team.state import State
from agensh_core.text import compact, dollars

REQUESTS_TO_LAND = 10
"""About how many model requests a worker needs to commit, open a PR and merge it."""


@dataclass(frozen=True, slots=True)
class Forecast:
    dollars_per_hour: float
    at_deadline: float
    """What the team will have spent by the deadline, at its present rate."""
    runs_out_in: float | None
    """Seconds until a budget is gone, if that comes before the deadline."""


def overspent(state: State) -> str | None:
    if state.budget is not None and state.spend.unpriced:
        return "The model's price is not known, so the budget in dollars cannot hold."
    if state.budget is not None and state.spend.dollars >= state.budget:
        return f"The budget of {dollars(state.budget)} is spent."
    if state.token_budget is not None and state.spend.tokens.total >= state.token_budget:
        return f"The budget of {compact(state.token_budget)} tokens is spent."
    return None


def only_enough_to_land(state: State) -> bool:
    """Whether what is left is about what landing the open work will take: 10% to 30% of a budget."""
    spend = state.spend
    shares = [
        used / limit
        for used, limit in ((spend.dollars, state.budget), (spend.tokens.total, state.token_budget))
        if limit is not None
    ]
    if not shares or not spend.requests:
        return False
    landing = max(shares) / spend.requests * REQUESTS_TO_LAND * len(state.workers)
    return 1 - max(shares) <= min(0.3, max(0.1, landing))


def forecast(state: State, now: float) -> Forecast:
    token_rate, dollar_rate = state.spend.rate(now)
    left = max(0.0, state.deadline - now)
    ends = [
        max(0.0, limit - used) / rate
        for used, limit, rate in (
            (state.spend.dollars, state.budget, dollar_rate),
            (state.spend.tokens.total, state.token_budget, token_rate),
        )
        if limit is not None and rate
    ]
    return Forecast(
        dollars_per_hour=dollar_rate * 3600,
        at_deadline=state.spend.dollars + dollar_rate * left,
        runs_out_in=min(ends) if ends and min(ends) < left else None,
    )
