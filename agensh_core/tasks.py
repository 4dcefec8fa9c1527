"""Two ways to own tasks that asyncio leaves out."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Coroutine
from contextlib import asynccontextmanager
from typing import Any


async def first(*awaitables: Awaitable[object]) -> None:
    """Wait for whichever ends first, and raise its error if it has one.

    The other coroutines are cancelled. A future or task that was passed in is left running.
    """
    tasks = [asyncio.ensure_future(awaitable) for awaitable in awaitables]
    own = [task for task, awaitable in zip(tasks, awaitables, strict=True) if task is not awaitable]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await _cancel(own)
    for task in done:
        task.result()


@asynccontextmanager
async def alongside(*coroutines: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run coroutines for as long as the block lasts. The error of one that failed is raised when it ends."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        yield
    finally:
        await _cancel(tasks)
    for task in tasks:
        if not task.cancelled():
            task.result()


async def _cancel(tasks: list[asyncio.Task[object]] | list[asyncio.Future[object]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
