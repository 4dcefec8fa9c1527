"""What many commands take, and how they reach their run."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter

from agensh_core.client import Run
from agensh_core.errors import InputError
from agensh_core.folder import RunFolder
from agensh_core.team.commands import Command
from agensh_tui.cli.terminal import show

T = TypeVar("T")
Text = Annotated[str, Parameter(metavar="TEXT")]
A_RUN = Parameter(metavar="NAME", completer=lambda _: sorted(folder.name for folder in RunFolder.all()))
RunName = Annotated[
    str | None,
    A_RUN,
    Parameter(name="--run", help="Which run. Default: the only live one, else the latest. This repository's go first."),
]
NewName = Annotated[str | None, Parameter(metavar="NAME", help="The run's name. Default: made up, and unused.")]
Workers = Annotated[str, Parameter(name="WORKER", help="Which workers, as in `w1 w3`. Default: all.")]
Headless = Annotated[bool, Parameter(help="Print progress until the end, and ask nothing. Ctrl-C stops the run.")]
Detach = Annotated[bool, Parameter(help="Return once the hub is up, and ask nothing.")]
Json = Annotated[bool, Parameter(help="Print JSON.")]
ConfigPath = Annotated[
    str | None,
    Parameter(name="--config", metavar="FILE", help="The config file. Default: `./agensh.toml`, if any."),
    Parameter(completer=lambda _: sorted(map(str, Path().glob("*.toml")))),
]


def check_one_mode(headless: bool, detach: bool) -> None:
    if headless and detach:
        raise InputError("Give --headless to wait for the end, or --detach to return at once, but not both.")


def send(name: str | None, *commands: Command) -> None:
    with Run.find(name) as run:
        for command in commands:
            show(run.send(command))


def parsed(parse: Callable[[str], T], text: str, flag: str) -> T:
    try:
        return parse(text)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None
