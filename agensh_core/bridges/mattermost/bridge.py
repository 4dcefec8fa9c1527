"""Wires the two directions of the Mattermost bridge together."""

from collections.abc import Sequence

from agensh_core import events as ev
from agensh_core.bridges.base import Access, Shore
from agensh_core.bridges.mattermost.accounts import Accounts
from agensh_core.bridges.mattermost.api import Api, StatusError
from agensh_core.bridges.mattermost.inbound import Inbound
from agensh_core.bridges.mattermost.names import CHANNEL, Names
from agensh_core.bridges.mattermost.outbound import Outbound
from agensh_core.bridges.mattermost.venue import Venue, prepare


class MattermostBridge:
    _accounts: Accounts
    _outbound: Outbound
    _inbound: Inbound

    def __init__(self, access: Access, shore: Shore) -> None:
        self._api, self._shore = Api(access.url, access.token), shore
        self._names = Names(shore.journal.state)
        self._venue: Venue | None = None
        self._warned: set[tuple[int, str]] = set()

    async def connect(self) -> str:
        api, names = self._api, self._names
        # Tokens and the socket's place outlive an outage, but not a server that has lost its data.
        if (venue := await prepare(api, names)) != self._venue:
            self._venue, self._accounts = venue, Accounts(api, names, venue)
            self._outbound = Outbound(api, names, self._accounts, self._warn)
            self._inbound = Inbound(api, names, self._accounts, self._shore, self._warn)
        await self._accounts.discover()
        self._outbound.doubt()
        # A server that allows no bots is a problem to show and wait out, and no reason to drop every message.
        await self._accounts.seat(ev.HUB, venue.channel)
        await self._accounts.token(ev.HUB)
        return f"{api.url}/{names.team}/channels/{CHANNEL}"

    async def mirror(self, events: Sequence[ev.Event]) -> None:
        await self._outbound.mirror(events)

    async def listen(self) -> None:
        await self._inbound.listen()

    async def aclose(self) -> None:
        await self._api.aclose()

    def _warn(self, consequence: str, error: StatusError) -> None:
        """Once for each cause, which may hold for a thousand messages."""
        if (cause := (error.status, error.code)) not in self._warned:
            self._warned.add(cause)
            self._shore.journal.record(ev.Warned(text=f"{consequence} {error}"))
