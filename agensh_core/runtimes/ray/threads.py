"""Runs a blocking call that may never return."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
TIMEOUT = 120


async def off_loop(call: Callable[[], T]) -> T:
    """Not `asyncio.to_thread`, whose threads a hub would have to wait for before it could end."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wait_for(asyncio.wrap_future(outcome), TIMEOUT)
