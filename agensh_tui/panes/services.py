"""What stands beside the team: the services that show it, and the containers that run it."""

from urllib.parse import urlsplit

from rich.text import Text

from agensh_core.probes import Gauge
from agensh_core.text import one_line, plural
from agensh_tui import ink
from agensh_tui.panes import cells
from agensh_tui.source import Lens, Source

GRACE = 3.0
"""A bridge works in batches, so it is always a moment behind."""


def note(lens: Lens, service: str) -> str:
    """For the frame of the pane that a service mirrors."""
    source = lens.source
    if lens.replaying or not source.alive or not (known := source.state.services.get(service)):
        return ""
    lag = _lag(source, service)
    behind = f"{plural(lag, 'event')} behind"
    health = f"▲ down, {behind}" if known.problem else behind if lag else "in step"
    return f"{service.title()} {urlsplit(known.url).netloc} {health}"


def links(source: Source) -> list[Text]:
    lines = []
    for name, known in source.state.services.items():
        lines.append(ink.line(ink.fit(name.title(), 12), one_line(known.url), (f"  agensh open {name}", "muted")))
        if known.problem and source.alive:
            lines.append(ink.line(ink.fit("", 12), ("▲ ", "warn"), one_line(known.problem)))
    return cells.section("Services", lines)


def table(gauges: list[Gauge]) -> list[Text]:
    lines = [_row("name", "state", "cpu", "memory", "restarts", "")]
    lines[0].stylize("muted")
    for gauge in gauges:
        state = gauge.health or ("no container" if gauge.state == "none" else gauge.state)
        shown = (f"● {state}", "good") if state in ("running", "healthy") else (f"○ {state}", "warn")
        cpu = "" if gauge.cpu is None else f"{gauge.cpu:.0%}"
        memory = "" if gauge.memory is None else f"{gauge.memory / 2**20:,.0f} MB"
        starved = (f"▲ out of memory ×{gauge.out_of_memory}" if gauge.out_of_memory else "", "bad")
        lines.append(_row(one_line(gauge.name), shown, cpu, memory, str(gauge.restarts or ""), starved))
    return lines


def _row(name: str, state: ink.Part, cpu: str, memory: str, restarts: str, remark: ink.Part) -> Text:
    figures = (ink.fit(figure, 10, right=True) for figure in (cpu, memory, restarts))
    return ink.line(ink.fit(name, 12), ink.fit(state, 15), *figures, "  ", remark)


def _lag(source: Source, service: str) -> int:
    """How many events the service lacks, once the oldest of them is overdue."""
    mirrored = source.run.folder.mirrored(service)
    is_overdue = any(source.now - event.clock >= GRACE for event in source.at([mirrored + 1]))
    return max(0, source.state.seq - mirrored) if is_overdue or source.state.services[service].problem else 0
