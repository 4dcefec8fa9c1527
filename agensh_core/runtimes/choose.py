"""Picks the runtime that a run's settings name."""

from agensh_core.runtimes.base import Runtime, Site
from agensh_core.runtimes.local import LocalRuntime


def runtime_for(site: Site) -> Runtime:
    return LocalRuntime(site.config, site.folder, site.door, site.environ)
