"""Finds the real harnesses that `.ci/install-harnesses` installed, and never one that merely is on PATH."""

import os
from pathlib import Path

import pytest

from agensh_core.harness.preset import load_presets

# Read on import, before any test moves HOME.
TOOLS = Path(os.environ.get("AGENSH_TEST_TOOLS") or Path.home() / ".cache/agensh-test-tools").absolute()
REQUIRED = {name.strip() for name in os.environ.get("AGENSH_TEST_REQUIRE", "").split(",")}


def require_harness(name: str) -> Path:
    """The folder that holds this preset's program. Without it the test skips, or fails if it is required."""
    folder = TOOLS / "bin"
    if not (folder / load_presets(None)[name].program).exists():
        give_up = pytest.fail if name in REQUIRED else pytest.skip
        give_up(f"{name} is not in {folder}. Run .ci/install-harnesses, which needs npm for some harnesses.")
    return folder
