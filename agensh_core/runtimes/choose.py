"""Picks the runtime that a run's settings name."""

from agensh_core.runtimes.base import Runtime, Site
from agensh_core.runtimes.local import LocalRuntime


def runtime_for(site: Site) -> Runtime:
    if site.config.runtime == "compose":
        from agensh_core.runtimes.compose.runtime import ComposeRuntime  # Other runs need not load Docker's SDK.

        return ComposeRuntime(site)
    return LocalRuntime(site.config, site.folder, site.door, site.environ)
