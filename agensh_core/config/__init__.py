"""The settings of a run."""

from agensh_core.config.schema import Api, Config, Group, Merging, Price, Provider, Schedule

__all__ = ["Api", "Config", "Group", "Merging", "Price", "Provider", "Schedule"]
