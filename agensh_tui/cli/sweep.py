"""The command that compares sizes of team."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter
from cyclopts.validators import Number

from agensh_core.config.file import ConfigFile
from agensh_core.config.load import load
from agensh_core.errors import AgenshError, InputError
from agensh_tui.cli.config_file import choose_file
from agensh_tui.cli.flags import NO_SWEEP_FLAGS, SweepFlags, given
from agensh_tui.cli.options import ConfigPath
from agensh_tui.cli.terminal import columns, confirm, interactive, show, warn

if TYPE_CHECKING:
    from agensh_core.experiments.sweep.store import Sweep
    from agensh_core.launch import Plan


def sweep(
    goal: str | None = None,
    *,
    workers: Annotated[str | None, Parameter(metavar="SIZES")] = None,
    baseline: bool = False,
    repeats: Annotated[int | None, Parameter(metavar="N", validator=Number(gte=1, lte=100))] = None,
    equal: Literal["time", "money"] | None = None,
    threshold: Annotated[float | None, Parameter(metavar="SCORE")] = None,
    demo: bool = False,
    task: Annotated[str | None, Parameter(metavar="TASK")] = None,
    config: ConfigPath = None,
    name: Annotated[str | None, Parameter(metavar="NAME")] = None,
    resume: bool = False,
    to: Annotated[str | None, Parameter(metavar="DIR")] = None,
    yes: Annotated[bool, Parameter(alias="-y")] = False,
    flags: Annotated[SweepFlags, Parameter(name="*")] = NO_SWEEP_FLAGS,
) -> int:
    """Run one task with teams of several sizes, and compare their scores, times and costs.

    It first shows the most that it can cost, and asks once. After an interruption, give the same command again.

    Args:
        goal: What each team is to do.
        workers: The sizes, of which 1 is the baseline. Default: `1,4,16`.
        baseline: Add the baseline to the sizes.
        repeats: How many runs each size gets. Default: 1.
        equal: `time` gives each run the same `time` (default). `money` gives smaller teams longer to spend `budget`.
        threshold: Compare the times to reach this score. Default: the smallest team's final score.
        demo: Sweep scripted workers on the demo's task. It needs no model or key.
        task: Sweep on this ProgramBench task.
        name: The sweep's name, with which its runs' names begin. Default: made up, and unused.
        resume: Carry on with the named or the latest sweep. For a finished one, show its results again.
        to: Write `sweep.csv` and `sweep.html` here. Default: the sweep's own folder.
        yes: Start without asking.
    """
    from agensh_core.experiments.sweep.design import BASELINE, Design, parse_sizes
    from agensh_core.experiments.sweep.store import Sweep
    from agensh_tui.cli import sweeping

    overrides = given(flags) | ({} if goal is None else {"goal": goal})
    if resume:
        if overrides or any((workers, baseline, repeats, equal, demo, task, config)):
            raise InputError("--resume carries on with the sweep's own settings. Leave the others out.")
        _agree(chosen := Sweep.find(name), (), yes)
    else:
        sizes = parse_sizes(("1,4,16" if workers is None else workers) + f",{BASELINE}" * baseline)
        with tempfile.TemporaryDirectory(prefix="agensh-") as scratch:
            overrides |= {"workers": max(sizes), "baseline": False}
            planned = _demo(task or config, overrides, Path(scratch)) if demo else _plan(task, config, overrides)
            shared = planned.config.model_copy(update={"repo": None} if demo else {})
            design = Design(config=shared, sizes=sizes, repeats=repeats or 1, equal=equal or "time", scripted=demo)
            design.check()
            chosen = Sweep.begun(design, name) or Sweep.unused(design, name)
            _agree(chosen, planned.warnings, yes)
            if not chosen.path.exists():
                chosen.store(planned.config.repo)
    return sweeping.carry_out(chosen, threshold, chosen.path if to is None else Path(to).expanduser())


def _plan(task: str | None, file_name: str | None, overrides: dict[str, Any]) -> "Plan":
    from agensh_core.launch import plan
    from agensh_tui.cli.programbench import config_for

    file = choose_file(file_name, may_ask=True)
    if file and file.values.get("groups"):
        raise InputError("A sweep sets the size of the team, so it cannot have groups. Leave them out.")
    config = load(file, overrides) if task is None else config_for(task, file, overrides)
    if task is None and not config.score:
        raise InputError('A sweep compares scores. Give a command that prints one, with --score "COMMAND".')
    return plan(config, os.environ)


def _demo(other_task: str | None, overrides: dict[str, Any], scratch: Path) -> "Plan":
    from agensh_core.experiments import demo
    from agensh_core.launch import Plan, git, planning

    if other_task or overrides.keys() & {"goal", "goal_file", "repo", "harness", "harness_command", "model", "auth"}:
        raise InputError("--demo has a task and scripted workers of its own. Leave out what would name others.")
    git.checked_version()
    planning.check_file_limit(overrides["workers"])
    config = load(ConfigFile(scratch / "demo", "", demo.settings(overrides["workers"], scratch)), overrides)
    config = planning.settle_runtime(config, os.environ)
    return Plan(config, tuple(planning.check_machine(config, os.environ) if config.sandbox else ()))


def _agree(chosen: "Sweep", warnings: tuple[str, ...], yes: bool) -> None:
    design, left = chosen.design, len(chosen.unfinished)
    if not left:
        return
    if chosen.path.exists():
        show(f"Carrying on with {chosen.name}, which has finished {len(design.trials) - left} of its runs.")
    show(*columns(design.terms()))
    for warning in warnings:
        warn(warning)
    if yes or design.scripted:
        return
    if not interactive():
        raise InputError("Nothing was started, because there is no terminal to ask in. To agree, add --yes.")
    if not confirm("Start?"):
        raise AgenshError("Nothing was started.")
