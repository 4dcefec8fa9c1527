"""A run's chat in Mattermost, both ways."""

from agensh_core.bridges.mattermost.bridge import MattermostBridge

__all__ = ["MattermostBridge"]
