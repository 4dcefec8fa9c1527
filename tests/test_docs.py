"""The manual and the examples say what the code does."""

import re
from pathlib import Path

import pytest

from agensh_core.config.file import ConfigFile
from agensh_core.config.load import load

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def first_column(page, heading):
    section = (TOP / "docs" / page).read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE))


def in_source(folder, pattern):
    return {name for path in (TOP / folder).glob("*.py") for name in re.findall(pattern, path.read_text())}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_diagnosis_is_documented():
    rules = in_source("agensh_core/team/diagnosis", r'(?:rule=|if busy else )"(\w+_\w+|\w+(?=",\n +state))"')
    assert first_column("stuck-workers.md", "Diagnoses") == rules


def test_every_team_tool_is_documented():
    assert first_column("team.md", "Team tools") == in_source(
        "agensh_core/hub/tools", r"\n    async def (\w+)\((?!self)"
    )


@pytest.mark.parametrize("example", sorted((TOP / "examples").glob("*.toml")), ids=lambda example: example.name)
def test_every_example_loads(example):
    assert load(ConfigFile.read(example), {"goal": "A goal"}).workers > 1
