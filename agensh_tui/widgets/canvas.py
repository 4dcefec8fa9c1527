"""A widget that shows lines of text, and repaints only those that have changed."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from rich.text import Text
from textual import getters
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from agensh_tui.themed import ThemedApp


class Canvas(Widget):
    app = getters.app(ThemedApp)

    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.auto_links = False
        self.lines: Sequence[Text] = ()

    def show(self, lines: Sequence[Text]) -> None:
        before, self.lines = self.lines, lines
        for y, (old, new) in enumerate(zip_longest(before, lines)):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        base, width = self.rich_style, self.size.width
        if y >= len(self.lines):
            return Strip.blank(width, base)
        return Strip(self.lines[y].render(self.app.palette.console)).apply_style(base).adjust_cell_length(width, base)


class Banner(Canvas):
    """As tall as the lines that a function draws for its width."""

    def __init__(self, draw: Callable[[int], Sequence[Text]], *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._draw = draw

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._draw(width))

    def on_resize(self) -> None:
        self.sync()

    def sync(self) -> None:
        lines = self._draw(self.size.width or self.app.size.width)
        if len(lines) != len(self.lines):
            self.refresh(layout=True)
        self.show(lines)
