"""Caches folded state, so that opening a long run costs no more than opening a short one."""

import sqlite3
import zlib
from functools import cache

from pydantic import TypeAdapter

from agensh_core.assets import PACKAGE
from agensh_core.team.state import State

EVERY = 5_000


def save(db: sqlite3.Connection, state: State) -> None:
    body = zlib.compress(_adapter().dump_json(state), 1)
    with db:
        db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)", (state.seq, _fold_version(), body))


def latest(db: sqlite3.Connection, until: int) -> State | None:
    row = db.execute(
        "SELECT body FROM snapshots WHERE seq <= ? AND fold = ? ORDER BY seq DESC LIMIT 1",
        (until, _fold_version()),
    ).fetchone()
    return _adapter().validate_json(zlib.decompress(row[0])) if row else None


@cache
def _adapter() -> TypeAdapter[State]:
    return TypeAdapter(State)


@cache
def _fold_version() -> int:
    """A snapshot counts only for the very code that made it, so nobody has a version number to forget."""
    sources = (path for package in ("config", "events", "team") for path in (PACKAGE / package).rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(sources)))
