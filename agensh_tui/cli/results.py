"""The commands for what a run leaves behind."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from agensh_core.client import Run
from agensh_core.errors import AgenshError, InputError
from agensh_core.text import plural
from agensh_tui.cli.options import A_RUN, RunName
from agensh_tui.cli.terminal import confirm, interactive, show


def export(
    *, squash: bool = False, to: Annotated[str | None, Parameter(metavar="DIR")] = None, run: RunName = None
) -> None:
    """Put the result in your repository as the branch `agensh/NAME`, or in a folder.

    Args:
        squash: Make one commit of all that landed.
        to: Write `repo` (a clone at main, with the unfinished branches), `board.jsonl` and `usage.csv` here.
    """
    from agensh_core.export import to_branch, to_folder

    with Run.find(run) as found:
        base = found.history.created().base
        done = to_branch(found, squash=squash) if to is None else to_folder(found, Path(to).expanduser(), squash=squash)
    unfinished = plural(len(done.unfinished), "unfinished branch", "unfinished branches")
    if to is None:
        show(f"Exported {found.name} as the branch {done.branch} in {done.repository}.")
        if done.unfinished:
            show(f"That leaves out {unfinished}. For everything: agensh export --run {found.name} --to DIR")
    else:
        also = f" and {unfinished}" if done.unfinished else ""
        show(f"Exported {found.name} to {done.repository.parent}: repo (main{also}), board.jsonl and usage.csv.")
    if done.commit == base:
        show("Nothing has landed on main, so it is the commit that the run started from.")
    elif to is None:
        show(f"Review it with: git diff {base[:10]} {done.branch}")


def rm(name: Annotated[str, A_RUN], /, *, yes: Annotated[bool, Parameter(alias="-y")] = False) -> None:
    """Delete a run that is not live. It asks before it deletes work that was never exported.

    Args:
        name: The run.
        yes: Delete without asking.
    """
    from agensh_core.launch import removal

    with Run.find(name) as run:
        if not yes and (losses := " ".join(removal.losses(run))):
            if not interactive():
                raise InputError(f"{name} was not deleted. {losses} Export it first, or give --yes.")
            show(losses)
            if not confirm(f"Delete {name} all the same?"):
                raise AgenshError("Nothing was deleted.")
        if run.folder.compose.exists():
            show(f"Removing what Docker holds of {name}…")
        removal.remove(run)
    show(f"Deleted {name}.")
