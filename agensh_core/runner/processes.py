"""Finds and ends the processes below this runner. They are known by descent, never by name."""

import asyncio
import ctypes
import os
import sys
import time
from collections.abc import Callable, Container
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, keep a daemon that a worker starts among this runner's descendants."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> list[psutil.Process]:
    living = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def reap(but: Container[int]) -> None:
    """Collect the adopted orphans that have ended. asyncio waits for the children in `but` by itself."""
    for child in psutil.Process().children():
        if child.pid not in but:
            with suppress(ChildProcessError):
                os.waitpid(child.pid, os.WNOHANG)


async def kill(doomed: Callable[[psutil.Process], bool]) -> int:
    """Kill descendants until none is doomed, since one may fork while we look. Returns how many there were."""
    killed: set[int] = set()
    give_up = time.monotonic() + 10
    while (victims := list(filter(doomed, descendants()))) and time.monotonic() < give_up:
        for victim in victims:
            killed.add(victim.pid)
            with suppress(psutil.Error):
                victim.kill()
        await asyncio.sleep(0.01)
    return len(killed)


def describe(process: psutil.Process) -> dict[str, object]:
    with process.oneshot():
        cpu = process.cpu_times()
        return {
            "pid": process.pid,
            "parent": process.ppid(),
            "command": (" ".join(process.cmdline()) or process.name())[:500].encode(errors="replace").decode(),
            "age": max(0.0, time.time() - process.create_time()),
            "cpu_seconds": cpu.user + cpu.system + cpu.children_user + cpu.children_system,
            "memory": process.memory_info().rss,
        }
