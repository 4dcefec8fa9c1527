"""The commands that get a project and a machine ready."""

import os
from dataclasses import asdict
from json import dumps
from pathlib import Path
from textwrap import indent
from typing import Annotated, Literal

from cyclopts import Parameter

from agensh_core.config.file import FILE_NAME
from agensh_core.config.load import load
from agensh_core.errors import InputError
from agensh_tui.cli.config_file import choose_file
from agensh_tui.cli.flags import NO_FLAGS, Flags, given
from agensh_tui.cli.options import ConfigPath, Json, Text
from agensh_tui.cli.terminal import columns, show


def init(goal: Text | None = None, /) -> None:
    """Write an `agensh.toml` here, with a `setup` and a `check` that suit the project.

    Args:
        goal: What the team is to do. It can also wait until `agensh run`.
    """
    from agensh_core.launch.proposal import as_file, propose

    project = Path.cwd()
    if (path := project / FILE_NAME).exists() or path.is_symlink():
        raise InputError(f"{path} exists already. Edit it, or move it away first.")
    proposal = propose(project)
    in_repository = any((folder / ".git").exists() for folder in (project, *project.parents))
    path.write_text(as_file(proposal, goal, in_repository=in_repository), encoding="utf-8")

    if proposal.languages:
        commands = [("setup", proposal.setup or "none"), ("check", proposal.check or "none: no tests were found")]
        show(f"Wrote {FILE_NAME} for a {' and '.join(proposal.languages)} project:", *columns(commands, indent="  "))
    else:
        show(f"Wrote {FILE_NAME}. This is no Python, Node, Rust or Go project, so fill in setup and check yourself.")
    if not in_repository:
        show("This folder is not a git repository, so a team would start empty.")
    show("Look it over, then start with: agensh run" + ("" if goal else ' "your goal"'))


def doctor(
    *,
    config: ConfigPath = None,
    json: Json = False,
    flags: Annotated[Flags, Parameter(name="*", show=False)] = NO_FLAGS,
) -> int:
    """Check that a run could start here, and list what a contained worker can see.

    It takes the settings of `agensh run` as flags, and exits with 1 if it finds a problem.
    """
    from agensh_core.launch.doctor import Finding, examine

    overrides, stand_in = given(flags), {"goal": "any"}
    try:
        file = choose_file(config, may_ask=not json)
        has_goal = {"goal", "goal_file"} & {*overrides, *(file.values if file else ())}
        settings = load(file, overrides if has_goal else overrides | stand_in)
    except InputError as error:
        findings = [Finding("config", "problem", f"{error}\nThe other checks depend on it, so they were not made.")]
    else:
        where = str(file.path) if file else f"There is no {FILE_NAME} here, and none is needed."
        findings = [Finding("config", "ok", where), *examine(settings, os.environ)]

    if json:
        print(dumps([asdict(finding) for finding in findings], indent=2))
    else:
        for finding in findings:
            label = f"{finding.level:<8} {finding.topic:<11} "
            show(label + indent(finding.text, " " * len(label)).lstrip())
    return int(any(finding.level == "problem" for finding in findings))


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands, flags and runs, as in: `source <(agensh completion bash)`

    Args:
        shell: Your shell.
    """
    from agensh_tui.cli.app import build

    print(build().generate_completion(shell=shell))
