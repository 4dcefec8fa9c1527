"""Works out where the marks of a score chart go. It holds several runs, and shows a gap as a break in its line."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agensh_core.insight.charts import HEIGHT, WIDTH, Tick, round_up, time_ticks
from agensh_core.insight.scores import Mark, Scale
from agensh_core.text import dollars, stopwatch


class Course(NamedTuple):
    """The scores of one run, and where it ended."""

    name: str
    colour: str
    marks: Sequence[Mark]
    seconds: float
    cost_usd: float | None


class Dot(NamedTuple):
    x: float
    y: float
    words: str
    is_gap: bool = False


class Line(NamedTuple):
    colour: str
    path: str
    dots: list[Dot]


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class Axis:
    """Runs over round numbers that take in 0 and all the values."""

    def __init__(self, values: Iterable[float | None], label: Callable[[float], str], least: float) -> None:
        known = [0.0, *(value for value in values if value is not None)]
        step = max(least, round_up((max(known) - min(known)) / 5))
        first = math.floor(min(known) / step)
        count = max(1, math.ceil(round(max(known) / step, 9)) - first)
        self._low, self._span = first * step, count * step
        self.ticks = [Tick(n / count, label((first + n) * step)) for n in range(count + 1)]

    def x(self, value: float) -> float:
        return round((value - self._low) / self._span * WIDTH, 1)

    def y(self, value: float) -> float:
        return round(HEIGHT - (value - self._low) / self._span * HEIGHT, 1)


def score_axis(values: Sequence[float | None], scale: Scale) -> Axis:
    return Axis(values, scale.label, least=0.0001 if any(values) else 1)


def over_time_and_money(courses: Sequence[Course], scale: Scale) -> list[Chart]:
    """The second chart is left out where a cost is not known."""
    if not (values := [mark.value for course in courses for mark in course.marks]):
        return []
    up, longest = score_axis(values, scale), max(1.0, *(course.seconds for course in courses))

    def line(course: Course, places: Iterable[float], end: float) -> Line:
        dots = [_dot(course.name, mark, x, up, scale) for mark, x in zip(course.marks, places, strict=True)]
        return Line(course.colour, "".join(_steps(dots, end)), dots)

    def at(clock: float) -> float:
        return round(clock / longest * WIDTH, 1)

    timed = [line(course, (at(mark.clock) for mark in course.marks), at(course.seconds)) for course in courses]
    charts = [Chart("Score against time", timed, time_ticks(longest, stopwatch), up.ticks)]
    if all(course.cost_usd is not None for course in courses):
        along = Axis((course.cost_usd for course in courses), lambda usd: dollars(usd).removesuffix(".00"), 0.01)
        paid = [
            line(course, (along.x(mark.cost_usd or 0) for mark in course.marks), along.x(course.cost_usd or 0))
            for course in courses
        ]
        charts.append(Chart("Score against money", paid, along.ticks, up.ticks))
    return charts


def _dot(name: str, mark: Mark, x: float, up: Axis, scale: Scale) -> Dot:
    place = f"{name} at {stopwatch(mark.clock)} and {dollars(mark.cost_usd)}"
    if mark.value is None:
        return Dot(x, HEIGHT / 2, f"{place}: no score. {mark.note}", is_gap=True)
    return Dot(x, up.y(mark.value), f"{place}: {scale.label(mark.value)}")


def _steps(dots: Sequence[Dot], end: float) -> Iterator[str]:
    """A score holds until the next mark. After a gap nothing is known, so nothing is drawn."""
    for dot, following in zip(dots, (*dots[1:], None), strict=False):
        if not dot.is_gap:
            rise = f"V{following.y}" if following and not following.is_gap else ""
            yield f"M{dot.x} {dot.y}H{following.x if following else end}{rise}"
