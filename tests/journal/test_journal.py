import asyncio
import sqlite3
from contextlib import closing

import pytest

from agensh_core import events as ev
from agensh_core.errors import AgenshError
from agensh_core.journal.history import History
from agensh_core.journal.journal import Journal
from agensh_core.tasks import alongside
from agensh_core.team import board
from tests.support.desk import stored_run


class Stopwatch:
    seconds = 0.0

    def __call__(self):
        return self.seconds


@pytest.fixture
def folder(tmp_path):
    return stored_run(tmp_path / "run")


def test_the_clock_stands_still_before_the_start_in_a_pause_and_between_hubs(folder):
    watch = Stopwatch()
    with closing(Journal(folder.journal, watch)) as journal:
        for event in (ev.RunStarted(), ev.RunPaused(cause="operator", reason=""), ev.RunResumed(), ev.ClockSynced()):
            watch.seconds += 100
            journal.record(event)
        assert journal.now == 200
    watch.seconds += 5000
    with closing(Journal(folder.journal, watch)) as journal:
        watch.seconds += 3
        journal.record(ev.HubStarted())
        assert journal.now == 200


def test_a_full_disk_loses_the_whole_transaction_and_nothing_else(folder):
    with closing(Journal(folder.journal)) as journal:
        journal.record(board.write(journal.state, "w1", "FACT", "Before"))
        journal._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError, match="full"):
            journal.record(ev.Warned(text="Lost"), board.write(journal.state, "w1", "FACT", "Lost", "x" * 20_000))
        assert journal.state == journal.history.state()

        journal._db.execute("PRAGMA max_page_count = 100000")
        journal.record(board.write(journal.state, "w1", "FACT", "After"))
        assert [(entry.id, entry.text) for entry in journal.history.entries(0)] == [(1, "Before"), (2, "After")]


def test_a_run_from_a_newer_version_is_refused_and_left_untouched(folder):
    with closing(sqlite3.connect(folder.journal)) as db:
        db.execute("PRAGMA user_version = 99")
    before = folder.journal.read_bytes()
    for opener in (History, Journal):
        with pytest.raises(AgenshError, match=r"has format 99.*Upgrade"):
            opener(folder.journal)
    assert folder.journal.read_bytes() == before


def test_a_file_that_is_no_journal_is_a_clear_error(tmp_path):
    (tmp_path / "journal.db").write_text("not a database " * 100)
    with pytest.raises(AgenshError, match="Cannot read the journal"):
        History(tmp_path / "journal.db")


async def test_a_condition_that_raises_fails_only_the_task_that_waits_on_it(folder):
    with closing(Journal(folder.journal)) as journal:
        async with alongside(journal.beat()):
            broken = asyncio.create_task(journal.until(lambda: journal.state.started and 1 / 0))
            sound = asyncio.create_task(journal.until(lambda: journal.state.pause))
            await asyncio.sleep(0)
            journal.record(ev.RunStarted())
            with pytest.raises(ZeroDivisionError):
                await broken
            journal.record(ev.RunPaused(cause="operator", reason=""))
            await asyncio.wait_for(sound, 60)
