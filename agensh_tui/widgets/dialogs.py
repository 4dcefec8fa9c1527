"""Dialogs that pick among a few answers, or take a line of text."""

from collections.abc import Awaitable, Callable, Sequence
from inspect import isawaitable
from typing import ClassVar, NamedTuple, TypeVar

from rich.text import Text
from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from agensh_core.errors import AgenshError
from agensh_core.text import one_line
from agensh_tui import ink
from agensh_tui.widgets.canvas import Banner

T = TypeVar("T")


class Answer(NamedTuple):
    key: str
    label: str
    then: Callable[[], object]


class Dialog(ModalScreen[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "cancel", priority=True)]

    def __init__(self, title: str, explanation: str) -> None:
        super().__init__()
        self._title, self._explanation = title, explanation

    def frame(self) -> Vertical:
        frame = Vertical(classes="dialog")
        frame.border_title = Content(one_line(self._title, 200))
        return frame

    def explanation(self, width: int) -> list[Text]:
        return [*ink.hang("", ink.lines(self._explanation[:2_000]), width, most=16), Text()]

    def action_cancel(self) -> None:
        if self.is_active:
            self.dismiss()


class Decision(Dialog[Callable[[], object]]):
    """Its result is what to do next."""

    @staticmethod
    async def carry_out(then: Callable[[], object] | None) -> None:
        """The callback to push it with."""
        if then and isawaitable(pending := then()):
            await pending

    def decide(self, then: Callable[[], object]) -> None:
        # Keys that were typed ahead can still arrive after the dialog is dismissed.
        if self.is_active:
            self.dismiss(then)


class Choose(Decision):
    def __init__(self, title: str, explanation: str, answers: Sequence[Answer]) -> None:
        super().__init__(title, explanation)
        self._answers = {answer.key: answer for answer in answers}

    def compose(self) -> ComposeResult:
        hints = [_hint(key, answer.label, f"answer('{key}')") for key, answer in self._answers.items()]
        row = ink.join([*hints, _hint("esc", "cancel", "cancel")], "   ")
        with self.frame():
            yield Banner(lambda width: [*self.explanation(width), *ink.wrap(row, width)])

    def on_key(self, event: events.Key) -> None:
        if event.key in self._answers:
            event.stop()
            self.action_answer(event.key)

    def action_answer(self, key: str) -> None:
        self.decide(self._answers[key].then)


class Ask(Dialog[None]):
    """Stays open until `submit` takes the text, so that a refusal costs no retyping."""

    def __init__(self, title: str, explanation: str, submit: Callable[[str], Awaitable[None]], value: str = "") -> None:
        super().__init__(title, explanation)
        self._submit, self._error, self._busy = submit, "", False
        self._input = Input(value, compact=True)
        self._footer = Banner(self._draw_footer)

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Banner(self.explanation)
            yield self._input
            yield self._footer

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def on_input_submitted(self) -> None:
        self.action_send()

    @work
    async def action_send(self) -> None:
        if self._busy:
            return
        self._busy = True
        try:
            await self._submit(self._input.value.strip())
        except AgenshError as error:
            self._error, self._busy = str(error), False
            self._footer.sync()
        else:
            self.action_cancel()

    def _draw_footer(self, width: int) -> list[Text]:
        error = ink.hang(("✗ ", "bad"), ink.lines(self._error, "bad"), width, most=4) if self._error else []
        return [*error, Text(), ink.join([_hint("enter", "send", "send"), _hint("esc", "cancel", "cancel")], "   ")]


def _hint(key: str, label: str, action: str) -> Text:
    return ink.clickable(ink.line((key, "key"), f" {label}"), f"screen.{action}")
