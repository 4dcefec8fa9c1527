"""Everything that runs a team, with no user interface.

This file imports nothing, because every runner loads it. `agensh_core.api` is the public surface.
"""
