"""Runs runners as processes on the hub's own machine, each in a sandbox unless that is turned off."""

from agensh_core.runtimes.local.runtime import LocalRuntime

__all__ = ["LocalRuntime"]
