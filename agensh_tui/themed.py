"""What the console and the launcher share: themes, keys and harmless toasts."""

import os
from pathlib import Path
from typing import ClassVar, TypeVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.notifications import SeverityLevel

from agensh_core.text import one_line
from agensh_tui import themes
from agensh_tui.keys import Keymap

T = TypeVar("T")


class ThemedApp(App[T], inherit_bindings=False):
    CSS_PATH = Path(__file__).with_name("console.tcss")
    BINDINGS: ClassVar[list[BindingType]] = []
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    NOTIFICATION_TIMEOUT = 4

    def __init__(self) -> None:
        self.keys, self.palettes = Keymap.load(), themes.load()
        # Only in its ANSI mode does Textual answer NO_COLOR with no colour, and not with shades of grey.
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        self.animation_level = "none"
        for palette in self.palettes.values():
            self.register_theme(palette.theme)
        self.theme = name if (name := themes.chosen()) in self.palettes else themes.DEFAULT

    def on_load(self) -> None:
        self.set_keymap(self.keys.remapped)

    @property
    def palette(self) -> themes.Palette:
        return self.palettes[self.theme]

    def footer(self) -> ComposeResult:
        """What every screen has above its hints."""
        return ()

    def toast(self, text: str, severity: SeverityLevel = "information") -> None:
        seconds = self.NOTIFICATION_TIMEOUT * (2 if severity == "error" else 1)
        self.clear_notifications()
        self.notify(one_line(text, 500), severity=severity, markup=False, timeout=seconds)

    def choose_theme(self, name: str) -> None:
        self.theme = name
        try:
            themes.remember(name)
        except OSError as error:
            self.toast(f"The theme is {name}, but the choice cannot be saved: {error}", "warning")
        else:
            self.toast(f"The theme is {name}.")

    def action_next_theme(self) -> None:
        names = list(self.palettes)
        self.choose_theme(names[(names.index(self.theme) + 1) % len(names)])
