"""Renders a report as one HTML page that needs no script and makes no request."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import jinja2

from agensh_core import text
from agensh_core.insight import charts, evidence, observations, roles, score_charts, ties, wording
from agensh_core.insight.observations import RoleName
from agensh_core.insight.report import Report
from agensh_core.insight.scores import Scale
from agensh_core.journal.history import History

MOST_LANES, MOST_HOLDERS, MOST_MOMENTS = 64, 12, 300


def templates(*more: Path) -> jinja2.Environment:
    """The report's templates, and those of other pages in its style."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), *more]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_harmless,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    wordings = (text.stopwatch, text.span, text.compact, text.dollars, text.plural, text.one_line)
    filters: dict[str, Callable[..., object]] = {
        "describe": evidence.describe,
        "percent": _percent,
        **{each.__name__: each for each in wordings},
    }
    environment.filters.update(filters)
    return environment


def render(report: Report, history: History) -> str:
    """`history` supplies the events that the report names as evidence."""
    environment = templates()
    environment.filters.update(events=history.at, share=partial(_percent, whole=report.elapsed_seconds))
    course = score_charts.Course(report.name, "working", report.scores, report.elapsed_seconds, report.cost_usd)
    leading: dict[str, RoleName] = {worker.id: worker.roles[0] for worker in report.workers if worker.roles}
    specialists = {name: role for name, role in leading.items() if roles.RULES[role].specialist}
    circle = charts.best_connected(report.ties, [worker.id for worker in report.workers])
    return environment.get_template("report.html").render(
        report=report,
        started=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(report.created)),
        standing=wording.standing(report),
        figures=wording.figures(report),
        plots=_plots(report),
        score_plots=score_charts.over_time_and_money([course], Scale.of(mark.value for mark in report.scores)),
        ticks=charts.time_ticks(report.elapsed_seconds, text.stopwatch, most=10),
        leading=leading,
        lanes=sorted(report.lanes, key=lambda lane: lane.worker not in specialists)[:MOST_LANES],
        standards={name: roles.standard(name, report.role_window_seconds) for name in roles.RULES},
        rings={
            verb: charts.ring(_of_kind(report.ties, kind), circle, specialists) for kind, verb in ties.VERBS.items()
        },
        rules=roles.RULES,
        meanings=observations.MOMENTS,
        charts=charts,
        most={"holders": MOST_HOLDERS, "moments": MOST_MOMENTS},
    )


def _plots(report: Report) -> dict[str, charts.Plot]:
    end, curve = report.elapsed_seconds, report.curve
    over_time = partial(charts.plot, end=end, x_ticks=charts.time_ticks(end, text.stopwatch))
    plots = {"PRs on main": over_time([(p.clock, p.merged) for p in curve], label=text.compact, least=1)}
    if report.cost_usd is not None:
        plots["Dollars spent"] = over_time([(p.clock, p.cost_usd or 0) for p in curve], label=_dollars, least=0.01)
    elif report.tokens:
        plots["Tokens used"] = over_time([(p.clock, p.tokens or 0) for p in curve], label=text.compact, least=1)
    if special := [role for role in report.roles if roles.RULES[role.name].specialist]:
        times = [point.clock for point in curve]
        held = list(zip(times, roles.holders_at(special, times), strict=True))
        plots["Specialist roles held"] = over_time(held, label=text.compact, least=1)
    return plots


def _of_kind(found: Sequence[ties.Tie], kind: ties.TieKind) -> list[ties.Tie]:
    return [tie for tie in found if tie.kind == kind]


def _dollars(amount: float) -> str:
    return text.dollars(amount).removesuffix(".00")


def _percent(part: float, whole: float = 1) -> str:
    return f"{100 * part / whole if whole else 0:.2f}%"


def _harmless(value: object) -> object:
    """Escaping leaves in the characters that reorder a line. What a macro returns has been through here already."""
    return text.printable(value) if type(value) is str else value
