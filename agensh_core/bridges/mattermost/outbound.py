"""Shows the journal's messages in Mattermost, once each and in order."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import aclosing

from agensh_core import events as ev
from agensh_core.bridges.mattermost import markdown
from agensh_core.bridges.mattermost.accounts import Accounts
from agensh_core.bridges.mattermost.api import Api, RefusedError, StatusError
from agensh_core.bridges.mattermost.names import ORIGIN, Names, Position

MOST_FAILURES = 12
"""A post on which a server breaks this often, though it answers all else, counts as refused."""
NOTHING = Position(0, 0)


class Outbound:
    def __init__(self, api: Api, names: Names, accounts: Accounts, warn: Callable[[str, StatusError], None]) -> None:
        self._api, self._names, self._accounts, self._warn = api, names, accounts, warn
        self._shown: dict[str, Position] = {}
        self._failures = Counter[Position]()

    def doubt(self) -> None:
        """A post whose reply was lost may be there or not. Only the server knows."""
        self._shown.clear()

    async def mirror(self, events: Sequence[ev.Event]) -> None:
        for event in events:
            match event:
                case ev.WaveStarted():
                    for worker in event.workers:
                        await self._introduce(worker)
                case ev.MessageSent() if not (event.origin or "").startswith(ORIGIN):
                    for part, text in enumerate(markdown.parts(event.text)):
                        await self._deliver(event, text, Position(event.seq, part))

    async def _introduce(self, worker: str) -> None:
        """The operator may want to write first. A refusal is reported only when a message meets it."""
        try:
            await self._accounts.seat(worker, self._accounts.venue.channel)
        except StatusError:
            await self._recheck()

    async def _recheck(self) -> None:
        """Fails, so that nothing is given up, when a proxy refuses everything or the admin's token is bad."""
        await self._accounts.discover()

    async def _deliver(self, message: ev.MessageSent, text: str, position: Position) -> None:
        """Try again with the author's account mended, then let the hub's bot speak for it, then leave it out."""
        is_private = message.to is not None and ev.OPERATOR in {message.actor, message.to}
        refusal = None
        for speaker in [message.actor] * 2 + ([] if is_private else [ev.HUB]):
            try:
                await self._post(speaker, message, text, position)
            except StatusError as error:
                if not self._is_final(error, position):
                    raise
                refusal = error
                await self._recheck()
            else:
                if refusal and speaker != message.actor:
                    self._warn(f"The hub's bot speaks for {message.actor} in Mattermost.", refusal)
                return
        if refusal:
            self._warn(f"A message from {message.actor} is left out of Mattermost.", refusal)

    def _is_final(self, error: StatusError, position: Position) -> bool:
        if error.status == 500:
            self._failures[position] += 1
        return isinstance(error, RefusedError) or self._failures[position] >= MOST_FAILURES

    async def _post(self, speaker: str, message: ev.MessageSent, text: str, position: Position) -> None:
        channel = await self._channel(message)
        if channel not in self._shown:
            self._shown[channel] = await self._last_shown(channel)
        if position <= self._shown[channel]:
            return
        heading = [f"from {message.actor}"] if speaker != message.actor else []
        if channel == self._accounts.venue.dm_channel:
            heading.append(f"to {message.to}")
        if heading:
            text = f"**{' '.join(heading)}**\n\n{text}"
        await self._accounts.post(speaker, channel, text, self._names.key(position))
        self._shown[channel] = position

    async def _channel(self, message: ev.MessageSent) -> str:
        if message.to is None:
            return self._accounts.venue.channel
        if message.actor == ev.OPERATOR:
            return await self._accounts.direct(message.to)
        if message.to == ev.OPERATOR:
            return await self._accounts.direct(message.actor)
        return self._accounts.venue.dm_channel

    async def _last_shown(self, channel: str) -> Position:
        async with aclosing(self._api.history(channel)) as pages:
            async for posts in pages:
                ours = (self._names.position(post) for post in posts if self._accounts.is_ours(post.user_id))
                if last := max(filter(None, ours), default=None):
                    return last
        return NOTHING
