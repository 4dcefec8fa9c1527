"""A strict stand-in for a Mattermost server, written from its documentation and source. It is not Mattermost.

    with StandIn(folder, settings(workers=8)) as server:
        token = await first_admin(server.url, "operator", "a long password")

It needs only the standard library, so this folder can be copied into an image: see `__main__`.
`person` and `checks` are clients for any server, and need the project.
"""

from .server import StandIn

__all__ = ["StandIn"]
