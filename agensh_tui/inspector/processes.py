"""Draws a worker's processes as a tree."""

from collections import defaultdict

from rich.text import Text

from agensh_core.probes import ProcessInfo
from agensh_core.text import one_line, stopwatch
from agensh_tui import ink

_DEEPEST = 12


def tree(processes: list[ProcessInfo]) -> list[Text]:
    pids = {process.pid for process in processes}
    children: dict[int | None, list[ProcessInfo]] = defaultdict(list)
    for process in processes:
        children[process.parent if process.parent in pids and process.parent != process.pid else None].append(process)
    lines = [_row("pid", "age", "cpu", "memory", command="command")]
    lines[0].stylize("muted")
    pending = [(process, 0) for process in reversed(children[None])]
    while pending:
        process, depth = pending.pop()
        pending += [(child, depth + 1) for child in reversed(children.pop(process.pid, []))]
        branch = ("  " * (min(depth, _DEEPEST) - 1) + "╰ " if depth else "", "muted")
        command = (one_line(process.command, 300), "strong" if process.is_command else "muted")
        figures = (stopwatch(process.age), f"{process.cpu_seconds:.1f}s", f"{process.memory / 2**20:,.0f} MB")
        lines.append(_row(str(process.pid), *figures, command=ink.line(branch, command)))
    return lines


def _row(*figures: str, command: ink.Part) -> Text:
    return ink.line(*(ink.fit(figure, 9, right=True) for figure in figures), "  ", command)
