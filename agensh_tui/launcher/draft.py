"""What the new-run form does with its fields. Each function blocks, and imports the launch code when it is called."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from agensh_core.client import Run
from agensh_core.config import Config, trust
from agensh_core.config.file import ConfigFile
from agensh_core.config.load import load
from agensh_core.errors import InputError

if TYPE_CHECKING:
    from agensh_core.launch import Plan
    from agensh_core.launch.doctor import Finding

Fields = dict[str, str]
"""The settings that the user typed. The others come from `agensh.toml` here, or are the defaults."""


def inherited() -> dict[str, object]:
    """What an empty field would mean, where a file says so."""
    try:
        file = _file()
    except InputError:
        return {}
    return file.values if file else {}


def in_repository() -> bool:
    return any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents))


def examine(fields: Fields) -> list["Finding"]:
    from agensh_core.launch import doctor

    try:
        config = _config({"goal": "any"} | fields)
    except InputError as error:
        return [doctor.Finding("settings", "problem", str(error))]
    return doctor.examine(config, os.environ)


def plan(fields: Fields) -> "Plan":
    from agensh_core import launch

    return launch.plan(_config(fields), os.environ)


def start(planned: "Plan") -> Run:
    from agensh_core import launch
    from agensh_core.hub.spawn import start_hub

    run = launch.create(planned)
    start_hub(run.folder)
    return run


def _config(fields: Fields) -> Config:
    return load(_file(), fields)


def _file() -> ConfigFile | None:
    file = ConfigFile.found_in(Path.cwd())
    if file and (risks := trust.unconfirmed(file)):
        keys = ", ".join(risk.partition(" ")[0] for risk in risks)
        raise InputError(f"{file.path} sets {keys}, which you have not confirmed. Review it with: agensh doctor")
    return file
