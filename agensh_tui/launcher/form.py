"""The form for a new run, with what the doctor finds for it and the most that it can cost."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import getters, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Input, Label

from agensh_core.config import Config
from agensh_core.errors import AgenshError
from agensh_core.text import one_line, span
from agensh_tui import ink
from agensh_tui.background import in_thread
from agensh_tui.launcher import draft
from agensh_tui.launcher.findings import FindingRows
from agensh_tui.themed import ThemedApp
from agensh_tui.widgets.canvas import Banner
from agensh_tui.widgets.dialogs import Answer, Choose
from agensh_tui.widgets.pane import Pane

if TYPE_CHECKING:
    from agensh_core.launch import Plan

_DEFAULTS = {name: field.default for name, field in Config.model_fields.items()}
_FIELDS = {
    "goal": "what the team is to do",
    "repo": "a path or git URL; none starts empty",
    "workers": str(_DEFAULTS["workers"]),
    "harness": "the one found installed",
    "model": "the harness's usual one",
    "time": span(_DEFAULTS["time"]),
    "budget": f'{_DEFAULTS["budget"]:g} US dollars; "none" lifts it',
    "check": "a command that must pass before main moves",
    "sandbox": "yes",
}
"""Each field, with what it means when it is left empty."""
_PAUSE_IN_TYPING = 0.7


class NewRun(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,down", "app.focus_next"),
        Binding("shift+tab,up", "app.focus_previous"),
        Binding("escape,ctrl+c", "back"),
    ]
    app = getters.app(ThemedApp)

    def __init__(self) -> None:
        super().__init__()
        inherited = draft.inherited()
        self._inputs = {
            name: Input(placeholder=one_line(str(inherited.get(name, usual)), 200), compact=True, id=name)
            for name, usual in _FIELDS.items()
        }
        self._repo = "." if "repo" not in inherited and draft.in_repository() else ""
        self._findings = FindingRows()
        self._doctor = Pane(self._findings)
        self._examined: draft.Fields | None = None
        self._starting = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="form") as form:
            form.border_title = "New run"
            for name, field in self._inputs.items():
                yield Horizontal(Label(name), field)
        yield self._doctor
        hints = (("enter", " review and start"), ("tab", " next field"), ("esc", " back"))
        row = ink.join(ink.line((key, "key"), (label, "muted")) for key, label in hints)
        yield Banner(lambda _: [row], classes="hints")

    def on_mount(self) -> None:
        self._inputs["repo"].value = self._repo
        self.set_focus(self._inputs["goal"])
        self._doctor.tick(changed=True)
        self._pause = self.set_interval(_PAUSE_IN_TYPING, self._examine)
        self._examine()

    def on_input_changed(self) -> None:
        self._pause.reset()

    def on_input_submitted(self) -> None:
        self._review()

    def action_back(self) -> None:
        if self.is_active and not self._starting:
            self.app.pop_screen()

    @property
    def _fields(self) -> draft.Fields:
        return {name: typed for name, field in self._inputs.items() if (typed := field.value.strip())}

    def _examine(self) -> None:
        fields = {name: typed for name, typed in self._fields.items() if name != "goal"}
        # Examining a repository may contact its host, which a half-typed address must not do.
        typing_repo = self.focused is self._inputs["repo"] and self._examined is not None
        if fields != self._examined and not typing_repo:
            self._examined = fields
            self._show_findings(fields)

    @work(exclusive=True, group="doctor")
    async def _show_findings(self, fields: draft.Fields) -> None:
        self._findings.findings = await in_thread(partial(draft.examine, fields))
        self._doctor.tick(changed=True)

    @work(exclusive=True, group="review")
    async def _review(self) -> None:
        if self._starting:
            return
        try:
            planned = await in_thread(partial(draft.plan, self._fields))
        except AgenshError as error:
            self.app.toast(str(error), "error")
            return
        terms = [*(f"{label:<11} {value}" for label, value in planned.lines), *(f"▲ {w}" for w in planned.warnings)]
        dialog = Choose("Start this run?", "\n".join(terms), [Answer("y", "start", partial(self._start, planned))])
        await self.app.push_screen(dialog, Choose.carry_out)

    @work(group="start")
    async def _start(self, planned: "Plan") -> None:
        self._starting = True
        self.app.toast("Starting the run…")
        try:
            self.app.exit(await in_thread(partial(draft.start, planned)))
        except AgenshError as error:
            self._starting = False
            self.app.toast(str(error), "error")
