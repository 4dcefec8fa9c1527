"""The screen that looks inside one worker, with its diagnosis on top."""

from functools import partial
from typing import Any

from rich.text import Text
from textual.app import ComposeResult

from agensh_core.insight import transcript
from agensh_core.text import compact, dollars, plural
from agensh_tui import ink, remedies
from agensh_tui.background import Probe
from agensh_tui.controls import Controls
from agensh_tui.inspector import processes
from agensh_tui.inspector.inbox import InboxRows
from agensh_tui.inspector.transcript import InjectedRows, RawRows, TranscriptRows
from agensh_tui.inspector.turns import TurnRows
from agensh_tui.panes import cells
from agensh_tui.panes.probed import Probed, diff_lines
from agensh_tui.screens.deck import Deck
from agensh_tui.source import Lens
from agensh_tui.widgets.canvas import Banner
from agensh_tui.widgets.pane import Pane
from agensh_tui.widgets.rows import Rows, Subject


class Inspector(Deck):
    def __init__(self, lens: Lens, controls: Controls, worker: str) -> None:
        source, run = lens.source, lens.source.run
        self._worker = worker
        tabs: list[Rows[Any]] = [
            TranscriptRows(source, worker),
            InjectedRows(source, worker),
            InboxRows(source, worker),
            Probed("Diff", Probe(partial(run.uncommitted, worker), 3), diff_lines, "Nothing is uncommitted."),
            processes.ProcessRows(Probe(partial(run.processes, worker), 2)),
            RawRows(source, worker, "Stderr", transcript.stderr),
            RawRows(source, worker, "ACP", transcript.traffic),
            TurnRows(lens, worker),
        ]
        super().__init__(lens, controls, [Pane(rows) for rows in tabs], Subject(worker))

    def body(self) -> ComposeResult:
        yield Banner(self._summary, classes="summary")
        yield from super().body()

    @property
    def advising(self) -> bool:
        return True

    def _summary(self, width: int) -> list[Text]:
        source, name = self.lens.source, self._worker
        worker = source.state.workers[name]
        facts: list[ink.Part] = [
            plural(worker.turns, "turn"),
            f"life {worker.life}" if worker.life > 1 else "",
            f"{cells.tokens(source.state, worker)} tok",
            cells.cost(source.state, worker) + ("" if worker.budget is None else f" / {dollars(worker.budget)}"),
        ]
        if worker.context and worker.context[1]:
            used, size = worker.context
            gauge = ink.gauge(used / size, 10, "warn" if used > 0.8 * size else "accent")
            facts.append(ink.line("context ", gauge, f" {used / size:.0%} of {compact(size)}"))
        report = remedies.report(self.lens, name, width, evidence=8 if self.app.size.height >= 30 else 2)
        return [*report, ink.line(" " * (cells.name_width(source) + 1), ink.join(facts, (" · ", "muted")))]
