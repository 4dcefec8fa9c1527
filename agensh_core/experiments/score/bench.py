"""The process behind `afterwards.py`: as much of a hub as one runner needs, in a folder that it throws away."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agensh_core import events as ev
from agensh_core.config.schema import Service
from agensh_core.errors import AgenshError
from agensh_core.experiments.score.afterwards import Request
from agensh_core.experiments.score.judge import Judge
from agensh_core.folder import RunFolder, home
from agensh_core.forge.branches import Branches
from agensh_core.forge.http import GitServer
from agensh_core.forge.repository import Repository
from agensh_core.harness.preset import load_presets
from agensh_core.hub.door import runner_door
from agensh_core.hub.runners import Runners
from agensh_core.hub.serving import serving, unix_listener
from agensh_core.hub.tunnel import Tunnels
from agensh_core.journal import store
from agensh_core.journal.journal import Journal
from agensh_core.launch import removal
from agensh_core.runtimes.base import Site
from agensh_core.runtimes.choose import runtime_for
from agensh_core.tasks import first
from agensh_core.text import one_line


async def score_all(original: RunFolder, scratch: RunFolder, door: Path, request: Request) -> None:
    off = Service(enabled=False)
    config = request.config.model_copy(update={"gitea": off, "mattermost": off})
    store.create(scratch.journal, ev.RunCreated(seq=1, name=original.name, config=config, base=request.commits[0]))
    with closing(Journal(scratch.journal)) as journal:
        runtime = runtime_for(Site(config, scratch, door, os.environ, scripted=False, step=_unheard, warn=_unheard))
        runners, repository = Runners(runtime), Repository(original.repository)
        tunnels = Tunnels(journal, load_presets(home() / "presets"), os.environ)
        app = runner_door(runners, GitServer(repository, Branches(journal, repository)), [tunnels.route])
        judge = Judge(runners, config, {name: os.environ[name] for name in config.env})
        async with serving(app, unix_listener(door)), runtime.open():
            for commit in request.commits:
                print((await judge.score(commit)).model_dump_json(), flush=True)


def _unheard(_: str) -> None:
    """Scoring starts no service, and has no journal for the runtime's progress."""


@contextmanager
def _scratch_folder(original: RunFolder) -> Iterator[RunFolder]:
    """Always the same one, so that it also clears away what a killed process has left."""
    turn, scratch = RunFolder(original.bench.path.parent), original.bench
    turn.path.mkdir(exist_ok=True)
    if turn.hub():
        raise AgenshError(f"{original.name} is being scored already. Wait for that to end.")
    with turn.locked():
        removal.discard(scratch)
        scratch.path.mkdir()
        try:
            yield scratch
        finally:
            removal.discard(scratch)


async def _hung_up() -> None:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(sys.stdin)


if __name__ == "__main__":
    asked, run_folder = Request.model_validate_json(sys.stdin.readline()), RunFolder(Path(sys.argv[1]))
    try:
        with (
            _scratch_folder(run_folder) as folder,
            tempfile.TemporaryDirectory(prefix="agensh-", dir="/tmp") as sockets,
        ):
            asyncio.run(first(score_all(run_folder, folder, Path(sockets, "door/hub.sock"), asked), _hung_up()))
    except AgenshError as error:
        print(one_line(str(error)))
