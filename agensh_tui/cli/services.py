"""The command that leads to a run's Gitea or Mattermost."""

import os
from typing import Literal

from agensh_core.client import Run
from agensh_core.errors import InputError
from agensh_tui.cli.options import RunName
from agensh_tui.cli.terminal import columns, show


def open_(service: Literal["gitea", "mattermost"] | None = None, /, *, down: bool = False, run: RunName = None) -> None:
    """Give the address and login of `gitea` or `mattermost`. For a run that is not live, start it again first.

    Args:
        service: Which of the two.
        down: Stop whatever Docker still runs for a run that is not live. Its data stays until `rm`.
    """
    from agensh_core.runtimes.compose.logins import ADMIN
    from agensh_core.runtimes.compose.visit import open_service, take_down

    with Run.find(run) as found:
        if down:
            if found.alive:
                raise InputError(f"{found.name} is live, and its services stop with it: agensh stop --run {found.name}")
            with found.folder.locked():
                take_down(found.folder, os.environ, volumes=False)
            show(f"Nothing of {found.name} is running.")
        elif service is None:
            raise InputError("Say which: agensh open gitea, or agensh open mattermost")
        elif (visit := open_service(found, service, os.environ, show)).login is None:
            show(visit.url)
        else:
            show(*columns([("Address", visit.url), ("User", ADMIN), ("Password", visit.login.password)]))
            if not found.alive:
                show(f"It stays up until: agensh open --down --run {found.name}")
