"""Proposes a first `agensh.toml` for a project, from the files at its top."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agensh_core.config.file import read_text


class Recipe(NamedTuple):
    language: str
    setup: str
    check: str | None


@dataclass(frozen=True)
class Proposal:
    languages: tuple[str, ...]
    setup: str | None
    check: str | None


def propose(project: Path) -> Proposal:
    recipes = [recipe for detect in (_python, _node, _rust, _go) if (recipe := detect(project))]
    return Proposal(
        languages=tuple(recipe.language for recipe in recipes),
        setup=" && ".join(recipe.setup for recipe in recipes) or None,
        check=" && ".join(recipe.check for recipe in recipes if recipe.check) or None,
    )


def as_file(proposal: Proposal, goal: str | None, *, in_repository: bool) -> str:
    """Only keys that a found file may set without a question."""

    def line(key: str, value: str | None, example: str) -> str:
        return f"{key} = {json.dumps(value, ensure_ascii=False)}" if value else f'# {key} = "{example}"'

    return f"""\
# Settings for `agensh run`. A flag overrides the key of the same name: see `agensh run --help`.

{line("goal", goal, "Add CSV import, with tests")}
{line("repo", "." if in_repository else None, ".")}
workers = 8
time = "6h"
# budget = 20  # US dollars

# Runs in each clone before its first turn, and before each check.
{line("setup", proposal.setup, "make deps")}
# Main moves only if this passes.
{line("check", proposal.check, "make test")}

# Default: the harness that is found installed, and its usual model.
# harness = "claude"
# model = "..."
"""


def _python(project: Path) -> Recipe | None:
    if (project / "poetry.lock").exists():
        return Recipe("Python", "poetry install", "poetry run pytest -q")
    if (project / "uv.lock").exists():
        has_pytest = 'name = "pytest"' in (project / "uv.lock").read_text(errors="replace")
        extra = _test_extra(project)
        options = f" --extra {extra}" if extra else ""
        runner = "" if has_pytest else " --with pytest"
        return Recipe("Python", f"uv sync{options}", f"uv run{options}{runner} pytest -q")
    installs = [f"-r {name}" for name in ("requirements.txt", "requirements-dev.txt") if (project / name).exists()]
    if (project / "setup.py").exists() or re.search(r"^\[(project|build-system)]", _manifest(project), re.MULTILINE):
        installs.append(f"-e '.[{extra}]'" if (extra := _test_extra(project)) else "-e .")
    if not (installs or (project / "pyproject.toml").exists()):
        return None
    # The environment ignores itself, so that no worker commits it.
    environment = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
    install = " ".join([".venv/bin/pip install -q", *installs, "pytest"])
    return Recipe("Python", f"{environment} && {install}", ".venv/bin/python -m pytest -q")


def _manifest(project: Path) -> str:
    return read_text(path) if (path := project / "pyproject.toml").exists() else ""


def _test_extra(project: Path) -> str | None:
    try:
        extras = tomllib.loads(_manifest(project)).get("project", {}).get("optional-dependencies", {})
    except tomllib.TOMLDecodeError:
        return None
    return next((name for name in ("test", "tests", "testing", "dev") if name in extras), None)


def _node(project: Path) -> Recipe | None:
    if not (manifest := project / "package.json").exists():
        return None
    locks = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install",
        "bun.lock": "bun install --frozen-lockfile",
        "bun.lockb": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci",
    }
    setup = next((command for lock, command in locks.items() if (project / lock).exists()), "npm install")
    # `npm init` writes a test script that only fails. CI keeps a test runner from watching for changes.
    has_tests = re.search(r'"test"\s*:\s*"(?!echo \\"Error: no test)', read_text(manifest))
    return Recipe("Node", setup, f"CI=1 {setup.split()[0]} run test" if has_tests else None)


def _rust(project: Path) -> Recipe | None:
    return Recipe("Rust", "cargo fetch", "cargo test") if (project / "Cargo.toml").exists() else None


def _go(project: Path) -> Recipe | None:
    return Recipe("Go", "go mod download", "go test ./...") if (project / "go.mod").exists() else None
