"""Finds out what can be known of a cluster before a run starts, without loading Ray."""

import socket
from collections.abc import Mapping
from importlib.util import find_spec

from agensh_core.config import Config
from agensh_core.errors import InputError
from agensh_core.runtimes import survey as local

KNOCK_TIMEOUT = 10


def survey(config: Config, environ: Mapping[str, str]) -> local.Survey:
    """This machine is one of the nodes. The hub surveys the others as it sets them up."""
    require_extra()
    knock(config.ray.address)
    groups = config.groups if config.workers <= config.workers_per_node else ()
    share = {"workers": min(config.workers, config.workers_per_node), "groups": groups}
    return local.survey(config.model_copy(update=share), environ)


def require_extra() -> None:
    if not (find_spec("ray") and find_spec("cryptography")):
        raise InputError('runtime = "ray" needs the extra "ray". In a clone of Agensh, run: pip install ".[ray]"')


def knock(address: str) -> None:
    host, _, port = address.rpartition(":")
    try:  # Ray itself would try for many minutes.
        socket.create_connection((host.strip("[]"), int(port)), KNOCK_TIMEOUT).close()
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error.strerror or error}."
            " Start one with `ray start --head`, or name its head with --ray.address HOST:PORT."
        ) from error
