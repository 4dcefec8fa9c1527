"""Finds out, before a run starts, whether this machine can run its containers."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from agensh_core.config import Config
from agensh_core.errors import InputError
from agensh_core.network import Rules
from agensh_core.runtimes.compose import services
from agensh_core.runtimes.compose.engine import Engine, Machine
from agensh_core.runtimes.compose.project import Compose
from agensh_core.runtimes.local.installs import private_folders
from agensh_core.runtimes.local.memory import size
from agensh_core.runtimes.survey import SMALLEST_WORKER, USUAL_WORKER, Survey

_SERVICE_MEMORY = {"gitea": 300 * 1024**2, "mattermost": 1024**3}


def survey(config: Config, environ: Mapping[str, str]) -> Survey:
    """Raises InputError for settings that cannot work, and tells of a missing engine or Compose as the problem."""
    Rules.of(config.network)
    try:
        with closing(Engine.find(environ)) as engine:
            machine, compose = engine.machine, Compose.find(environ)
    except InputError as error:
        return Survey(problem=str(error))
    _check_mounts(config, environ, machine)
    if config.network == "host" and machine.is_virtual:
        raise InputError(
            'network = "host" would be the network of Docker\'s virtual machine. List what workers need instead,'
            ' as in ["localhost:5432"].'
        )
    visible = [
        f"the image {config.image}, under Docker {machine.version} and Compose {compose.version}",
        "its own clone and HOME, which are all that outlasts a restart",
        *(f"{mount} (read-only)" for mount in config.mounts),
    ]
    return Survey(visible=visible, warnings=list(_warnings(config, machine)))


def _check_mounts(config: Config, environ: Mapping[str, str], machine: Machine) -> None:
    private = private_folders(config, environ)
    for mount in config.mounts:
        path = Path(mount).resolve()
        held = [each for each in (*private.folders, machine.socket) if each and each.is_relative_to(path)]
        if objection := private.objection(path) or (held and f"it holds {held[0]}"):
            raise InputError(
                f"mounts cannot have {mount}: {objection}. Name only the files or folders that are needed."
            )


def _warnings(config: Config, machine: Machine) -> Iterator[str]:
    groups = config.groups or [config]
    needed = sum(group.workers * (USUAL_WORKER if group.harness else SMALLEST_WORKER) for group in groups)
    if (needed := needed + sum(_SERVICE_MEMORY[name] for name in services.wanted(config))) > machine.memory:
        yield f"This team needs about {size(needed)} of memory, and Docker has {size(machine.memory)}."
    if not machine.has_limits:
        yield "This engine cannot limit a container's memory, CPU or processes. Rootless Docker needs cgroup v2 for it."
