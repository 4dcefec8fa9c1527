"""Brings each of a sweep's runs to the point where it has a hub, however the last attempt ended."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from agensh_core.client import Run
from agensh_core.errors import InputError
from agensh_core.experiments.sweep.design import Trial
from agensh_core.experiments.sweep.store import Sweep
from agensh_core.hub.spawn import start_hub
from agensh_core.launch import Plan, create, planning, revival


@contextmanager
def in_charge(sweep: Sweep) -> Iterator[None]:
    with (sweep.path / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"The sweep {sweep.name} is running in another terminal.") from None
        yield


def run_of(sweep: Sweep, trial: Trial) -> Run:
    folder, design = sweep.folder_of(trial), sweep.design
    if folder.journal.exists():
        return Run(folder)
    shutil.rmtree(folder.path, ignore_errors=True)  # A sweep that was killed may have half made it.
    config = planning.settle_baseline(design.config_for(trial.size))
    return create(Plan(config, start=sweep.start), folder.name, scripted=design.scripted)


def set_going(sweep: Sweep, trial: Trial, run: Run) -> None:
    """A hub outlives the sweep that started it. A new one for a run with no time or money left just ends it."""
    if run.alive or sweep.has_finished(trial):
        return
    revival.check_needs(run.history.state(), os.environ)
    try:
        start_hub(run.folder, headless=True)
    except InputError:
        if not run.alive:  # Otherwise the hub of a killed sweep was still starting.
            raise
