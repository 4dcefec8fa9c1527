"""Stays with a run, in the console or by printing its progress, and then says how it stands."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from agensh_core import events as ev
from agensh_core.client import Run, View
from agensh_core.errors import HubGoneError
from agensh_core.team.commands import Stop
from agensh_tui.cli import ending, progress
from agensh_tui.cli.terminal import show


def in_console(run: Run, *, readonly: bool = False) -> int:
    from agensh_tui.app import run_console

    run_console(run, readonly=readonly)
    view = View(run)
    if view.alive and view.state.ending:
        show(f"{run.name} is saving its work…")
        run.stop()
    elif view.alive:
        show(f"{run.name} goes on without the console.", *ending.ways_back(run))
        return 0
    return ending.report(run)


def headless(run: Run, start: Callable[[], None] = lambda: None) -> int:
    """Start the hub with `start`, and print what happens until it is gone."""
    follow(run, start, progress.describe)
    show("")
    return ending.report(run)


def follow(run: Run, start: Callable[[], None], describe: Callable[[ev.Event], str | None]) -> bool:
    """Returns whether a signal asked for the run to stop."""
    state = View(run).state
    with _signals_mean_stop(run) as pass_on:
        start()
        pass_on()
        try:
            show(f"Following {run.name}.{' ' + ending.SCRIPTED if state.scripted else ''}")
            for event in run.events(state.seq, follow=True):
                if line := describe(event):
                    show(line)
        except BrokenPipeError:  # Nobody reads on, and a team must not spend unseen.
            if run.alive:
                run.stop()
            raise
        return pass_on()


@contextmanager
def _signals_mean_stop(run: Run) -> Iterator[Callable[[], bool]]:
    """Yields a function that passes on a signal that came before there was a hub to take it, and says if one came."""
    received: list[int] = []

    def pass_on() -> bool:
        if received:
            with suppress(HubGoneError):
                run.send(Stop())
        return bool(received)

    def handle(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            pass_on()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield pass_on
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
