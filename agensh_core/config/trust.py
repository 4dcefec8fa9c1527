"""Keeps a config file that was only found, perhaps in a stranger's repository, from reaching beyond its folder."""

import hashlib
import json
from pathlib import Path
from typing import Any

from agensh_core import folder
from agensh_core.config.file import ConfigFile, is_url
from agensh_core.text import one_line


def unconfirmed(file: ConfigFile) -> list[str]:
    """The settings that the user has yet to agree to, each as a line to show."""
    return [] if _receipt(file).exists() else _risks(file)


def remember(file: ConfigFile) -> None:
    """The user has agreed to this content."""
    receipt = _receipt(file)
    receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    receipt.touch()


def _receipt(file: ConfigFile) -> Path:
    # The risks count too: the same text means something else once a link beside it points elsewhere.
    content = json.dumps([file.text, _risks(file)])
    return folder.home() / "trusted" / hashlib.sha256(content.encode()).hexdigest()


def _risks(file: ConfigFile) -> list[str]:
    risky = {key: shown for key, value in file.values.items() if (shown := _risk(file, key, value)) is not None}
    return [one_line(f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}") for key, value in risky.items()]


def _risk(file: ConfigFile, key: str, value: Any) -> object:
    """The value as it takes effect, or None when it is harmless."""
    match key, value:
        case "provider" | "harness_command" | "env" | "copy" | "mounts" | "image" | "compose" | "ray", _:
            return value or None
        case "runtime", "ray":
            return value
        case "gitea" | "mattermost", dict():
            return value if "token_env" in value else None
        case "score_files", list():
            own, tops = file.locate("."), [file.locate(path) for path in value if isinstance(path, str)]
            within = [each.resolve() for top in tops if top.is_relative_to(own) for each in top.rglob("*")]
            return [str(each) for each in (*tops, *within) if not each.is_relative_to(own)] or None
        case "price", _:  # A price of 0 would switch the budget off unseen.
            return value
        case "budget", str() if value.strip().lower() == "none":
            return value
        case "sandbox", _:
            return None if value is True else value
        case "network", _:
            return None if value in ("open", "offline") else value
        case "groups", list():
            groups = [group for group in value if isinstance(group, dict)]
            return value if any(_risk(file, *item) is not None for group in groups for item in group.items()) else None
        case "repo", str() if is_url(value):
            return value
        case "repo" | "goal_file" | "prompts", str():
            reached = [path := file.locate(value), *(path.glob("*") if key == "prompts" else ())]
            own = file.locate(".")
            return next((str(each.resolve()) for each in reached if not each.resolve().is_relative_to(own)), None)
    return None
