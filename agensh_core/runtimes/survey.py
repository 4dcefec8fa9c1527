"""Finds out, before a run starts, whether this machine can contain its workers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agensh_core.config import Config


@dataclass(frozen=True)
class Survey:
    problem: str | None = None
    visible: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def survey(config: Config, environ: Mapping[str, str]) -> Survey:
    return Survey(problem="This version has no sandbox. Start with --no-sandbox." if config.sandbox else None)
