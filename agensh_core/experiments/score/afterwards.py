"""Scores a recorded run. The work needs the hub's libraries, so it is done by another process."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agensh_core import events as ev
from agensh_core.client import Run
from agensh_core.config import Config
from agensh_core.config.file import ConfigFile
from agensh_core.config.load import load
from agensh_core.errors import AgenshError, InputError
from agensh_core.experiments import demo
from agensh_core.experiments.score import hidden, record
from agensh_core.folder import home

KEYS = ("score", "score_files", "score_every", "score_timeout")
PARTS = 10
"""How many intervals a run is cut into, unless `score_every` is given."""
STOP_TIMEOUT = 120


class Request(ev.Value):
    """What the other process reads from its standard input. It answers with an event on each line."""

    config: Config
    commits: tuple[str, ...]


def settings(run: Run, file: ConfigFile | None, flags: Mapping[str, Any]) -> Config:
    """The run's own settings, with the score's keys of a file and of flags laid over them."""
    state = run.history.state()
    config = state.config.model_copy(update={"score_every": max(1.0, state.clock / PARTS)})
    if state.scripted and not config.score:
        config = config.model_copy(update=demo.scoring(config.goal))
    only_ours = file and ConfigFile(file.path, file.text, {key: file.values[key] for key in KEYS if key in file.values})
    given = load(only_ours, {"goal": "any", **flags})
    config = config.model_copy(update={key: getattr(given, key) for key in given.model_fields_set & {*KEYS}})
    if not config.score:
        raise InputError(f'{run.name} has no score command. Give one: agensh score --run {run.name} "COMMAND"')
    if missing := [name for name in config.env if name not in os.environ]:
        raise InputError(f"This run passes {', '.join(missing)} to its commands. Export that again first.")
    list(hidden.files(config))
    return config


def score(run: Run, config: Config, commits: Sequence[str]) -> Iterator[ev.Scored]:
    """Yields each score once it is in the run's journal."""
    record.check_not_live(run)
    command = [sys.executable, "-P", "-m", f"{__package__}.bench", str(run.folder.path)]
    env, pipe = os.environ | {"AGENSH_HOME": str(home())}, subprocess.PIPE
    with run.folder.log.open("ab") as log:
        bench = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=env, start_new_session=True)
    assert bench.stdin and bench.stdout
    try:
        bench.stdin.write(Request(config=config, commits=tuple(commits)).model_dump_json().encode() + b"\n")
        bench.stdin.flush()
        for _ in commits:
            scored = _read(bench.stdout.readline(), run.folder.log)
            record.add(run, [scored])
            yield scored
    finally:
        bench.communicate(timeout=STOP_TIMEOUT)  # It ends when its input does, and so also if we are killed.


def _read(line: bytes, log: Path) -> ev.Scored:
    if not line:
        raise AgenshError(f"Scoring ended in an unexpected error. See {log}.")
    if not line.startswith(b"{"):
        raise AgenshError(line.decode(errors="replace").strip())
    return ev.Scored.model_validate_json(line)
