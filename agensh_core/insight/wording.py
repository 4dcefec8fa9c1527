"""Puts a report's figures into the same words for the terminal and the page."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from agensh_core.insight.report import Report
from agensh_core.insight.roles import Role
from agensh_core.insight.scores import Scale
from agensh_core.text import compact, dollars, plural, span

_MOST_NAMED = 6


class Figure(NamedTuple):
    label: str
    value: str
    detail: str


def standing(report: Report) -> str:
    state = report.state.replace("_", " ")
    return f"{state} ({report.end_reason})" if report.state == "finished" else state


def figures(report: Report) -> list[Figure]:
    friction, share, simulated = report.friction, report.coordination.share, ", simulated" * report.scripted
    lost = sum(pr.outcome in ("open", "closed") for pr in report.prs)
    tokens = f"{'~' * report.tokens_estimated}{compact(report.tokens.total)}" if report.tokens else "uncounted"
    stuck = friction.stuck_seconds / friction.worker_seconds if friction.worker_seconds else 0
    each = dollars(report.cost_per_merged_pr_usd) if report.merged else "none"
    checks, overlaps = (
        plural(friction.failed_checks, "failed check"),
        plural(friction.overlapping_claims, "overlapping claim"),
    )
    return [
        *([_score(report)] if report.scores else []),
        Figure("Landed", plural(report.merged, "PR"), f"{plural(lost, 'PR')} did not"),
        Figure("Cost", dollars(report.cost_usd), f"{tokens} tokens{simulated}"),
        Figure("Per merged PR", each, "of all spending"),
        Figure("Coordination", "unknown" if share is None else f"~{share:.0%}", "of tokens, an estimate"),
        Figure("Stuck", span(friction.stuck_seconds), f"{stuck:.1%} of worker time"),
        Figure("Conflicts", f"{friction.conflicts:,}", f"{checks}, {overlaps}"),
    ]


def _score(report: Report) -> Figure:
    scale, gaps = Scale.of(mark.value for mark in report.scores), sum(mark.value is None for mark in report.scores)
    whose = "of the baseline's files" if report.baseline else "on main"
    return Figure("Score", scale.label(report.score), f"{whose} at the end" + f", {plural(gaps, 'gap')}" * bool(gaps))


def cast(roles: Iterable[Role]) -> list[str]:
    """A phrase for each role that anyone held: `reviewers w5, w9`, or `24 builders`."""
    phrases = []
    for name, holders in groupby(roles, lambda role: role.name):
        workers = sorted((role.worker for role in holders), key=lambda worker: int(worker[1:]))
        named = f"{name}{'s' * (len(workers) > 1)} {', '.join(workers)}"
        phrases.append(named if len(workers) <= _MOST_NAMED else plural(len(workers), name))
    return phrases
