"""Posts as the operator, a worker or the hub, and makes the bot that this takes when it is first needed."""

import asyncio
from itertools import count

from agensh_core.bridges.mattermost.api import PAGE, Api, RefusedError
from agensh_core.bridges.mattermost.names import KEY, Names
from agensh_core.bridges.mattermost.replies import Bot, Channel, ListedToken, NewToken
from agensh_core.bridges.mattermost.venue import Venue
from agensh_core.events import OPERATOR


class Accounts:
    def __init__(self, api: Api, names: Names, venue: Venue) -> None:
        self._api, self._names, self.venue = api, names, venue
        self._ids = {OPERATOR: venue.operator}
        self._tokens: dict[str, str] = {}
        self._seats: set[tuple[str, str]] = set()
        self._directs: dict[str, str] = {}
        self._minting = asyncio.Lock()

    async def discover(self) -> None:
        """Learn of the bots that this run made earlier, and take no membership for granted."""
        self._seats.clear()
        for page in count():
            bots = await self._api.get(list[Bot], "/bots", page=page, per_page=PAGE, include_deleted="true")
            for bot in bots:
                if bot.owner_id == self.venue.operator and self._names.stamp in bot.description:
                    self._ids[self._names.author(bot.username)] = bot.user_id
            if len(bots) < PAGE:
                return

    def is_ours(self, user_id: str) -> bool:
        return user_id in self._ids.values()

    def partner(self, channel: Channel) -> str | None:
        """Whose bot the operator talks to, if this is a DM with one of this run's."""
        others = set(channel.name.split("__")) - {self.venue.operator} if channel.type == "D" else set()
        return next((author for author, user_id in self._ids.items() if others == {user_id}), None)

    async def direct(self, worker: str) -> str:
        """The channel of the operator's DMs with a worker."""
        if worker not in self._directs:
            pair = [self.venue.operator, await self._id(worker)]
            self._directs[worker] = (await self._api.create(Channel, "/channels/direct", pair)).id
        return self._directs[worker]

    async def seat(self, author: str, channel: str) -> None:
        """Put a bot in one of the team's channels."""
        if (author, channel) in self._seats:
            return
        member, team = {"user_id": await self._id(author)}, self.venue.team
        await self._api.request("POST", f"/teams/{team}/members", member | {"team_id": team})
        await self._api.request("POST", f"/channels/{channel}/members", member)
        self._seats.add((author, channel))

    async def post(self, author: str, channel: str, message: str, key: str, root: str = "") -> None:
        if author != OPERATOR and channel in {self.venue.channel, self.venue.dm_channel}:
            await self.seat(author, channel)
        body = {
            "channel_id": channel,
            "root_id": root,
            "message": message,
            # Covers a request that is still on its way, which the channel's history cannot show yet.
            "pending_post_id": key,
            # Asks the server not to fetch previews, and clients to show no link or image.
            "props": {KEY: key, "unsafe_links": "true"},
        }
        token = None if author == OPERATOR else await self.token(author)
        try:
            await self._api.request("POST", "/posts", body, token=token)
        except RefusedError as error:
            if error.status == 401:
                self._tokens.pop(author, None)
            raise

    async def token(self, author: str) -> str:
        """A bot's token lives only in memory, so each hub makes its own and revokes those of earlier hubs."""
        async with self._minting:
            if author not in self._tokens:
                path, stamp = f"/users/{await self._id(author)}/tokens", self._names.stamp
                for old in await self._api.get(list[ListedToken], path):
                    if old.description == stamp:
                        await self._api.request("POST", "/users/tokens/revoke", {"token_id": old.id})
                new = await self._api.create(NewToken, path, {"description": stamp})
                self._tokens[author] = new.token.get_secret_value()
            return self._tokens[author]

    async def _id(self, author: str) -> str:
        if author not in self._ids:
            bot = {"username": self._names.username(author), "display_name": author, "description": self._names.stamp}
            self._ids[author] = (await self._api.create(Bot, "/bots", bot)).user_id
        return self._ids[author]
