"""The bundled task: the tools of `gizmo`, each with its specification, its source and its tests."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA = Path(__file__).with_name("data")
SPEC = "SPEC.md"
ALIASES = "gizmo/aliases.py"


@dataclass(frozen=True)
class Slip:
    """A mistake that the examples do not catch, and an input that does."""

    right: str
    wrong: str
    text: str
    expected: str


@dataclass(frozen=True)
class Lore:
    """A board entry that a worker may come to write."""

    kind: str
    text: str
    detail: str
    probe: str = ""
    """Python code that shows it to be true."""


@dataclass(frozen=True)
class Piece:
    name: str
    place: int
    about: str
    rule: str
    examples: dict[str, str]
    code: str
    alias: str | None = None
    topic: str | None = None
    """The key of the lore that helps to build it."""
    slip: Slip | None = None

    @property
    def path(self) -> str:
        return f"gizmo/tools/{self.name}.py"

    @property
    def test_path(self) -> str:
        return f"tests/test_{self.name}.py"

    @property
    def specification(self) -> str:
        alias = f" Its alias is `{self.alias}`." if self.alias else ""
        examples = "".join(f"\n    {text!r} gives {result!r}" for text, result in self.examples.items())
        return f"## {self.name}\n\n{self.about} {self.rule}{alias}\n{examples}"

    def source(self, *, slipped: bool = False) -> str:
        code = self.code.replace(self.slip.right, self.slip.wrong) if self.slip and slipped else self.code
        gap = "\n" * code.startswith("def ")
        return f'"""{self.about}"""\n\n{gap}{code}\n\nEXAMPLE = {next(iter(self.examples))!r}\n'

    def tests(self, *, slipped: bool = False) -> str:
        cases = self.examples | ({self.slip.text: self.slip.expected} if self.slip and not slipped else {})
        checks = "".join(f"        self.assertEqual(run({text!r}), {result!r})\n" for text, result in cases.items())
        return (
            f"import unittest\n\nfrom gizmo.tools.{self.name} import run\n\n\n"
            f"class Test{self.name.title()}(unittest.TestCase):\n    def test_examples(self):\n{checks}"
        )


def read(name: str) -> str:
    return (DATA / name).read_text(encoding="utf-8")


@cache
def pieces() -> dict[str, Piece]:
    """All tools by name, in their order."""
    found = []
    for file in (DATA / "tools").glob("*.toml"):
        for name, table in tomllib.loads(read(f"tools/{file.name}")).items():
            slip = Slip(**table.pop("slip")) if "slip" in table else None
            found.append(Piece(name, slip=slip, **table))
    return {piece.name: piece for piece in sorted(found, key=lambda piece: piece.place)}


@cache
def lore() -> dict[str, Lore]:
    return {topic: Lore(**table) for topic, table in tomllib.loads(read("lore.toml")).items()}


def specification(tools: int) -> str:
    """The goal, for the first so many tools."""
    chosen = list(pieces().values())[:tools]
    return read("goal.md").format(count=len(chosen), tools="\n\n".join(piece.specification for piece in chosen))


def asked_for(spec: str) -> list[Piece]:
    return [pieces()[name] for name in re.findall(r"^## (\w+)$", spec, re.MULTILINE) if name in pieces()]
