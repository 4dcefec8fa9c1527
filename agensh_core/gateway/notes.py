"""Appends mid-turn notes to tool results, so that each request's history stays a prefix of the next."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agensh_core.config.schema import Api
from agensh_core.gateway.wire import at, list_at, text_at

_REMEMBERED = 256


@dataclass(frozen=True)
class _Result:
    """One tool result, inside the parsed request that it is a part of."""

    call: str
    holder: dict[str, Any]
    field: str
    text_type: str = "text"

    def append(self, note: str) -> None:
        content = self.holder.get(self.field)
        if not isinstance(content, list):
            self.holder[self.field] = f"{content or ''}\n\n{note}"
        elif content and isinstance(at(content[-1], "text"), str):
            # Not a part of its own: harnesses send one text now as a string, now as a list with a cache mark.
            content[-1]["text"] += f"\n\n{note}"
        else:
            content.append({"type": self.text_type, "text": note})


@dataclass(frozen=True)
class Results:
    """The tool results of one request."""

    by_call: Mapping[str, _Result]
    """The first result of each call. In Codex's code mode a call can get another, later on."""
    unanswered: str | None
    """The newest call with a result, unless the model has spoken since, and so has seen it."""

    @classmethod
    def of(cls, api: Api, request: object) -> "Results":
        by_call: dict[str, _Result] = {}
        unanswered = None
        for item in list_at(request, "input" if api == "responses" else "messages"):
            if _is_from_the_model(item):
                unanswered = None
            for result in _results_in(api, item):
                takes_text = isinstance(result.holder.get(result.field), str | list | None)
                if result.call and takes_text and result.call not in by_call:
                    by_call[result.call] = result
                    unanswered = result.call
        return cls(by_call, unanswered)

    def append(self, notes: Mapping[str, str]) -> bool:
        """Change the parsed request in place, and say whether there was anything to change."""
        noted = [result for call, result in self.by_call.items() if notes.get(call)]
        for result in noted:
            result.append(notes[result.call])
        return bool(noted)


class Forwarded:
    """Remembers which of one worker's latest tool results have gone to the provider."""

    def __init__(self) -> None:
        self._calls: deque[str] = deque(maxlen=_REMEMBERED)
        self._saw_a_turn = False

    def add(self, results: Results, *, turn: bool) -> str | None:
        """Record a request that is about to go, and name the call that may take a new note."""
        known = set(self._calls)
        new = [call for call in list(results.by_call)[-_REMEMBERED // 4 :] if call not in known]
        self._calls.extend(new)
        # What the first turn holds may have been forwarded before the gateway was restarted.
        fresh = turn and self._saw_a_turn and results.unanswered in new
        self._saw_a_turn |= turn
        return results.unanswered if fresh else None


def _is_from_the_model(item: object) -> bool:
    kind = text_at(item, "type")
    return at(item, "role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _results_in(api: Api, item: object) -> Iterator[_Result]:
    if not isinstance(item, dict):
        return
    if api == "chat" and item.get("role") == "tool":
        yield _Result(text_at(item, "tool_call_id"), item, "content")
    elif api == "responses" and item.get("type") in ("function_call_output", "custom_tool_call_output"):
        yield _Result(text_at(item, "call_id"), item, "output", "input_text")
    elif api == "messages":
        for block in list_at(item, "content"):
            if isinstance(block, dict) and block.get("type") == "tool_result":
                yield _Result(text_at(block, "tool_use_id"), block, "content")
