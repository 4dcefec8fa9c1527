"""Starts a run's hub as a process that outlives its terminal."""

import os
import subprocess
import sys
from collections.abc import Sequence

from agensh_core.errors import AgenshError, InputError
from agensh_core.events import Value
from agensh_core.folder import START_TIMEOUT, RunFolder, home
from agensh_core.team.commands import Command


class Orders(Value):
    """What a new hub reads from its standard input."""

    headless: bool = False
    commands: tuple[Command, ...] = ()


class Answer(Value):
    """What it writes to its standard output, before it closes that."""

    error: str | None = None
    bad_input: bool = False


def start_hub(folder: RunFolder, *, headless: bool = False, commands: Sequence[Command] = ()) -> None:
    """Return once the hub is up. On a run that had a hub before, it carries on, after the commands."""
    with folder.log.open("ab") as log:
        try:
            started = subprocess.run(
                [sys.executable, "-P", "-m", "agensh_core.hub", str(folder.path)],
                input=Orders(headless=headless, commands=tuple(commands)).model_dump_json().encode(),
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder.path,
                env=os.environ | {"AGENSH_HOME": str(home())},
                start_new_session=True,
                timeout=START_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise AgenshError(f"The hub is not up after {START_TIMEOUT} s. See {folder.log}.") from None
    if not started.stdout:
        raise AgenshError(f"The hub died as it started. See {folder.log}.")
    if (answer := Answer.model_validate_json(started.stdout)).error:
        raise (InputError if answer.bad_input else AgenshError)(answer.error)
