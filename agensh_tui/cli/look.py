"""The commands that only look. They read the journal, so they work on live and ended runs alike."""

import time
from textwrap import indent
from typing import Annotated

from cyclopts import Parameter

from agensh_core import events as ev
from agensh_core.client import Run, View
from agensh_core.errors import AgenshError, InputError
from agensh_core.summary import Status
from agensh_core.team.state import Worker
from agensh_core.team.status import PROBLEMS, activity
from agensh_core.text import compact, dollars, one_line, stopwatch, tail
from agensh_tui import cures
from agensh_tui.cli import watch
from agensh_tui.cli.ending import SCRIPTED
from agensh_tui.cli.options import Json, RunName
from agensh_tui.cli.terminal import columns, interactive, show, warn


def attach(*, readonly: bool = False, run: RunName = None) -> None:
    """Open the console on a run.

    Args:
        readonly: Only watch: no key changes the run.
    """
    with Run.find(run) as found:
        if not interactive():
            raise InputError("The console needs a terminal. Try: agensh status, or agensh events --follow")
        watch.in_console(found, readonly=readonly)


def ls(*, json: Json = False) -> None:
    """List the runs, the latest last."""
    runs = []
    for run in Run.all():
        try:
            with run:
                runs.append(run.status())
        except AgenshError as error:
            warn(str(error))
    if json:
        print(f"[{','.join(each.model_dump_json(ensure_ascii=True) for each in runs)}]")
    elif not runs:
        show("There are no runs yet. Try: agensh demo")
    else:
        show(*columns([("NAME", "STATE", "STARTED", "WORKERS", "MERGED", "COST", "GOAL"), *map(_row, runs)]))


def status(*, json: Json = False, run: RunName = None) -> None:
    """Show a run's workers, claims, open PRs and spending."""
    with Run.find(run) as found:
        now = found.status()
    if json:
        print(now.model_dump_json(indent=2, ensure_ascii=True))
        return
    show(*_headline(now))
    workers = [(w.id, w.state, _tokens(w.tokens), dollars(w.cost_usd), one_line(w.reason, 100)) for w in now.workers]
    claims = [(str(c.id), c.worker, one_line(c.text, 80), ", ".join(map(str, c.overlaps))) for c in now.claims]
    prs = [(f"#{pr.number}", pr.author, pr.status, one_line(pr.title, 80)) for pr in now.prs if pr.status]
    for heads, rows in (
        (("WORKER", "STATE", "TOKENS", "COST", "DOING"), workers),
        (("CLAIM", "BY", "OF", "OVERLAPS"), claims),
        (("PR", "BY", "STATUS", "TITLE"), prs),
    ):
        if rows:
            show("", *columns([heads, *rows]))


def why(worker: str | None = None, /, *, run: RunName = None) -> None:
    """Say what a worker is doing or why it is stuck, and what would help.

    Args:
        worker: The worker, as in `w3`. Default: each one that is failed, stuck or waiting.
    """
    with Run.find(run) as found:
        view = View(found)
    if worker is not None:
        _explain(view, view.state.worker(worker))
        return
    states = ((one, activity(view.state, one, view.now, alive=view.alive).state) for one in view.state.workers.values())
    if not (troubled := [one for one, state in states if state in PROBLEMS]):
        show("No worker is failed, stuck or waiting.")
    for place, one in enumerate(troubled):
        if place:
            show("")
        _explain(view, one)


def _explain(view: View, chosen: Worker) -> None:
    doing = activity(view.state, chosen, view.now, alive=view.alive)
    age = "" if doing.since is None else f" (for {stopwatch(view.now - doing.since)})"
    show(f"{chosen.id} is {doing.state}: {one_line(doing.reason)}{age}")
    parts = {}
    if found_out := chosen.diagnosis:
        parts["Diagnosis"] = "" if found_out.reason == doing.reason else found_out.reason
        parts["Evidence"] = "\n".join(found_out.evidence)
        parts["Remedy"] = found_out.remedy
    if view.alive and not (chosen.retired or view.state.ending):
        helpful = cures.for_worker(chosen, chosen.diagnosis, failed=doing.state == "failed")
        commands = (cures.COMMANDS[cure].format(worker=chosen.id) for cure in helpful)
        parts["Try"] = "\n".join(f"agensh {command} --run {view.run.name}" for command in commands)
    parts |= {"Last words": chosen.last_words, "Last error": chosen.last_error}
    for title, text in parts.items():
        if text.strip():
            show("", f"{title}:", indent(tail(text, 2000), "  "))


def events(
    *,
    since: Annotated[int, Parameter(metavar="SEQ")] = 0,
    follow: Annotated[bool, Parameter(alias="-f")] = False,
    run: RunName = None,
) -> None:
    """Print the journal as JSON Lines.

    Args:
        since: Start after the event with this `seq`.
        follow: Go on printing events until the hub is gone.
    """
    with Run.find(run) as found:
        for event in found.events(min(max(since, 0), 2**62), follow=follow):
            print(event.model_dump_json(ensure_ascii=True))


def _row(run: Status) -> tuple[str, ...]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created))
    merged = sum(pr.state == "merged" for pr in run.prs)
    cost = "scripted" if run.scripted else dollars(run.cost_usd)
    return run.name, _state(run), started, str(len(run.workers)), str(merged), cost, one_line(run.goal, 50)


def _headline(run: Status) -> list[str]:
    clock = f"{stopwatch(run.elapsed_seconds)} of {stopwatch(run.deadline_seconds)}"
    tokens = _tokens(run.tokens) + (f" of {compact(run.token_budget)}" if run.token_budget else "")
    cost = dollars(run.cost_usd) + (f" of {dollars(run.budget_usd)}" if run.budget_usd else "")
    lines = [
        f"{run.name}  {_state(run)}  {clock}  {tokens} tokens  {cost}",
        f"Goal: {one_line(run.goal, 200)}",
        run.detail,
        SCRIPTED if run.scripted else "",
        f"Its hub is gone. Carry on with: agensh resume --run {run.name}" if run.state == "interrupted" else "",
        *(f"Warning: {one_line(warning)}" for warning in run.warnings),
    ]
    return [line for line in lines if line]


def _state(run: Status) -> str:
    return f"finished ({run.end_reason})" if run.state == "finished" else run.state.replace("_", " ")


def _tokens(tokens: ev.Tokens | None) -> str:
    return compact(tokens.total if tokens else None)
