"""Stores a planned run: its folder, its repository and the first events of its journal."""

import re
import shutil
import time
import unicodedata
from contextlib import closing, suppress
from itertools import count

from agensh_core import events as ev
from agensh_core.client import Run
from agensh_core.config import Config
from agensh_core.errors import InputError
from agensh_core.folder import RunFolder
from agensh_core.journal import store
from agensh_core.launch import source
from agensh_core.launch.planning import Plan


def create(plan: Plan, name: str | None = None, scripted: bool = False) -> Run:
    """The run is ready for `start_hub`. A failure leaves nothing behind."""
    folder = _take(name) if name is not None else _take_unused("demo" if scripted else _name_for(plan.config))
    try:
        _fill(folder, plan, scripted)
    except BaseException:
        shutil.rmtree(folder.path)
        raise
    return Run(folder)


def check_name(name: str) -> None:
    """Lets a caller refuse a name before it asks the user anything."""
    if RunFolder.named(name).path.exists():
        raise _taken(name)


def _take(name: str) -> RunFolder:
    folder = RunFolder.named(name)
    folder.path.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.path.mkdir(mode=0o700)
    except FileExistsError:
        raise _taken(name) from None
    return folder


def _take_unused(stem: str) -> RunFolder:
    numbers = count(2)
    name = stem
    while True:
        with suppress(InputError):
            return _take(name)
        name = f"{stem}-{next(numbers)}"


def _taken(name: str) -> InputError:
    return InputError(f'A run is already named "{name}". Pick another name, or delete it with: agensh rm {name}')


def _name_for(config: Config) -> str:
    project = re.split("[/:]", (config.repo or "").rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return _slug(project) or _slug(config.goal) or "run"


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain)[:4])[:40].rstrip("-")


def _fill(folder: RunFolder, plan: Plan, scripted: bool) -> None:
    config, start = plan.config, plan.start or plan.config.repo
    found = source.inspect(start) if start else None
    if config.repo is not None:
        config = config.model_copy(update={"repo": source.without_login(config.repo)})
    base = source.import_head(found, folder.repository)

    now, empty = time.time(), not (found and found.head)
    created = ev.RunCreated(seq=1, time=now, name=folder.name, config=config, base=base, empty=empty, scripted=scripted)
    # A journal is what makes a folder a run, so nobody may see one that is half written.
    draft = folder.journal.with_suffix(".new")
    store.create(draft, created)
    with closing(store.connect(draft, "rw")) as db:
        store.append(db, [ev.Warned(seq=seq, time=now, text=text) for seq, text in enumerate(plan.warnings, 2)])
    draft.rename(folder.journal)
