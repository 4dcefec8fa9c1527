"""Takes a run from its settings to its first hub: `plan` checks, `create` stores, and `revive` carries on."""

from agensh_core.launch.creation import create
from agensh_core.launch.planning import Plan, plan
from agensh_core.launch.revival import revive

__all__ = ["Plan", "create", "plan", "revive"]
