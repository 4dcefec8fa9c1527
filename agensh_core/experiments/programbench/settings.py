"""Turns a task and the user's settings into those of an ordinary run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agensh_core.config import Config
from agensh_core.config.file import ConfigFile
from agensh_core.config.keys import flag_for
from agensh_core.config.load import load
from agensh_core.errors import InputError
from agensh_core.experiments.programbench import cleanroom
from agensh_core.experiments.programbench.tasks import Task

BRIEF = Path(__file__).with_name("brief.md")
_FIXED = (
    *("goal", "goal_file", "repo", "copy", "mounts", "setup", "runtime", "sandbox", "image", "network"),
    *("score", "score_files"),
)
"""The task decides these. In a config file they are passed over, so that one file serves all kinds of run."""
_USUAL = {
    "check": "chmod +x compile.sh && ./compile.sh && test -f executable",
    "score_every": "30m",
}


def for_task(task: Task, file: ConfigFile | None, flags: Mapping[str, Any], environ: Mapping[str, str]) -> Config:
    if fixed := next((key for key in _FIXED if key in flags), None):
        raise InputError(f"{flag_for([fixed])}: a ProgramBench task decides this. Leave it out.")
    written = {key: value for key, value in (file.values if file else {}).items() if key not in (*_FIXED, "check")}
    base = ConfigFile(file.path if file else BRIEF, file.text if file else "", _USUAL | written)
    config = load(base, {**flags, "goal": BRIEF.read_text(encoding="utf-8")}, environ=environ)
    if config.auth == "login":
        raise InputError("ProgramBench allows no internet, and a login needs it. Use a key, with --auth key.")
    own = {
        "runtime": "compose",
        "image": cleanroom.seal(task, environ),
        "network": "offline",
        "setup": "echo /executable >>.git/info/exclude",
        "compose": config.compose.model_copy(update={"user": config.compose.user or "agent"}),
    }
    return config.model_copy(update=own)
