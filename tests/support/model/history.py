"""Compares a worker's conversation with the one that it sent before."""

from itertools import takewhile

from tests.support.model.request import Item

History = tuple[Item, ...]


def added(old: History, new: History) -> History:
    return new[_shared(old, new) :]


def rewrite(old: History, new: History, *, interrupted: bool) -> str | None:
    """Describes a change to the past, which would cost a real provider's cache. None if there is none."""
    kept = _shared(old, new)
    if kept == len(old) or all(item.kind == "user" for item in new):  # The latter is a fresh context.
        return None
    if interrupted and _only_cuts_the_last_turn(old, new, kept):
        return None
    return f"item {kept} was {old[kept]} and is now {new[kept] if kept < len(new) else 'gone'}"


def _only_cuts_the_last_turn(old: History, new: History, kept: int) -> bool:
    """A harness may drop a cancelled turn, or merge its prompt into the next, but not reword its results."""
    results = {item.call_id: item for item in old if item.kind == "result"}
    return (
        all(item.kind != "assistant" for item in old[kept:])
        and any(item.kind == "user" and item not in old[kept:] for item in new[kept:])
        and all(results.get(item.call_id, item) == item for item in new if item.kind == "result")
    )


def _shared(old: History, new: History) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
