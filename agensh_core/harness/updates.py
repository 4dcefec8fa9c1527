"""Follows a harness's `session/update` notifications, and picks out what belongs in the journal."""

import zlib
from collections.abc import Callable

import orjson
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError
from pydantic.alias_generators import to_camel

from agensh_core import events as ev
from agensh_core.text import one_line, tail

LAST_WORDS = 400
MOST_OPEN_CALLS = 64


class Lenient(BaseModel):
    """Reads just the fields that we use. Harnesses add kinds and values that ACP's own schema rejects."""

    model_config = ConfigDict(alias_generator=to_camel)


class _Update(Lenient):
    session_update: str
    tool_call_id: str = ""
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    raw_input: JsonValue = None
    raw_output: JsonValue = None
    content: JsonValue = None
    used: int = 0
    size: int = 0


class Tracker:
    def __init__(self, worker: str, record: Callable[[ev.Event], None]) -> None:
        self._worker = worker
        self._record = record
        self._calls: dict[str, ev.ToolCalled] = {}
        self._words = ""
        self._fill = -1

    def begin_turn(self) -> None:
        self._calls, self._words = {}, ""

    @property
    def last_words(self) -> str:
        return one_line(tail(self._words, LAST_WORDS))

    def take(self, raw: object) -> None:
        try:
            update = _Update.model_validate(raw)
        except ValidationError:
            return
        match update.session_update:
            case "agent_message_chunk":
                self._words = (self._words + _text(update.content))[-2 * LAST_WORDS :]
            case "tool_call":
                self._words = ""
                self._advance(update, known=None)
            case "tool_call_update" if known := self._calls.get(update.tool_call_id):
                self._advance(update, known)
            case "usage_update" if update.size > 0 and (fill := 50 * update.used // update.size) != self._fill:
                self._fill = fill
                self._record(ev.ContextMeasured(worker=self._worker, used=update.used, size=update.size))

    def _advance(self, update: _Update, known: ev.ToolCalled | None) -> None:
        over = update.status in ("completed", "failed")
        command = update.raw_input.get("command") if isinstance(update.raw_input, dict) else None
        title = command if isinstance(command, str) else update.title or "a tool"
        if not known or (update.raw_input and not over):
            call = ev.ToolCalled(
                actor=self._worker,
                worker=self._worker,
                id=update.tool_call_id[:200],
                title=one_line(title, 200) if command or update.title or not known else known.title,
                # A call whose input the harness keeps to itself must not look like a repeat.
                fingerprint=_fingerprint(update.raw_input or update.tool_call_id),
                shell=update.kind == "execute" or (known is not None and known.shell),
            )
            if call != known:
                self._calls[update.tool_call_id] = call
                self._record(call)
        if over:
            self._finish(update)
        elif len(self._calls) > MOST_OPEN_CALLS:
            self._finish(_Update.model_construct(session_update="", tool_call_id=next(iter(self._calls))))

    def _finish(self, update: _Update) -> None:
        call = self._calls.pop(update.tool_call_id)
        output = _text(update.content) or _text(update.raw_output)
        error = one_line(tail(output, 200)) if update.status == "failed" else None
        result = _fingerprint(output or update.raw_output)
        self._record(ev.ToolFinished(actor=call.actor, worker=call.worker, id=call.id, result=result, error=error))


def _text(content: JsonValue) -> str:
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case {"content": inner}:
            return _text(inner)
        case list():
            return "\n".join(map(_text, content))
    return ""


def _fingerprint(value: JsonValue) -> str:
    return f"{zlib.crc32(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)):08x}"
