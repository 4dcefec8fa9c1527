"""The command that scores a recorded run, and the words for a score."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from agensh_core import events as ev
from agensh_core.client import Run
from agensh_core.config.file import ConfigFile
from agensh_core.text import one_line, stopwatch
from agensh_tui.cli.flags import NO_SCORE_FLAGS, ScoreFlags, given
from agensh_tui.cli.options import RunName
from agensh_tui.cli.terminal import show


def score(
    command: str | None = None,
    /,
    *,
    config: Annotated[str | None, Parameter(metavar="FILE")] = None,
    run: RunName = None,
    flags: Annotated[ScoreFlags, Parameter(name="*")] = NO_SCORE_FLAGS,
) -> int:
    """Score main over the time of a run that is not live. The run stays as it ended.

    It takes the start, the end and up to nine commits in between, unless `--score-every` is given.

    Args:
        command: A shell command that prints a number or writes JUnit XML. Default: the run's `score`.
        config: Take the `score` keys from this config file.
    """
    from agensh_core.experiments.score import afterwards, record

    file = None if config is None else ConfigFile.read(Path(config).expanduser())
    with Run.find(run) as found:
        record.check_not_live(found)
        settings = afterwards.settings(found, file, given(flags) | ({} if command is None else {"score": command}))
        clocks = {commit: clock for clock, commit in record.samples(found, settings.score_every)}
        scripted = ", a scripted run," * found.history.created().scripted
        show(f"Scoring {found.name}{scripted} with: {one_line(settings.score or '')}")
        for scored in afterwards.score(found, settings, list(clocks)):
            show(f"{stopwatch(clocks[scored.commit]):>7}  {scored.commit:.7}  {words(scored)}")
    show(f"For the charts: agensh report --run {found.name} --html FILE")
    return int(scored.value is None)


def words(scored: ev.Scored) -> str:
    value = "no score" if scored.value is None else f"{scored.value:.10g}"
    return f"{value}. {one_line(scored.note)}" if scored.note else value
