"""Puts a worker's diagnosis into words, with the key that carries out its cure."""

from rich.text import Text

from agensh_core.team.status import PROBLEMS
from agensh_core.text import one_line, stopwatch
from agensh_tui import cures, ink
from agensh_tui.panes import cells
from agensh_tui.source import Lens, Source


def keys_for(source: Source, worker: str) -> tuple[str, ...]:
    """The ids of the keys that are likely to help."""
    if source.asks(worker):
        return ("allow", "deny")
    failed = source.activities[worker].state == "failed"
    return cures.for_worker(source.state.workers[worker], source.diagnosis(worker), failed=failed)


def headline(source: Source, worker: str) -> tuple[str, str]:
    """What matters most about a worker now, and the role to draw it in."""
    activity = source.activities[worker]
    if request := source.asks(worker):
        return f"asks to: {one_line(request)}", "warn"
    if activity.state in PROBLEMS:
        return one_line(activity.reason), "warn" if activity.state == "waiting" else "bad"
    if diagnosis := source.diagnosis(worker):
        return one_line(diagnosis.reason), "warn"
    return one_line(activity.reason), ""


def report(lens: Lens, worker: str, width: int, *, evidence: int) -> list[Text]:
    """A worker's state and its reason. With a diagnosis, also some of the evidence and the remedy."""
    source, activity = lens.source, lens.source.activities[worker]
    name = ink.line(cells.name(source, worker), ("*" if worker in lens.marked else " ", "key"))
    age = "" if activity.since is None else f"(for {stopwatch(source.now - activity.since)})"
    lead = ink.line(name, ink.fit(ink.state(activity.state), 11))
    reason, role = headline(source, worker)
    # A worker that is well changes what it does all the time, and what is below should not jump with it.
    first, *lines = ink.hang(lead, [ink.line((reason, role))], width - len(age) - 1, most=3 if role else 1)
    indent = " " * name.cell_len
    if diagnosis := source.diagnosis(worker):
        for fact in diagnosis.evidence[:evidence]:
            lines += ink.hang((f"{indent}· ", "muted"), [ink.line((one_line(fact), "muted"))], width, most=2)
        lines += ink.hang((f"{indent}→ ", "accent"), [ink.line(one_line(diagnosis.remedy))], width, most=3)
    if source.steerable and (keys := keys_for(source, worker)):
        lines.append(ink.line((f"{indent}  press ", "muted"), ink.join(map(lens.keys.hint, keys))))
    return [ink.spread(first, (age, "muted"), width), *lines]
