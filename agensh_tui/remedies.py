"""Puts a worker's diagnosis into words, with the key that carries out its cure."""

from rich.text import Text

from agensh_core import events as ev
from agensh_core.text import one_line
from agensh_tui import ink
from agensh_tui.source import Lens, Source

_KEYS: dict[ev.Order, str] = {
    "wake": "wake",
    "interrupt": "wake",
    "kill": "kill",
    "restart": "restart",
    "reset": "reset",
    "retire": "retire",
}


def keys_for(source: Source, worker: str) -> tuple[str, ...]:
    """The ids of the keys that are likely to help."""
    if source.asks(worker):
        return ("allow", "deny")
    if (diagnosis := source.diagnosis(worker)) and diagnosis.cure:
        return (_KEYS[diagnosis.cure],)
    return ("restart",) if source.activities[worker].state == "failed" else ()


def advice(lens: Lens, worker: str, width: int, *, evidence: int) -> list[Text]:
    """The reason, some of the evidence and the remedy. Nothing for a worker that is well."""
    source = lens.source
    lines: list[Text] = []
    remedy = ""
    if request := source.asks(worker):
        lines += ink.hang(("asks to: ", "muted"), [ink.line((one_line(request), "warn"))], width, most=4)
    elif diagnosis := source.diagnosis(worker):
        remedy = one_line(diagnosis.remedy)
        lines += ink.hang("", [ink.line((one_line(diagnosis.reason), "bad" if diagnosis.state else "warn"))], width, 2)
        for fact in diagnosis.evidence[:evidence]:
            lines += ink.hang(("· ", "muted"), [ink.line((one_line(fact), "muted"))], width, most=2)
    elif (activity := source.activities[worker]).state == "failed":
        lines += ink.hang("", [ink.line((activity.reason, "bad"))], width, most=3)
    if remedy:
        lines += ink.hang(("→ ", "accent"), [ink.line(remedy)], width, most=3)
    if source.steerable and (keys := keys_for(source, worker)):
        lines.append(ink.line(("  press ", "muted"), ink.join(map(lens.keys.hint, keys))))
    return lines
