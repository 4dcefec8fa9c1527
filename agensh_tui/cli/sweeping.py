"""Takes a sweep through its runs, one at a time, and hands over its results."""

import os
from pathlib import Path
from textwrap import fill

from agensh_core import events as ev
from agensh_core.client import Run, View
from agensh_core.experiments.programbench import evaluation, submissions
from agensh_core.experiments.programbench.names import task_id_of
from agensh_core.experiments.sweep import loop, page, results, table
from agensh_core.experiments.sweep.design import Trial, team_name
from agensh_core.experiments.sweep.store import Sweep
from agensh_core.team import status
from agensh_core.text import dollars, span
from agensh_tui.cli import progress, scoring, watch
from agensh_tui.cli.terminal import columns, show

_WORTH_A_LINE = (ev.StepTaken, ev.WaveStarted, ev.Scored, ev.WrapUpStarted, ev.WorkerFailed, ev.Warned)
_WIDTH = 110


def carry_out(sweep: Sweep, threshold: float | None, to: Path) -> int:
    to.mkdir(parents=True, exist_ok=True)
    with loop.in_charge(sweep):
        complete = all(_see_through(sweep, trial) for trial in sweep.design.trials)
        if (found := results.gather(sweep, threshold)).teams:
            _hand_over(found, to)
    if not complete:
        show("", f"The sweep is not finished. Carry on with: agensh sweep --resume --name {sweep.name}")
    return int(not complete)


def _see_through(sweep: Sweep, trial: Trial) -> bool:
    """Whether the sweep may go on."""
    trials, interrupted = sweep.design.trials, False
    with loop.run_of(sweep, trial) as run:
        if not sweep.has_finished(trial):
            team = team_name(trial.size) + ", scripted" * sweep.design.scripted
            show("", f"Run {trials.index(trial) + 1} of {len(trials)}: {team}. Watch: agensh attach --run {run.name}")
            interrupted = watch.follow(run, lambda: loop.set_going(sweep, trial, run), _describe)
            show(_ending(run))
        if interrupted or not sweep.has_finished(trial):
            return False
        if task_id_of(sweep.design.config):
            _evaluate(run)
    return True


def _describe(event: ev.Event) -> str | None:
    return progress.describe(event) if isinstance(event, _WORTH_A_LINE) else None


def _ending(run: Run) -> str:
    state = View(run).state
    if not (state.ending and state.ended):
        return f"{run.name} is interrupted: its hub is gone. See {run.folder.log}."
    spent = dollars(status.cost_of(state)) + " simulated" * state.scripted
    return f"Ended ({state.ending.reason}) after {span(state.clock)} and {spent}. {state.ending.detail}".strip()


def _evaluate(run: Run) -> None:
    done = {each.commit for each in run.history.latest(ev.Scored) if each.value is not None}
    if waiting := [each for each in submissions.pack(run) if each.commit not in done]:
        show(f"Evaluating {run.name}.")
        for submission, scored in zip(waiting, evaluation.evaluate(run, waiting, os.environ), strict=True):
            show(f"  {submission.folder.name}: {scoring.words(scored)}")


def _hand_over(found: results.Results, to: Path) -> None:
    design, csv, html = found.sweep.design, to / "sweep.csv", to / "sweep.html"
    table.write_csv(found, csv)
    html.write_text(page.render(found), encoding="utf-8")
    notes = [*[table.SCRIPTED] * design.scripted, *table.notes(found)]
    show("", f"{found.sweep.name}, with {design.allowance}", "", *columns(table.rows(found), indent="  "), "")
    show(*(fill(note, _WIDTH) for note in notes), f"Wrote {csv} and {html}.")
