"""Loads themes from their files, remembers the chosen one, and turns the roles of text into colours."""

import tomllib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.theme import Theme as Roles
from textual.color import Color, ColorParseError
from textual.theme import Theme

from agensh_core.assets import asset_folder
from agensh_core.errors import InputError
from agensh_core.folder import home
from agensh_core.text import did_you_mean
from agensh_tui.ink import WORKER_COLOURS

DEFAULT = "dark"


@dataclass(frozen=True)
class Colors:
    background: str
    surface: str
    cursor: str
    border: str
    text: str
    muted: str
    accent: str
    good: str
    warn: str
    bad: str
    info: str
    workers: tuple[str, ...]


@dataclass(frozen=True)
class Palette:
    name: str
    dark: bool
    colors: Colors

    @cached_property
    def console(self) -> Console:
        """Resolves the roles that `ink` puts on text."""
        c = self.colors
        roles = {role: Style(color=getattr(c, role)) for role in ("muted", "accent", "good", "warn", "bad", "info")}
        roles |= {f"worker{n}": Style(color=c.workers[n % len(c.workers)]) for n in range(WORKER_COLOURS)}
        roles |= {
            "faint": Style(color=c.border),
            "strong": Style(bold=True),
            "heading": Style(color=c.accent, bold=True),
            "key": Style(color=c.accent, bold=True),
            "alarm": Style(color=c.bad, bold=True),
            "thought": Style(color=c.muted, italic=True),
            "badge": Style(color=c.accent, bgcolor=c.background, bold=True, reverse=True),
            "match": Style(color=c.warn, bgcolor=c.background, reverse=True),
            "cursor": Style(bgcolor=c.cursor),
        }
        return Console(theme=Roles(roles, inherit=False))

    @property
    def theme(self) -> Theme:
        c = self.colors
        return Theme(
            self.name,
            primary=c.accent,
            secondary=c.info,
            accent=c.accent,
            success=c.good,
            warning=c.warn,
            error=c.bad,
            foreground=c.text,
            background=c.background,
            surface=c.surface,
            panel=c.surface,
            dark=self.dark,
            variables={
                "border": c.accent,
                "border-blurred": c.border,
                "text-muted": c.muted,
                "block-cursor-background": c.cursor,
                "block-cursor-foreground": c.text,
                "block-cursor-blurred-background": c.cursor,
                "scrollbar": c.border,
                "scrollbar-background": c.surface,
            },
        )


def load() -> dict[str, Palette]:
    """The shipped themes and the user's, which take the colours that they leave out from `dark` or `light`."""
    palettes: dict[str, Palette] = {}
    for folder in (asset_folder("themes"), home() / "themes"):
        for path in sorted(folder.glob("*.toml")):
            try:
                palettes[path.stem] = _read(path, palettes)
            except (OSError, ValueError, ColorParseError) as error:
                raise InputError(f"Cannot use the theme {path}: {error}") from error
    return palettes


def chosen() -> str:
    try:
        return (home() / "theme").read_text(errors="replace").strip()
    except OSError:
        return DEFAULT


def remember(name: str) -> None:
    home().mkdir(parents=True, exist_ok=True)
    (home() / "theme").write_text(f"{name}\n")


def _read(path: Path, known: dict[str, Palette]) -> Palette:
    table = tomllib.loads(path.read_text())
    dark, given = table.pop("dark", True), table.pop("colors", {})
    if table or not isinstance(dark, bool) or not isinstance(given, dict):
        raise ValueError("a theme has `dark = true` or `false`, a table [colors], and nothing else.")
    names = [field.name for field in fields(Colors)]
    for name, value in given.items():
        if name not in names:
            raise ValueError(f'there is no colour "{name}".{did_you_mean(name, names)}')
        several = value if isinstance(value, list) and value else [value]
        given[name] = tuple(map(_hex, several)) if name == "workers" else _hex(value)
    base = known.get("dark" if dark else "light")
    return Palette(path.stem, dark, replace(base.colors, **given) if base else Colors(**given))


def _hex(value: object) -> str:
    return Color.parse(str(value)).hex6
