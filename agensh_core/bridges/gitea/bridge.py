"""Wires the bridge's parts together."""

from collections.abc import Sequence

from agensh_core import events as ev
from agensh_core.bridges.base import Access, Shore
from agensh_core.bridges.gitea.api import Api
from agensh_core.bridges.gitea.attempts import Attempts
from agensh_core.bridges.gitea.ledger import Ledger
from agensh_core.bridges.gitea.listener import Listener
from agensh_core.bridges.gitea.mirror import Mirror
from agensh_core.bridges.gitea.pulls import Pulls
from agensh_core.bridges.gitea.refs import Refs
from agensh_core.bridges.gitea.site import Site


class GiteaBridge:
    def __init__(self, access: Access, shore: Shore) -> None:
        ledger = Ledger.load(shore.folder)
        self._api = Api(access)
        self._site = Site(self._api, ledger, shore.journal.state)
        self._refs = Refs(self._api, self._site, shore.repository)
        pulls, attempts = Pulls(self._api, self._site, ledger), Attempts(self._site.check, shore.journal)
        self._mirror = Mirror(shore.journal, ledger, self._refs, pulls, attempts)
        self._listener = Listener(shore, ledger, self._site, pulls, attempts)

    async def connect(self) -> str:
        await self._site.build(self._refs.seed)
        return self._site.url

    async def mirror(self, events: Sequence[ev.Event]) -> None:
        # The ledger knows where to begin, which is before these events if the repository had to be made anew.
        if events:
            await self._mirror.advance(events[-1].seq)

    async def listen(self) -> None:
        await self._listener.run()

    async def aclose(self) -> None:
        await self._api.aclose()
