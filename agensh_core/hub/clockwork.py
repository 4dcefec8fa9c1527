"""Records what the passing of time calls for, and watches the host for sleep and a full disk."""

import asyncio
import shutil
import time
from pathlib import Path

from agensh_core import events as ev
from agensh_core.journal.journal import Journal
from agensh_core.team import schedule

LEAST_FREE_DISK = 256 * 1024**2
LARGEST_DRIFT = 5.0


async def keep_schedule(journal: Journal) -> None:
    while True:
        await journal.until(lambda: schedule.due(journal.state, journal.now))
        journal.record(*schedule.due(journal.state, journal.now))
        await asyncio.sleep(0)


async def watch_host(journal: Journal, folder: Path) -> None:
    state = journal.state
    while True:
        await asyncio.sleep(1)
        if not state.ticking:
            continue
        if (free := shutil.disk_usage(folder).free) < LEAST_FREE_DISK:
            reason = f"The disk is nearly full: {free >> 20} MiB are free at {folder}. Make room, then resume."
            journal.record(schedule.pause(state, "disk", reason))
        elif abs((time.time() - state.time) - (journal.now - state.clock)) > LARGEST_DRIFT:
            journal.record(ev.ClockSynced())
