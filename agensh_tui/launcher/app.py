"""The launcher: it ends with the run that the user picked or started."""

from typing import ClassVar

from rich.text import Text
from textual import getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from agensh_core.client import POLL, Run
from agensh_core.folder import RunFolder
from agensh_tui import ink, keys
from agensh_tui.launcher.form import NewRun
from agensh_tui.launcher.runs import RunRows
from agensh_tui.themed import ThemedApp
from agensh_tui.widgets.canvas import Banner
from agensh_tui.widgets.pane import Pane


class RunList(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings("open", "theme", "leave"),
        Binding("n", "new", priority=True),
    ]
    app = getters.app(ThemedApp)

    def __init__(self) -> None:
        super().__init__()
        self._pane = Pane(RunRows())

    def compose(self) -> ComposeResult:
        title = ink.line((" agensh ", "badge"), ("  a team of coding agents with no orchestrator", "muted"))
        yield Banner(lambda _: [title], classes="header")
        yield self._pane
        yield Banner(self._hints, classes="hints")

    def on_mount(self) -> None:
        self.set_interval(POLL, lambda: self._pane.tick(changed=False))

    def on_row_list_opened(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if not (listed := self._pane.list.selected):
            return
        if isinstance(listed.status, str):
            self.app.toast(listed.status, "error")
        else:
            self.app.exit(Run(RunFolder.named(listed.name)))

    async def action_new(self) -> None:
        await self.app.push_screen(NewRun())

    def _hints(self, width: int) -> list[Text]:
        keymap, new = self.app.keys, ink.clickable(ink.line(("n", "key"), (" new run", "muted")), "screen.new")
        return [ink.spread(ink.join([keymap.hint("open"), new, keymap.hint("theme")]), keymap.hint("leave"), width)]


class Launcher(ThemedApp[Run]):
    TITLE = "agensh"

    def get_default_screen(self) -> RunList:
        return RunList()
