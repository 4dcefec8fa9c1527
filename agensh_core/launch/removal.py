"""Deletes a stored run, and says beforehand what would be lost."""

import os
import shutil
import stat
from pathlib import Path

from agensh_core.client import Run, View
from agensh_core.errors import AgenshError, InputError
from agensh_core.export import never_exported
from agensh_core.folder import RunFolder
from agensh_core.text import plural


def losses(run: Run) -> list[str]:
    """A sentence for each kind of work that exists only in this run."""
    _check_not_live(run)
    try:
        branches, state = never_exported(run), View(run).state
    except AgenshError as error:
        return [f"It cannot be read, so what it holds is not known. {error}"]
    found = []
    if branches:
        more = f" and {plural(len(branches) - 5, 'other')}" if len(branches) > 5 else ""
        found.append(f"It has work that was never exported, on {', '.join(branches[:5])}{more}.")
    if not state.ended and any(worker.life for worker in state.workers.values()):
        found.append("It was interrupted, so its workers' clones may hold work that was never saved.")
    elif state.unsaved:
        found.append(f"The work of {', '.join(state.unsaved)} could not be saved, so it is only in this run's clones.")
    return found


def remove(run: Run) -> None:
    _check_not_live(run)
    run.close()
    with run.folder.locked():
        discard(run.folder.bench)
        discard(run.folder)


def discard(folder: RunFolder) -> None:
    """Delete a folder that no hub has, and all that Docker holds of it."""
    if folder.path.exists():
        _clear_docker(folder)
        _make_deletable(folder.path)
        shutil.rmtree(folder.path)


def _check_not_live(run: Run) -> None:
    if run.alive:
        raise InputError(f"{run.name} is live. End it first with: agensh stop --run {run.name}")


def _clear_docker(folder: RunFolder) -> None:
    if folder.compose.exists():
        from agensh_core.runtimes.compose.visit import take_down

        try:
            take_down(folder, os.environ, volumes=True)
        except AgenshError as error:
            way_out = f"If Docker is gone for good, delete {folder.compose} first."
            raise AgenshError(f"{folder.name} was not deleted, because it has volumes. {error} {way_out}") from error


def _make_deletable(top: Path) -> None:
    """Some tools, such as Go, leave read-only folders. A link is never followed: a worker chose where it leads."""
    for parent, folders, _ in os.walk(top):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink() and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                folder.chmod(stat.S_IRWXU)
