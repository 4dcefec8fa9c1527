"""Finds the folders that sit at the top of a checkout and inside the package in a wheel."""

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).parent


def asset_folder(name: Literal["compose", "prompts", "themes"]) -> Path:
    packaged = PACKAGE / "_assets" / name
    return packaged if packaged.is_dir() else PACKAGE.parent / name
